import { get, path, remove } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { Live } from "../lib/live.js";
import { go, href } from "../lib/location.js";
import { may } from "../lib/viewer.js";
import { rangePicker, samplesQuery } from "../ui/chart.js";
import { ask } from "../ui/dialog.js";
import { textField } from "../ui/fields.js";
import { button, crumbs, heading, linkButton, loaded, tiles } from "../ui/layout.js";
import { permissionPanels } from "../ui/permissions.js";
import { muted, named } from "../ui/text.js";
import { trafficCharts, trafficFigures } from "../ui/traffic.js";

/** @typedef {import("../lib/types.js").VHost} VHost */

/** @param {string} vhost */
function discard(vhost) {
  const typed = textField("Type “delete” to go on", { required: true, attributes: { pattern: "delete" } });
  ask({
    title: "Delete the vhost?",
    text: ["All of ", named(vhost), " will be lost: its queues and their messages, exchanges, policies and permissions. Its clients are disconnected."],
    fields: typed.view,
    action: "Delete",
    danger: true,
    async run() {
      await remove(path`vhosts/${vhost}`);
      go(["vhosts"]);
      return "Deleted the vhost.";
    },
  });
}

/** @type {import("../sections.js").Page} */
export function vhostPage(until, vhost) {
  const live = new Live(until, async (signal) => {
    // Only an administrator may ask for it by itself.
    /** @type {VHost[]} */
    const alike = await get("vhosts", { signal, query: { name: vhost, ...samplesQuery() } });
    return alike.find(({ name }) => name === vhost) ?? Promise.reject(new Error("There is no such vhost, or it is not open to you."));
  });
  const permissions = may("administrator") ? permissionPanels(until, "vhost", vhost) : undefined;
  const within = (/** @type {string} */ list) => href([list.toLowerCase()], { vhost });
  /** @type {(label: string, n?: number) => import("../ui/layout.js").Figure} */
  const figure = (label, n) => [label, h("a", { href: within(label) }, count(n))];

  return () => [
    heading(named(vhost), {
      above: crumbs("Vhosts"),
      beside: live.value?.description && muted(named(live.value.description)),
      actions: live.value && [
        rangePicker(),
        ["Queues", "Exchanges", "Clients"].map((list) => linkButton(list, within(list))),
        may("administrator") && button("Delete…", () => discard(vhost), { class: "danger" }),
      ],
    }),
    loaded(live, (found) => [
      tiles([...trafficFigures(found, found.message_stats), figure("Delayed", found.messages_delayed), figure("Retained", found.retained_messages)]),
      trafficCharts(found, found.message_stats),
      permissions?.(),
    ]),
  ];
}
