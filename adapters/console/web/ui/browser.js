// Pages through messages without touching them, and acts on those that are chosen. It loads only
// when asked, so that nothing moves while someone is choosing.

import { get, stream } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, counted, visible } from "../lib/format.js";
import { Live } from "../lib/live.js";
import { redraw } from "../lib/redraw.js";
import { button, empty, loaded } from "./layout.js";
import { messageViews, TRUNCATE } from "./message.js";
import { muted } from "./text.js";

/** @typedef {import("../lib/dom.js").View} View */
/** @typedef {import("../lib/types.js").Message} Message */
/** @typedef {{ids: string[]} | {all: true}} Selection */

const PAGE_SIZE = 25;

/**
 * @param {AbortSignal} until
 * @param {object} list
 * @param {() => string} list.vhost
 * @param {() => [path: string, query?: Record<string, string>]} list.source
 * @param {string} list.none
 * @param {(message: Message) => {notes?: View, time?: View}} list.describe
 * @param {(message: Message) => boolean} [list.choosable]
 */
export function messageBrowser(until, { vhost, source, none, describe, choosable }) {
  /** @type {string[]} what each page so far has come after */
  let trail = [];
  /** @type {Set<string>} */
  const ticked = new Set();
  const messageView = messageViews(vhost, { loadWhole });

  /** @type {(query: Record<string, string | number | undefined>, signal: AbortSignal) => Promise<{items: Message[], next: string | null}>} */
  function load(query, signal) {
    const [path, filters] = source();
    return get(path, { signal, query: { ...filters, ...query } });
  }

  const live = new Live(until, (signal) => load({ limit: PAGE_SIZE, truncate: TRUNCATE, after: trail.at(-1) }, signal), 0);

  /** @param {Message} message */
  async function loadWhole({ id, payload_bytes }) {
    const shown = live.value?.items ?? [];
    const after = shown[shown.findIndex((other) => other.id === id) - 1]?.id ?? trail.at(-1);
    const [found] = (await load({ limit: 1, truncate: payload_bytes, after }, until)).items;
    if (found?.id !== id) throw new Error("The message is no longer there.");
    return found;
  }

  const candidates = () => live.value?.items.filter((message) => choosable?.(message)) ?? [];
  /** Only what is in sight counts as chosen. */
  const chosen = () => candidates().filter(({ id }) => ticked.has(id));

  /** @param {string[]} to */
  function turn(to) {
    trail = to;
    ticked.clear();
    live.refresh();
  }

  /**
   * @param {Message[]} messages
   * @param {string} label
   */
  function checkbox(messages, label) {
    const checked = messages.length > 0 && messages.every(({ id }) => ticked.has(id));
    const onchange = () => {
      for (const { id } of messages) ticked[checked ? "delete" : "add"](id);
      redraw();
    };
    return h("input", { type: "checkbox", checked, onchange, disabled: messages.length === 0, "aria-label": label });
  }

  /**
   * @param {Message} message
   * @param {number} i
   */
  function row(message, i) {
    const label = `Choose message ${i + 1}, ${visible(message.topic ?? message.routing_key)}`;
    return messageView(message, { before: choosable && checkbox([message].filter(choosable), label), ...describe(message) });
  }

  /**
   * @param {View} actions
   * @param {{filters?: View, total?: string}} more
   */
  const view = (actions, { filters, total } = {}) =>
    h("section.panel", { "aria-label": "Messages" },
      filters && h("div.toolbar", filters),
      h("div.toolbar",
        choosable && checkbox(candidates(), "Choose all on this page"),
        muted(chosen().length > 0 ? `${count(chosen().length)} chosen` : total),
        h("div.actions", actions, button("Refresh", () => live.refresh()))),
      loaded(live, ({ items, next }) => [
        items.length > 0 ? h("ol.messages", items.map(row)) : empty(trail.length > 0 ? "There are no more." : none),
        (next !== null || trail.length > 0) &&
          h("footer.pager",
            h("span", `Page ${count(trail.length + 1)}`),
            h("div.actions",
              button("First", () => turn([]), { disabled: trail.length === 0 }),
              button("Previous", () => turn(trail.slice(0, -1)), { disabled: trail.length === 0 }),
              button("Next", () => turn([...trail, next ?? ""]), { disabled: next === null }))),
      ]));

  return {
    view,
    chosen,
    restart: () => turn([]),
    /**
     * A button that acts on the chosen messages or, with none chosen, on all.
     * @param {string} verb
     * @param {(selection: Selection) => void} act
     * @param {string} [style]
     */
    action(verb, act, style) {
      const ids = chosen().map(({ id }) => id);
      const disabled = !live.value?.items.length;
      return button(`${verb} ${ids.length || "all"}…`, () => act(ids.length > 0 ? { ids } : { all: true }), { class: style, disabled });
    },
  };
}

/** @param {Selection} selection */
export const chosenOf = (selection) => ("ids" in selection ? counted(selection.ids.length, "message") : "all messages");

/**
 * @param {string} verb such as "Moved"
 * @param {import("../lib/types.js").Progress} progress
 */
export const outcome = (verb, { done, left }) =>
  [`${verb} ${counted(done, "message")}.`, ...Object.entries(left ?? {}).map(([why, n]) => `${count(n)} stayed: ${why}.`)].join(" ");

/**
 * Carries out a call that deletes or moves messages, shows how far it is, and says how it went.
 * @param {import("./dialog.js").Work} work
 * @param {string} path
 * @param {Selection & {destination?: string, name?: string}} body
 * @param {string} done such as "Moved"
 * @param {number} [expected] how many messages there are in all
 */
export async function rearrange({ signal, report }, path, body, done, expected) {
  /** @type {import("../lib/types.js").Progress} */
  let last = { done: 0, left: {}, finished: false };
  const max = "ids" in body ? body.ids.length : expected;
  const summary = () => outcome(done, last);
  const show = () => report([h("progress", { max, value: max && last.done, "aria-label": "Progress" }), summary()]);

  try {
    show();
    for await (const lines of stream("POST", path, { body, signal })) {
      last = lines.at(-1) ?? last;
      show();
    }
  } catch (error) {
    if (signal.aborted) return `Stopped. ${done} at least ${counted(last.done, "message")}.`;
    const answer = Reflect.get(Object(error), "answer");
    if (answer?.done) last = answer;
    else if (last.done === 0) throw error;
  }
  if (!last.finished) throw new Error(`${summary()} Then it failed: ${last.reason ?? "the connection was lost"}.`);
  return summary();
}
