import { create, get, path, put, remove } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { Live } from "../lib/live.js";
import { may } from "../lib/viewer.js";
import { ask, askToDelete } from "../ui/dialog.js";
import { choiceField, textField, vhostField } from "../ui/fields.js";
import { button, heading, loaded, panel } from "../ui/layout.js";
import { localTable } from "../ui/list.js";
import { pairsField } from "../ui/pairs-field.js";
import { controlsColumn, numberColumn, vhostColumn } from "../ui/table.js";
import { code, named, pairs } from "../ui/text.js";
import { EXCHANGE_RULES } from "./exchanges.js";
import { QUEUE_RULES } from "./queues.js";

/** @typedef {import("../lib/types.js").Policy} Policy */
/** @typedef {typeof ORDINARY} Kind */

const QUEUES = { queues: "Queues", classic_queues: "Classic queues", quorum_queues: "Quorum queues" };

const ORDINARY = {
  path: "policies",
  title: "Policies",
  noun: "policy",
  none: "There is none. A policy gives limits, a time to live or a dead-letter exchange to all whose names match.",
  targets: /** @type {Record<string, string>} */ ({ ...QUEUES, exchanges: "Exchanges", all: "Queues and exchanges" }),
  known: { ...QUEUE_RULES, ...EXCHANGE_RULES },
};

/** @type {Kind} */
const OPERATORS = {
  path: "operator-policies",
  title: "Operator policies",
  noun: "operator policy",
  none: "There is none. An operator policy sets limits that no client or other policy can raise.",
  targets: QUEUES,
  known: Object.fromEntries(Object.entries(QUEUE_RULES).filter(([name]) => !/^(dead-letter|consumer)-/.test(name))),
};

/** @type {(kind: Kind, vhost: string, name: string) => string} */
const pathOf = (kind, vhost, name) => `${kind.path}/${path`${vhost}/${name}`}`;

/**
 * @param {Kind} kind
 * @param {Policy} [old]
 */
function edit(kind, old) {
  const [name, vhost] = [textField("Name", { required: true }), vhostField()];
  const pattern = textField("Pattern", { value: old?.pattern, hint: "A regular expression that is searched for in the name, such as ^orders\\." });
  const target = choiceField("Applies to", { ...kind.targets, ...(old && { [old["apply-to"]]: ORDINARY.targets[old["apply-to"]] }) }, { value: old?.["apply-to"] });
  const priority = textField("Priority", { value: String(old?.priority ?? 0), attributes: { type: "number" }, hint: "Only the highest that matches applies." });
  const definition = pairsField("Definition", "rule", { known: kind.known, value: old?.definition });
  ask({
    title: old ? `Edit the ${kind.noun}` : `Add ${kind === ORDINARY ? "a" : "an"} ${kind.noun}`,
    text: "It applies at once, also to the messages that queues already hold.",
    fields: () => [!old && [name.view(), vhost.view()], pattern.view(), h("div.fields", target.view(), priority.view()), definition.view()],
    action: "Save",
    async run() {
      const body = { pattern: pattern.value, "apply-to": target.value, priority: Number(priority.value), definition: definition.value };
      await (old ? put(pathOf(kind, old.vhost, old.name), { body }) : create(pathOf(kind, vhost.value, name.value), body));
      return `Saved the ${kind.noun}.`;
    },
  });
}

/**
 * @param {AbortSignal} until
 * @param {Kind} kind
 */
function policyPanel(until, kind) {
  /** @type {Live<Policy[]>} */
  const live = new Live(until, (signal) => get(kind.path, { signal }), 10_000);
  const table = localTable(kind.noun);
  const editable = kind === ORDINARY || may("administrator");
  const discard = (/** @type {Policy} */ { vhost, name }) =>
    askToDelete(`the ${kind.noun}`, ["What ", named(name), " applies to will at once be without its rules."], () => remove(pathOf(kind, vhost, name)));
  /** @type {() => (import("../ui/table.js").Column<Policy> | false)[]} */
  const columns = () => [
    { label: "Name", cell: (row) => [h("strong", named(row.name)), h("small", ORDINARY.targets[row["apply-to"]], " that match ", code(row.pattern))] },
    vhostColumn(),
    { label: "Definition", class: "wide", cell: (row) => pairs(row.definition) },
    numberColumn("Priority", "priority", { only: "minor" }),
    editable &&
      controlsColumn((row) => [
        button("Edit", () => edit(kind, row), { label: `Edit ${row.name}` }),
        button("Delete", () => discard(row), { label: `Delete ${row.name}` }),
      ]),
  ];
  return () =>
    panel(kind.title,
      loaded(live, (all) => table(columns(), all, { key: (row) => [row.vhost, row.name], none: kind.none })),
      editable && button(`Add ${kind.noun}…`, () => edit(kind), { class: "small" }));
}

/** @param {AbortSignal} until */
export function policiesPage(until) {
  const panels = [ORDINARY, OPERATORS].map((kind) => policyPanel(until, kind));
  return () => [heading("Policies"), panels.map((view) => view())];
}
