import { create, path, put } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { go } from "../lib/location.js";
import { ask } from "../ui/dialog.js";
import { checkField, textField, vhostField } from "../ui/fields.js";
import { button, heading } from "../ui/layout.js";
import { pagedList } from "../ui/list.js";
import { badge, badges, link, muted } from "../ui/text.js";

/** @typedef {import("../lib/types.js").User} User */

const TAGS = {
  management: "Uses the console and the API, in the vhosts that it has permissions in.",
  policymaker: "Also sets policies there.",
  monitoring: "Also sees all vhosts, clients and nodes.",
  administrator: "Does all that, and manages users, vhosts and backups.",
};

/** @param {User} user */
export const tagBadges = ({ tags }) => badges(tags.map((tag) => badge(tag, tag === "administrator" ? "warn" : "")));

/** @param {string[]} tags so far, of which those that the broker does not know are kept */
export function tagsField(tags) {
  const known = Object.entries(TAGS).map(([tag, hint]) => ({ tag, field: checkField(tag, { value: tags.includes(tag), hint }) }));
  return {
    value: () => [...known.filter(({ field }) => field.value).map(({ tag }) => tag), ...tags.filter((tag) => !Object.hasOwn(TAGS, tag))],
    view: () => h("fieldset", h("legend", "Tags"), known.map(({ field }) => field.view())),
  };
}

export function passwordField() {
  const attributes = { type: "password", autocomplete: "new-password" };
  const first = textField("Password", { attributes, hint: "Without one, only a certificate logs in." });
  const second = textField("Password again", { attributes });
  return {
    value() {
      if (first.value !== second.value) throw new Error("The two passwords differ.");
      return first.value;
    },
    view: () => h("div.fields", first.view(), second.view()),
  };
}

function add() {
  const [name, password, tags, vhost] = [textField("Name", { required: true }), passwordField(), tagsField([]), vhostField()];
  const admit = checkField("Give all permissions in the vhost", { hint: "They can be narrowed on the user’s page." });
  ask({
    title: "Add a user",
    fields: () => [name.view(), password.view(), tags.view(), admit.view(), admit.value && vhost.view()],
    action: "Add",
    async run() {
      await create(path`users/${name.value}`, { password: password.value(), tags: tags.value() });
      if (admit.value) await put(path`permissions/${vhost.value}/${name.value}`, { body: { configure: ".*", write: ".*", read: ".*" } });
      go(["users", name.value]);
      return "Added the user.";
    },
  });
}

/** @param {AbortSignal} until */
export function usersPage(until) {
  const list = pagedList(until, {
    noun: "user",
    path: () => "users",
    byVHost: false,
    fields: [],
    key: (/** @type {User} */ row) => row.name,
    columns: () => [
      { label: "Name", sort: "name", cell: (row) => link(["users", row.name]) },
      { label: "Tags", sort: "tags", cell: (row) => (row.tags.length > 0 ? tagBadges(row) : muted("none")) },
    ],
  });
  return () => [heading("Users", { actions: button("Add a user…", add, { class: "primary" }) }), list()];
}
