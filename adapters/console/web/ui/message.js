// One message in a list: a line that opens to its properties and body.

import { h } from "../lib/dom.js";
import { bytes, hexDump, indented, moment, visible, visibleLines } from "../lib/format.js";
import { redraw } from "../lib/redraw.js";
import { save } from "../lib/save.js";
import { button, facts } from "./layout.js";
import { code, linkTo, muted, named, yesOrNo } from "./text.js";
import { toast } from "./toast.js";

/** @typedef {import("../lib/dom.js").View} View */
/** @typedef {import("../lib/types.js").Message} Message */

/** Bytes of a body that are fetched. */
export const TRUNCATE = 32_768;

/**
 * Returns what shows messages. It draws the inside only of those that are open.
 * @param {() => string} vhost
 * @param {{onOpen?: () => void, loadWhole?: (message: Message) => Promise<Message>}} more
 */
export function messageViews(vhost, { onOpen, loadWhole }) {
  const opened = new Set();
  /**
   * @param {Message} message
   * @param {{before?: View, notes?: View, time?: View}} more
   */
  return (message, { before, notes, time = moment(message.time) }) => {
    const ontoggle = (/** @type {{target: HTMLDetailsElement}} */ { target }) => {
      opened[target.open ? "add" : "delete"](message.id);
      if (target.open) onOpen?.();
      redraw();
    };
    const binary = message.payload_encoding === "base64";
    return h("li.message", { key: message.id },
      before,
      h("details", { ontoggle },
        h("summary",
          h("span.key", code(message.topic ?? message.routing_key)),
          h("span.preview", binary ? "(binary)" : h("bdi", visible(message.payload.slice(0, 200).replace(/\s+/g, " ")))),
          h("span.notes", notes),
          h("span.size", bytes(message.payload_bytes)),
          h("span.time", time)),
        opened.has(message.id) && inside(message, vhost(), loadWhole)));
  };
}

/** @param {Record<string, unknown>} table */
const rowsOf = (table) =>
  Object.entries(table).map(/** @returns {[View, View]} */ ([name, value]) => [
    named(name),
    typeof value === "string" ? code(value) : code(JSON.stringify(value, null, 1).replace(/\n */g, " ")),
  ]);

/** @param {Message} message */
const bodyOf = ({ payload, payload_encoding }) =>
  payload_encoding === "base64" ? Uint8Array.from(atob(payload), (c) => c.charCodeAt(0)) : new TextEncoder().encode(payload);

/**
 * @param {Message} message
 * @param {string} vhost
 * @param {(message: Message) => Promise<Message>} [loadWhole]
 */
function inside(message, vhost, loadWhole) {
  const { headers = {}, ...properties } = message.properties;
  const { payload, payload_bytes: size } = message;
  const binary = message.payload_encoding === "base64";
  const fetched = bodyOf(message).length;
  const whole = fetched === size ? async () => message : loadWhole;
  const saveBody = () => whole?.(message).then((found) => save("message.bin", bodyOf(found)), (error) => toast(error.message));
  return h("div.inside",
    h("div",
      h("h3", "Properties"),
      facts([
        ["Exchange", linkTo("exchange", vhost, message.exchange)],
        ["Routing key", code(message.routing_key)],
        ["Topic", message.topic && code(message.topic)],
        ["Went to", message.queues?.[0] && message.queues.map((queue, i) => [i > 0 && ", ", linkTo("queue", vhost, queue)])],
        ["Published", moment(message.time)],
        ["Persistent", yesOrNo(message.persistent)],
        ...rowsOf(properties),
      ]),
      Object.keys(headers).length > 0 && [h("h3", "Headers"), facts(rowsOf(headers))]),
    h("div",
      h("h3",
        fetched < size ? `Body: the first ${bytes(fetched)} of ${bytes(size)}` : "Body",
        size > 0 && whole && button("Save", saveBody, { class: "small", label: "Save the body" })),
      size === 0 ? muted("(empty)") : h("pre", { tabindex: 0, class: binary && "hex" }, binary ? hexDump(payload) : visibleLines(indented(payload)))));
}

/**
 * Where and why a dead letter last died.
 * @param {Message} message
 * @returns {{queue?: unknown, reason?: unknown} | undefined}
 */
export function lastDeath(message) {
  const deaths = message.properties.headers?.["x-death"];
  return Array.isArray(deaths) && deaths[0] ? deaths[0] : undefined;
}
