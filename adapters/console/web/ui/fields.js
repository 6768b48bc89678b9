// Labelled fields. Each keeps its own value, and has a view.

import { get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { visible } from "../lib/format.js";
import { redraw } from "../lib/redraw.js";
import { someVHost, viewer } from "../lib/viewer.js";

/** @typedef {import("../lib/dom.js").View} View */
/** @typedef {{target: HTMLInputElement}} Edit */

let fields = 0;

/** Returns an id that no other element has. */
export const newId = () => `field-${++fields}`;

/**
 * @param {string} id
 * @param {string} label
 * @param {View} control
 * @param {string} [hint]
 */
const labelled = (id, label, control, hint) =>
  h("div.field", { key: id }, h("label", { for: id }, label), control, hint && h("small", { id: `${id}-hint` }, hint));

/**
 * The value is the one given until it is edited, since an input cannot hold every name: it drops
 * line ends, and what remains may be another name.
 * @param {string} label
 * @param {object} options
 * @param {string} [options.value]
 * @param {string} [options.hint]
 * @param {number} [options.lines]
 * @param {(typed: string) => Promise<string[]>} [options.suggest]
 * @param {import("../lib/dom.js").Attributes} [options.attributes]
 * @param {boolean} [options.required]
 */
export function textField(label, { value = "", hint, lines, suggest, attributes, required } = {}) {
  const id = newId();
  /** @type {string[]} */
  let suggestions = [];
  async function offer() {
    const typed = field.value;
    // Without suggestions the field still works, and sending the form says what is wrong.
    const found = await suggest?.(typed).catch(() => []);
    if (found && typed === field.value) suggestions = found.filter((name) => name === visible(name).trim());
    redraw();
  }
  const oninput = (/** @type {Edit} */ { target }) => {
    field.value = target.value;
    offer();
  };
  const common = { id, required, oninput, spellcheck: "false", autocapitalize: "off", autocomplete: "off", "aria-describedby": hint && `${id}-hint`, ...attributes };
  const control = () =>
    lines
      ? h("textarea", { ...common, rows: lines }, value)
      : [
          h("input", { ...common, value: visible(value), onfocus: offer, list: suggest && `${id}-list` }),
          suggest && h("datalist", { id: `${id}-list` }, suggestions.map((name) => h("option", { value: name }))),
        ];
  const field = { value, view: () => labelled(id, label, control(), hint) };
  return field;
}

/**
 * @param {string} label
 * @param {string[] | Record<string, string>} choices values, or labels by value
 * @param {{value?: string, hint?: string}} options
 */
export function choiceField(label, choices, { value, hint } = {}) {
  const id = newId();
  const entries = Array.isArray(choices) ? choices.map((choice) => [choice, visible(choice)]) : Object.entries(choices);
  const initial = (entries.find(([choice]) => choice === value) ?? entries[0])?.[0] ?? "";
  const oninput = (/** @type {Edit} */ { target }) => {
    field.value = target.value;
    redraw();
  };
  const options = entries.map(([choice, text]) => h("option", { value: choice, selected: choice === initial }, text));
  const field = { value: initial, view: () => labelled(id, label, h("select", { id, oninput }, options), hint) };
  return field;
}

/**
 * @param {string} label
 * @param {{value?: boolean, hint?: string}} options
 */
export function checkField(label, { value = false, hint } = {}) {
  const oninput = (/** @type {Edit} */ { target }) => {
    field.value = target.checked;
    redraw();
  };
  const view = () => h("label.check", h("input", { type: "checkbox", checked: value, oninput }), h("span", label, hint && h("small", hint)));
  const field = { value, view };
  return field;
}

/**
 * @param {string} label
 * @param {string} accept
 */
export function fileField(label, accept) {
  const id = newId();
  const onchange = (/** @type {Edit} */ { target }) => (field.value = target.files?.[0]);
  /** @type {{value?: File, view: () => View}} */
  const field = { view: () => labelled(id, label, h("input", { id, type: "file", accept, required: true, onchange })) };
  return field;
}

/** It is not shown if there is no choice. */
export function vhostField() {
  const field = choiceField("Vhost", [...new Set([...viewer.vhosts, someVHost()])], { value: someVHost() });
  const { view } = field;
  return Object.assign(/** @type {{value: string}} */ (field), { view: () => viewer.vhosts.some((vhost) => vhost !== someVHost()) && view() });
}

/**
 * Suggests the first few names that hold what has been typed.
 * @param {() => [kind: string, vhost: string]} where a kind is "queue" or "exchange"
 */
export const namesIn = (where) => async (/** @type {string} */ typed) => {
  const [kind, vhost] = where();
  const query = { page: 1, page_size: 20, name: typed, columns: "name" };
  /** @type {import("../lib/types.js").Paged<{name: string}>} */
  const { items } = await get(`${kind}s/${path`${vhost}`}`, { query });
  return items.map(({ name }) => name).filter(Boolean);
};
