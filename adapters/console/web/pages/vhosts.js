import { create, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { go } from "../lib/location.js";
import { may } from "../lib/viewer.js";
import { ask } from "../ui/dialog.js";
import { textField } from "../ui/fields.js";
import { button, heading } from "../ui/layout.js";
import { pagedList } from "../ui/list.js";
import { link, named } from "../ui/text.js";
import { trafficColumns } from "../ui/traffic.js";

function add() {
  const [name, description] = [textField("Name", { required: true }), textField("Description")];
  ask({
    title: "Add a vhost",
    text: "It has queues, exchanges and permissions of its own. You get all permissions in it.",
    fields: () => [name.view(), description.view()],
    action: "Add",
    async run() {
      await create(path`vhosts/${name.value}`, { description: description.value });
      go(["vhosts", name.value]);
      return "Added the vhost.";
    },
  });
}

/** @param {AbortSignal} until */
export function vhostsPage(until) {
  const list = pagedList(until, {
    noun: "vhost",
    path: () => "vhosts",
    byVHost: false,
    fields: ["description"],
    key: (/** @type {import("../lib/types.js").VHost} */ row) => row.name,
    columns: () => [
      { label: "Name", sort: "name", cell: (row) => [link(["vhosts", row.name]), row.description && h("small", named(row.description))] },
      ...trafficColumns(),
    ],
  });
  return () => [heading("Vhosts", { actions: may("administrator") && button("Add a vhost…", add, { class: "primary" }) }), list()];
}
