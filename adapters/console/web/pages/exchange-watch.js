// The tab of an exchange that shows messages as they go through it.

import { path, stream } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, counted } from "../lib/format.js";
import { parameter } from "../lib/location.js";
import { redraw } from "../lib/redraw.js";
import { button, empty, problem } from "../ui/layout.js";
import { searchBox } from "../ui/list.js";
import { messageViews } from "../ui/message.js";
import { badge, muted } from "../ui/text.js";

/** @typedef {import("../lib/types.js").Message} Message */

const KEPT = 100;
/** Milliseconds between looks at the stream. A busy exchange then costs the page little, and the broker says what it has left out. */
const PAUSE = 200;

/** @param {Message} message */
const destinations = ({ routed = 0, queues = [] }) =>
  routed === 0 ? badge("no queue", "warn") : badge(routed === 1 ? `to ${queues[0]}` : `to ${count(routed)} queues`);

/** @param {Message} message */
const matches = ({ topic = "", routing_key }) => [topic, routing_key].some((key) => key.includes(parameter("search")));

/** @type {import("./exchange.js").Tab} */
export function exchangeWatch(until, vhost, name) {
  /** @type {Message[]} the newest first */
  let messages = [];
  let [seen, missed, connected] = [0, 0, false];
  /** @type {AbortController | undefined} */
  let watching;
  /** @type {Error | undefined} */
  let error;

  /** @param {(Message & {missed?: number, reason?: string})[]} lines */
  function take(lines) {
    const fresh = [];
    for (const line of lines) {
      if (line.reason) throw new Error(line.reason);
      if (line.missed) missed += line.missed;
      else fresh.push({ ...line, id: String(++seen) });
    }
    messages = [...fresh.filter(matches).reverse(), ...messages].slice(0, KEPT);
  }

  async function watch() {
    [watching, error] = [new AbortController(), undefined];
    const signal = AbortSignal.any([until, watching.signal]);
    redraw();
    try {
      for await (const lines of stream("GET", path`exchanges/${vhost}/${name}/watch`, { signal })) {
        if (signal.aborted) return;
        connected = true;
        take(lines);
        redraw();
        await new Promise((resolve) => setTimeout(resolve, PAUSE));
      }
      throw new Error("The broker has ended the stream.");
    } catch (thrown) {
      if (!signal.aborted) pause(/** @type {Error} */ (thrown));
    }
  }

  /** @param {Error} [cause] */
  function pause(cause) {
    watching?.abort();
    [watching, connected, error] = [undefined, false, cause];
    redraw();
  }

  function clear() {
    [messages, seen, missed] = [[], 0, 0];
    redraw();
  }

  // A message that has been opened would soon scroll away.
  const messageView = messageViews(() => vhost, { onOpen: () => pause(error) });
  const search = searchBox(until, "search", "Only keys that contain", redraw);
  watch();

  return () => {
    const shown = messages.filter(matches);
    return h("section.panel", { "aria-label": "Messages" },
      h("div.toolbar",
        search(),
        connected ? badge("live", "good") : badge(watching ? "connecting" : "paused"),
        muted(`${counted(seen, "message")} seen${missed ? `, ${count(missed)} too fast to show` : ""}`),
        h("div.actions", button(watching ? "Pause" : "Resume", () => (watching ? pause() : watch())), button("Clear", clear))),
      problem(error),
      shown.length > 0
        ? h("ol.messages", shown.map((message) => messageView(message, { notes: destinations(message) })))
        : empty("Messages will show here as they are published. Watching takes none away."));
  };
}
