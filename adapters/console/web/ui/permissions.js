// The permissions of one user, or in one vhost.

import { get, path, put, remove } from "../lib/api.js";
import { Live } from "../lib/live.js";
import { ask, askToDelete } from "./dialog.js";
import { textField, vhostField } from "./fields.js";
import { button, loaded, panel } from "./layout.js";
import { localTable } from "./list.js";
import { controlsColumn } from "./table.js";
import { code, link, muted, named } from "./text.js";

/** @typedef {import("../lib/types.js").Permission} Permission */
/** @typedef {typeof ON_NAMES} Kind */

const ON_NAMES = {
  path: "permissions",
  title: "Permissions",
  none: "There are none, and without them a user cannot connect.",
  about: "Each is a regular expression for the names of queues and exchanges. An empty one allows nothing.",
  rights: /** @type {("configure" | "write" | "read")[]} */ (["configure", "write", "read"]),
};

/** @type {Kind} */
const ON_TOPICS = {
  path: "topic-permissions",
  title: "Topic permissions",
  none: "There are none, so topics are not restricted.",
  about: "Each is a regular expression for routing keys, which may hold {username}, {vhost} and {client_id}. An empty one allows nothing.",
  rights: ["write", "read"],
};

const LABELS = { configure: "Configure", write: "Write", read: "Read" };

/**
 * @param {Kind} kind
 * @param {Partial<Permission>} given what is fixed, and the patterns so far
 */
function edit(kind, given) {
  const user = textField("User", { value: given.user, required: true });
  const vhost = vhostField();
  const exchange = textField("Exchange", { value: given.exchange ?? "amq.topic", required: true });
  const patterns = kind.rights.map((right) => textField(LABELS[right], { value: given[right] ?? ".*" }));
  ask({
    title: `Set ${kind.title.toLowerCase()}`,
    text: kind.about,
    fields: () => [
      !given.user && user.view(),
      !given.vhost && vhost.view(),
      kind === ON_TOPICS && given.exchange === undefined && exchange.view(),
      patterns.map((field) => field.view()),
    ],
    action: "Set",
    async run() {
      const body = Object.fromEntries(kind.rights.map((right, i) => [right, patterns[i].value]));
      if (kind === ON_TOPICS) body.exchange = exchange.value;
      await put(`${kind.path}/${path`${given.vhost ?? vhost.value}/${user.value}`}`, { body });
      return `Set the ${kind.title.toLowerCase()}.`;
    },
  });
}

/**
 * @param {Kind} kind
 * @param {Permission} permission
 */
function clear(kind, { user, vhost, exchange }) {
  const effect = kind === ON_TOPICS ? [" will have all topics of ", named(exchange ?? ""), " in "] : " will be disconnected from, and kept out of, ";
  const which = exchange ? path`${vhost}/${user}/${exchange}` : path`${vhost}/${user}`;
  askToDelete(`the ${kind.title.toLowerCase()}`, [named(user), effect, "the vhost ", named(vhost), "."], () => remove(`${kind.path}/${which}`));
}

/**
 * @param {AbortSignal} until
 * @param {"user" | "vhost"} owner
 * @param {string} name
 */
export function permissionPanels(until, owner, name) {
  const other = owner === "user" ? "vhost" : "user";
  const views = [ON_NAMES, ON_TOPICS].map((kind) => {
    /** @type {Live<Permission[]>} */
    const live = new Live(until, (signal) => get(`${owner}s/${path`${name}`}/${kind.path}`, { signal }), 10_000);
    const table = localTable("permission");
    /** @type {(import("./table.js").Column<Permission> | false)[]} */
    const columns = [
      { label: other === "user" ? "User" : "Vhost", cell: (row) => link([`${other}s`, row[other]]) },
      kind === ON_TOPICS && { label: "Exchange", cell: (row) => named(row.exchange ?? "") },
      ...kind.rights.map((right) => ({ label: LABELS[right], cell: (/** @type {Permission} */ row) => (row[right] ? code(row[right]) : muted("nothing")) })),
      controlsColumn((row) => [
        button("Edit", () => edit(kind, row), { label: `Edit those of ${row[other]}` }),
        button("Delete", () => clear(kind, row), { label: `Delete those of ${row[other]}` }),
      ]),
    ];
    return () =>
      panel(kind.title,
        loaded(live, (all) => table(columns, all, { key: (row) => [row[other], row.exchange], none: kind.none })),
        button("Set…", () => edit(kind, { [owner]: name }), { class: "small", label: `Set ${kind.title.toLowerCase()}` }));
  });
  return () => views.map((view) => view());
}
