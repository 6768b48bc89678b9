// Numbers, times and untrusted text, as people read them.

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const tenths = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const count = (n = 0) => whole.format(n);
export const brief = (n = 0) => compact.format(n);
export const rate = (n = 0) => `${(n < 100 ? tenths : whole).format(n)}/s`;

/**
 * @param {number} n
 * @param {string} noun
 */
export const counted = (n, noun) => `${count(n)} ${n === 1 ? noun : `${noun.replace(/y$/, "ie")}s`}`;

export function bytes(n = 0) {
  const power = Math.min(Math.floor(Math.log2(Math.max(n, 1)) / 10), 4);
  return `${tenths.format(n / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/**
 * Gives the two largest units, as in "3 h 5 min".
 * @param {number} milliseconds
 */
export function duration(milliseconds) {
  const s = Math.max(Math.round(milliseconds / 1000), 0);
  const amounts = [s / 86400, (s / 3600) % 24, (s / 60) % 60, s % 60].map(Math.floor);
  const first = amounts.findIndex(Boolean);
  const parts = ["d", "h", "min", "s"].map((unit, i) => amounts[i] && `${amounts[i]} ${unit}`);
  return first < 0 ? "0 s" : parts.slice(first, first + 2).filter(Boolean).join(" ");
}

/** @param {number} time milliseconds since 1970 */
export const clock = (time) => new Date(time).toLocaleTimeString("en-GB");

/** @param {number} time is given with its date, unless that is today's */
export function moment(time) {
  const day = (/** @type {number} */ at) => new Date(at).toLocaleDateString("sv");
  return day(time) === day(Date.now()) ? clock(time) : `${day(time)} ${clock(time)}`;
}

/** Characters that show as nothing, or change how their neighbours show. Emoji keep their joiners. */
export const HIDDEN = /(?!(?<=\p{Extended_Pictographic}\ufe0f?|\p{Emoji_Modifier})(?:\u200d|\ufe0f))[\p{Cc}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

/** @param {string} character */
export const codeOf = (character) => `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;

/**
 * Spells out hidden characters, where there can be no markup.
 * @param {string} text
 */
export const visible = (text) => text.replace(HIDDEN, (c) => `‹${codeOf(c)}›`);

/**
 * The same, but for line ends and tabs.
 * @param {string} text
 */
export const visibleLines = (text) => text.split(/(\r?\n|\t)/).map((part, i) => (i % 2 ? part : visible(part))).join("");

/**
 * Indents JSON without reading its values, which would round long numbers and drop repeated keys.
 * @param {string} text is returned as it is unless it is JSON
 */
export function indented(text) {
  try {
    JSON.parse(text);
  } catch {
    return text;
  }
  let depth = 0;
  const line = () => `\n${"  ".repeat(Math.min(depth, 20))}`;
  return text.replace(/"(?:[^"\\]|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g, (token) => {
    if (token === "{" || token === "[") return depth++, token + line();
    if (token === "}" || token === "]") return depth--, line() + token;
    return token === "," ? token + line() : token === ":" ? ": " : token.trim();
  });
}

/**
 * Sixteen bytes to a line, with their offset and as ASCII.
 * @param {string} base64
 */
export function hexDump(base64) {
  const lines = atob(base64).match(/.{1,16}/gs) ?? [];
  const hex = (/** @type {number} */ n, digits = 2) => n.toString(16).padStart(digits, "0");
  const dump = lines.map((line, i) => {
    const codes = [...line].map((c) => hex(c.charCodeAt(0))).join(" ");
    return `${hex(i * 16, 4)}  ${codes.padEnd(47)}  ${line.replace(/[^ -~]/g, ".")}`;
  });
  return dump.join("\n");
}
