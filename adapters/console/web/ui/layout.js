// The parts that pages are put together from.

import { h } from "../lib/dom.js";
import { visible } from "../lib/format.js";
import { href } from "../lib/location.js";
import { link } from "./text.js";

/** @typedef {import("../lib/dom.js").View} View */

/**
 * @param {View} title
 * @param {{above?: View, beside?: View, actions?: View}} more
 */
export const heading = (title, { above, beside, actions } = {}) =>
  h("header.heading",
    h("div", above && h("p.crumbs", above), h("div.title", h("h1", title), beside)),
    h("div.actions", actions));

/**
 * @param {string} title
 * @param {View} content
 * @param {View} [actions]
 */
export const panel = (title, content, actions) =>
  h("section.panel", { "aria-label": title }, h("header", h("h2", title), h("div.actions", actions)), content);

/**
 * @param {string[]} path of the first tab
 * @param {string} current
 * @param {Record<string, string>} labels by the segment that follows the path
 * @param {View} [beside]
 */
export const tabs = (path, current, labels, beside) =>
  h("div.tabs",
    h("nav", { "aria-label": "Views" },
      Object.entries(labels).map(([tab, label]) =>
        h("a", { href: href(tab ? [...path, tab] : path), "aria-current": tab === current && "page" }, label))),
    beside);

/** @typedef {[label: string, value: View, note?: View]} Figure */

/** @param {Figure[]} figures */
export const tiles = (figures) =>
  h("dl.tiles", figures.map(([label, value, note]) => h("div", h("dt", label), h("dd", value), note && h("dd.note", note))));

/** @param {[label: View, value: View][]} rows those with no value are left out */
export const facts = (rows) =>
  h("dl.facts", rows.map(([label, value]) => (value || value === 0) && [h("dt", label), h("dd", value)]));

/** @param {View} text */
export const empty = (text) => h("p.empty", text);

/**
 * @param {"good" | "warn" | "bad"} tone
 * @param {View[]} content
 */
export const notice = (tone, ...content) => h("div.notice", { class: tone, role: tone === "bad" ? "alert" : "status" }, content);

/** @param {Error | undefined} error */
export const problem = (error) => error && notice("bad", visible(error.message));

/**
 * Shows an answer once it has come, and what has gone wrong with it.
 * @template T
 * @param {import("../lib/live.js").Live<T>} live
 * @param {(value: T) => View} view
 * @returns {View}
 */
export function loaded({ value, error }, view) {
  if (value === undefined) return error ? problem(error) : h("p.empty.loading", "Loading…");
  // The banner of the whole console says that the broker does not answer.
  return [Reflect.get(error ?? {}, "status") !== 0 && problem(error), view(value)];
}

/**
 * @param {View} label
 * @param {() => unknown} act
 * @param {{class?: string, disabled?: boolean, label?: string}} more with a longer label for screen readers
 */
export const button = (label, act, { disabled, ...more } = {}) =>
  h("button", {
    type: "button",
    class: more.class,
    "aria-label": more.label && visible(more.label),
    title: typeof label !== "string" && more.label,
    // One that was really disabled would lose the focus, as Next would on the last page.
    "aria-disabled": disabled && "true",
    onclick: () => void (disabled || act()),
  }, label);

/**
 * @param {string} label
 * @param {string} to
 */
export const linkButton = (label, to) => h("a.button", { href: to }, label);

/**
 * Leads from something to its list, and says which vhost it is in.
 * @param {string} list such as "Queues"
 * @param {string} [vhost]
 */
export const crumbs = (list, vhost) => [link([list.toLowerCase()], list), vhost !== undefined && [" in vhost ", link(["vhosts", vhost])]];
