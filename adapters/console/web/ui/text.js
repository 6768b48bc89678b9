// Names, which anyone may have chosen, and the links to what they name.

import { h } from "../lib/dom.js";
import { codeOf, HIDDEN, visible } from "../lib/format.js";
import { href } from "../lib/location.js";

/** @typedef {import("../lib/dom.js").View} View */

const MARKED = new RegExp(`(${HIDDEN.source}|^ | $)`, "u");

/**
 * Shows a name so that it can neither pass for another nor disturb the text around it.
 * @param {string} text
 */
export function named(text) {
  const parts = text.split(MARKED);
  return h("bdi.name", parts.map((part, i) => (i % 2 ? h("span.hidden-character", codeOf(part)) : part)));
}

/** @param {string} text a routing key, a pattern or the like */
export const code = (text) => (text === "" ? muted("(empty)") : h("code", named(text)));

/** @param {View} text */
export const muted = (text) => h("span.muted", text);

/**
 * @param {string} text
 * @param {"" | "good" | "warn" | "bad"} tone
 */
export const badge = (text, tone = "") => h("span.badge", { class: tone }, visible(text));

/** @param {View[]} all */
export const badges = (...all) => h("span.badges", all);

/** @param {string} protocol as the API names it, such as "Web MQTT 5-0" */
export function protocolBadge(protocol) {
  const family = /amqp|mqtt|stomp|http/.exec(protocol.toLowerCase())?.[0];
  return h("span.badge", { class: family }, family === "mqtt" ? protocol.replace(/-0$/, "").replaceAll("-", ".") : protocol);
}

/**
 * Shows arguments, headers or a definition on one line.
 * @param {Record<string, unknown>} table
 */
export const pairs = (table = {}) =>
  Object.keys(table).length > 0 &&
  h("span.pairs", Object.entries(table).map(([key, value]) => h("code", muted(`${visible(key)}: `), visible(JSON.stringify(value)))));

/**
 * The API's paths have this name for the exchange that has none.
 * @param {string} name
 */
export const exchangeName = (name) => name || "amq.default";

/**
 * @param {string[]} path
 * @param {string} text
 */
export const link = (path, text = path[path.length - 1]) => h("a", { href: href(path) }, named(text));

/**
 * @param {string} kind "queue" or "exchange"
 * @param {string} vhost
 * @param {string} name
 */
export const linkTo = (kind, vhost, name) => link([`${kind}s`, vhost, kind === "queue" ? name : exchangeName(name)]);

/** @param {boolean} truth */
export const yesOrNo = (truth) => (truth ? "Yes" : "No");
