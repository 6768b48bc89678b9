import { path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { duration, moment } from "../lib/format.js";
import { parameter } from "../lib/location.js";
import { someVHost } from "../lib/viewer.js";
import { chosenOf, messageBrowser, rearrange } from "../ui/browser.js";
import { ask } from "../ui/dialog.js";
import { heading } from "../ui/layout.js";
import { searchBox, vhostPicker } from "../ui/list.js";
import { badge, named } from "../ui/text.js";

/** @type {Record<string, string>} */
const KINDS = { delay: "held by", retry: "retry in", dead_letter: "dead letter of" };

/** @param {import("../lib/types.js").Message} message */
const describe = ({ kind = "", name, due = 0 }) => ({
  notes: badge(`${KINDS[kind]} ${name}`),
  time: h("span", { title: moment(due) }, due > Date.now() ? `in ${duration(due - Date.now())}` : "due"),
});

/** @param {AbortSignal} until */
export function delayedPage(until) {
  const browser = messageBrowser(until, {
    vhost: someVHost,
    source: () => [path`delayed/${someVHost()}`, { name: parameter("name") }],
    none: "No message is waiting for its time.",
    describe,
    choosable: () => true,
  });

  /** @param {import("../ui/browser.js").Selection} selection */
  function discard(selection) {
    const [vhost, name] = [someVHost(), parameter("name")];
    ask({
      title: `Delete ${chosenOf(selection)}?`,
      text: ["What is chosen ", name && ["of ", named(name), " "], "in the vhost ", named(vhost), " will never be delivered."],
      action: "Delete",
      danger: true,
      run: (work) => rearrange(work, path`delayed/${vhost}/cancel`, { ...selection, name }, "Deleted"),
    });
  }

  const search = searchBox(until, "name", "Whole name of an exchange or queue", browser.restart);
  return () => [
    heading("Delayed messages"),
    browser.view(browser.action("Delete", discard, "danger"), { filters: [search(), vhostPicker(browser.restart)], total: "Delays and retries, soonest first" }),
  ];
}
