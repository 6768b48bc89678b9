// A field for a table of named values: arguments, headers, properties or a policy's definition.

import { parse } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { redraw } from "../lib/redraw.js";
import { newId } from "./fields.js";
import { button } from "./layout.js";

/** @typedef {"text" | "number" | "boolean" | "JSON"} Type */
/** @typedef {{id: string, name: string, text: string, type: Type}} Row */
/** @typedef {Record<string, [type: Type, hint: string]>} Known names to suggest */

/** @type {Type[]} */
const TYPES = ["text", "number", "boolean", "JSON"];

/** @type {(entry: [string, unknown]) => Row} */
function rowOf([name, value]) {
  if (typeof value === "string" && !/[\r\n]/.test(value)) return { id: newId(), name, text: value, type: "text" };
  const type = TYPES.find((each) => each === typeof value) ?? "JSON";
  return { id: newId(), name, text: JSON.stringify(value), type };
}

/** @param {Row} row */
function valueOf({ name, text, type }) {
  if (type === "text") return text;
  try {
    if (type === "JSON" || TYPES.find((each) => each === typeof JSON.parse(text)) === type) return parse(text);
  } catch {
    // It is reported like a value of another type.
  }
  const expected = { number: "a number", boolean: "true or false", JSON: "JSON" }[type];
  throw new Error(`The value of ${name} must be ${expected}.`);
}

/**
 * @param {string} label
 * @param {string} noun for one of them
 * @param {{known?: Known, value?: Record<string, unknown>}} options
 */
export function pairsField(label, noun, { known = {}, value = {} } = {}) {
  const id = newId();
  const usual = new Map(Object.entries(known));
  let rows = Object.entries(value).map(rowOf);

  async function add() {
    const row = rowOf(["", ""]);
    rows.push(row);
    await redraw();
    document.getElementById(row.id)?.focus();
  }

  /** @param {Row} row */
  function drop(row) {
    rows = rows.filter((other) => other !== row);
    const fieldset = document.getElementById(id);
    fieldset?.querySelector("button.add")?.closest("button")?.focus();
    fieldset?.dispatchEvent(new Event("input", { bubbles: true }));
    redraw();
  }

  /** @param {Row} row */
  function rowView(row) {
    const edit = (/** @type {keyof Row} */ part) => (/** @type {import("./fields.js").Edit} */ { target }) => {
      Object.assign(row, { [part]: target.value });
      if (part === "name") row.type = usual.get(row.name)?.[0] ?? row.type;
      redraw();
    };
    const plain = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };
    return h("div.pair", { key: row.id },
      h("input", { ...plain, id: row.id, value: row.name, list: `${id}-list`, placeholder: "Name", "aria-label": `Name of the ${noun}`, oninput: edit("name") }),
      h("input", { ...plain, value: row.text, placeholder: usual.get(row.name)?.[1] ?? "Value", "aria-label": `Value of the ${noun}`, oninput: edit("text") }),
      // A known name brings its type, which a select that has been touched would not take.
      h("select", { key: row.name, "aria-label": `Type of the ${noun}`, oninput: edit("type") },
        TYPES.map((type) => h("option", { selected: type === row.type }, type))),
      button("×", () => drop(row), { class: "quiet", label: `Remove the ${noun} ${row.name}` }));
  }

  return {
    /** Throws if a value is not of its type. */
    get value() {
      const filled = rows.filter((row) => row.name || row.text);
      if (filled.some((row) => !row.name)) throw new Error(`Each ${noun} needs a name.`);
      const table = Object.fromEntries(filled.map((row) => [row.name, valueOf(row)]));
      if (Object.keys(table).length < filled.length) throw new Error(`Each ${noun} needs a name of its own.`);
      return table;
    },
    view: () =>
      h("fieldset", { id, key: id },
        h("legend", label),
        rows.map(rowView),
        h("datalist", { id: `${id}-list` }, [...usual].map(([name, [, hint]]) => h("option", { value: name }, hint))),
        button(`Add ${noun}`, add, { class: "small add" })),
  };
}
