import { path, remove } from "../lib/api.js";
import { counted } from "../lib/format.js";
import { parameter } from "../lib/location.js";
import { someVHost } from "../lib/viewer.js";
import { messageBrowser, outcome } from "../ui/browser.js";
import { ask } from "../ui/dialog.js";
import { heading } from "../ui/layout.js";
import { searchBox, vhostPicker } from "../ui/list.js";
import { badge, code, named } from "../ui/text.js";

/** @param {AbortSignal} until */
export function retainedPage(until) {
  const filter = () => parameter("filter") || "#";
  const browser = messageBrowser(until, {
    vhost: someVHost,
    source: () => [path`retained/${someVHost()}`, { filter: filter() }],
    none: "No retained message matches.",
    describe: ({ qos }) => ({ notes: badge(`QoS ${qos}`) }),
    choosable: () => true,
  });

  /** @param {import("../ui/browser.js").Selection} selection */
  function clear(selection) {
    const vhost = someVHost();
    const filters = "ids" in selection ? browser.chosen().map(({ topic }) => topic ?? "") : [filter()];
    ask({
      title: "ids" in selection ? `Clear ${counted(filters.length, "topic")}?` : "Clear all topics that match?",
      text: ["New subscribers in the vhost ", named(vhost), " will get nothing retained for ", filters.map((each, i) => [i > 0 && ", ", code(each)]), "."],
      action: "Clear",
      danger: true,
      async run({ signal }) {
        const total = { done: 0, left: /** @type {Record<string, number>} */ ({}), finished: true };
        for (const each of filters) {
          /** @type {import("../lib/types.js").Progress} */
          const { done, left } = await remove(path`retained/${vhost}`, { signal, query: { filter: each } });
          total.done += done;
          for (const [why, n] of Object.entries(left ?? {})) total.left[why] = (total.left[why] ?? 0) + n;
        }
        return outcome("Cleared", total);
      },
    });
  }

  const search = searchBox(until, "filter", "Topic filter, such as home/+/state", browser.restart);
  return () => [
    heading("Retained messages"),
    browser.view(browser.action("Clear", clear, "danger"), { filters: [search(), vhostPicker(browser.restart)], total: "The last of each topic, oldest first" }),
  ];
}
