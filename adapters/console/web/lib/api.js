// Calls the management API, with the key of the session. The other half of a session is a cookie,
// which no script can read.

const KEY = "warren-session";

/** A call that failed, with a message for people. */
export class ApiError extends Error {
  /**
   * @param {string} message
   * @param {number} status 0 if there was no answer
   * @param {any} [answer]
   */
  constructor(message, status, answer) {
    super(message);
    this.status = status;
    this.answer = answer;
  }
}

/** Has the event "change" when a session begins or ends, in this tab or another. */
export const session = Object.assign(new EventTarget(), { expired: false });

export const hasSession = () => localStorage.getItem(KEY) !== null;

/**
 * @param {string | null} key
 * @param {boolean} expired
 */
function keep(key, expired = false) {
  if (key) localStorage.setItem(KEY, key);
  else localStorage.removeItem(KEY);
  session.expired = expired;
  session.dispatchEvent(new Event("change"));
}

addEventListener("storage", ({ key }) => {
  if (key === KEY || key === null) session.dispatchEvent(new Event("change"));
});

/**
 * Puts names into a path, as in path`queues/${vhost}/${name}`. Each stays one segment, and means itself.
 * @param {TemplateStringsArray} fixed
 * @param {string[]} names
 */
export const path = (fixed, ...names) => String.raw(fixed, ...names.map(segment));

/** @param {string} name */
function segment(name) {
  if (name === "") throw new Error("A name is missing.");
  // A browser would resolve these however they were escaped, so the broker takes them in this form.
  if (name === "." || name === "..") return `@${name}`;
  // With a letter escaped, a name cannot pass for a word of the API, such as users/without-permissions.
  return encodeURIComponent(name).replace(/^[a-z]/, (c) => `%${c.charCodeAt(0).toString(16)}`);
}

/**
 * @typedef {object} Options
 * @property {Record<string, string | number | boolean | undefined>} [query] empty values are left out
 * @property {unknown} [body] is sent as JSON, unless it is a file
 * @property {Record<string, string>} [headers]
 * @property {AbortSignal} [signal]
 */

/**
 * Throws unless the call succeeds.
 * @param {string} method
 * @param {string} path
 * @param {Options} options
 */
export async function request(method, path, { query = {}, body, headers, signal } = {}) {
  const url = new URL(`api/${path}`, document.baseURI);
  for (const [name, value] of Object.entries(query)) {
    if (value !== undefined && value !== "") url.searchParams.set(name, String(value));
  }
  const key = localStorage.getItem(KEY);
  const response = await fetch(url, {
    method,
    signal,
    // Even with no key, the header keeps the browser from asking for a password.
    headers: { "Warren-Session": key ?? "none", "Content-Type": "application/json", ...headers },
    body: body instanceof Blob ? body : JSON.stringify(body),
  }).catch((error) => {
    throw signal?.aborted ? error : new ApiError("The broker does not answer.", 0);
  });
  if (response.ok) return response;

  const answer = await response.json().catch(() => ({}));
  if (answer.error === "session_ended" && key && key === localStorage.getItem(KEY)) keep(null, true);
  throw new ApiError(explain(response, answer.reason), response.status, answer);
}

/**
 * @param {Response} response
 * @param {string} [reason]
 */
function explain({ status, statusText }, reason = `${status} ${statusText}`) {
  const tag = /^Not (\w+) user$/.exec(reason)?.[1].replace(/^monitor$/, "monitoring");
  if (tag) return `This needs the tag “${tag}”, which an administrator can give.`;
  if (status === 404) return "It does not exist, or is in a vhost that is not open to you.";
  return status === 401 ? `Refused: ${reason}` : reason;
}

/**
 * Keeps the digits of a whole number that is too long for JavaScript, such as an id in a header.
 * @param {string} text
 */
export function parse(text) {
  /** @type {(key: string, value: unknown, context?: {source?: string}) => unknown} */
  const exact = (_key, value, context) =>
    typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER && context?.source
      ? Reflect.get(JSON, "rawJSON")(context.source)
      : value;
  return JSON.parse(text, /\d{16}/.test(text) ? exact : undefined);
}

/**
 * @param {string} method
 * @returns {(path: string, options?: Options) => Promise<any>}
 */
const caller = (method) => async (path, options) => {
  const text = await (await request(method, path, options)).text();
  return text ? parse(text) : null;
};

export const [get, put, post, remove] = ["GET", "PUT", "POST", "DELETE"].map(caller);

/**
 * Yields the values of an answer that has one on each line, as many as have come at a time.
 * @param {string} method
 * @param {string} path
 * @param {Options} options
 * @returns {AsyncGenerator<any[]>}
 */
export async function* stream(method, path, options) {
  const headers = { Accept: "application/x-ndjson" };
  const { body } = await request(method, path, { ...options, headers });
  const reader = /** @type {ReadableStream} */ (body).pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const lines = (rest + read.value).split("\n");
    rest = lines.pop() ?? "";
    yield lines.filter(Boolean).map(parse);
  }
}

/**
 * Creates something with a PUT, which would otherwise replace what has that name.
 * @param {string} path
 * @param {unknown} body
 */
export async function create(path, body) {
  const exists = await get(path).then(
    () => true,
    (error) => (error.status === 404 ? false : Promise.reject(error)),
  );
  if (exists) throw new Error("That name is taken.");
  await put(path, { body });
}

/**
 * @param {string} user
 * @param {string} password
 */
export async function logIn(user, password) {
  const credentials = btoa(String.fromCharCode(...new TextEncoder().encode(`${user}:${password}`)));
  keep((await post("session", { headers: { Authorization: `Basic ${credentials}` } })).key);
}

/** Without its key the session is of no use, even if the broker could not be told. */
export const logOut = () => remove("session").then(() => keep(null), () => keep(null));
