import { get, path, put, remove } from "../lib/api.js";
import { Live } from "../lib/live.js";
import { viewer } from "../lib/viewer.js";
import { ask, askToDelete } from "../ui/dialog.js";
import { button, crumbs, heading, loaded } from "../ui/layout.js";
import { permissionPanels } from "../ui/permissions.js";
import { badge, named } from "../ui/text.js";
import { passwordField, tagBadges, tagsField } from "./users.js";

/** @typedef {import("../lib/types.js").User} User */

/** @type {import("../sections.js").Page} */
export function userPage(until, name) {
  const own = path`users/${name}`;
  /** @type {Live<User>} */
  const live = new Live(until, (signal) => get(own, { signal }), 10_000);
  const permissions = permissionPanels(until, "user", name);
  const yourself = name === viewer.name && " This is you.";

  function changePassword() {
    const password = passwordField();
    ask({
      title: "Change the password",
      text: ["The user is logged out of the console. Connections that are open stay so.", yourself],
      fields: password.view,
      action: "Change",
      run: () => put(own, { body: { password: password.value() } }).then(() => "Changed the password."),
    });
  }

  /** @param {User} user */
  function changeTags(user) {
    const tags = tagsField(user.tags);
    ask({
      title: "Change the tags",
      text: ["A user needs none to send and receive messages.", yourself],
      fields: tags.view,
      action: "Change",
      run: () => put(own, { body: { tags: tags.value() } }).then(() => "Changed the tags."),
    });
  }

  const discard = () => askToDelete("the user", [named(name), " will be disconnected, and can no longer log in.", yourself], () => remove(own), ["users"]);

  return () => {
    const user = live.value;
    return [
      heading(named(name), {
        above: crumbs("Users"),
        beside: user && [tagBadges(user), !user.password_hash && badge("no password")],
        actions: user && [button("Password…", changePassword), button("Tags…", () => changeTags(user)), button("Delete…", discard, { class: "danger" })],
      }),
      loaded(live, permissions),
    ];
  };
}
