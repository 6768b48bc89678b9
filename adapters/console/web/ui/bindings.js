// The bindings at one end of a queue or exchange, and making and removing them.

import { path, post, remove } from "../lib/api.js";
import { ask } from "./dialog.js";
import { checkField, choiceField, namesIn, textField } from "./fields.js";
import { button, panel } from "./layout.js";
import { ownChoices, pagedTable } from "./list.js";
import { pairsField } from "./pairs-field.js";
import { controlsColumn } from "./table.js";
import { badge, code, linkTo, muted, named, pairs } from "./text.js";

/** @typedef {import("../lib/types.js").Binding} Binding */
/** @typedef {import("./table.js").Column<Binding>} Column */

/** @param {Pick<Binding, "vhost" | "source" | "destination_type" | "destination">} binding */
const pathOf = ({ vhost, source, destination_type: kind, destination }) =>
  `${path`bindings/${vhost}/e/${source}`}/${kind[0]}/${path`${destination}`}`;

/**
 * @param {string} vhost
 * @param {{source?: string, kind?: string, destination?: string}} given one of the ends
 */
function bind(vhost, given) {
  const source = textField("From exchange", { value: given.source, required: true, suggest: namesIn(() => ["exchange", vhost]) });
  const kind = choiceField("To", { queue: "A queue", exchange: "An exchange" }, { value: given.kind });
  const destination = textField("Name", { value: given.destination, required: true, suggest: namesIn(() => [kind.value, vhost]) });
  const key = textField("Routing key", { hint: "For a topic exchange, * stands for one word and # for any number." });
  const filter = checkField("The key is an MQTT filter", { hint: "Such as home/+/state." });
  const hasTopics = () => source.value === "amq.topic";
  const table = pairsField("Arguments", "argument", { known: { "x-match": ["text", "all or any"] } });
  ask({
    title: "Add a binding",
    fields: () => [given.source ? [kind.view(), destination.view()] : source.view(), key.view(), hasTopics() && filter.view(), table.view()],
    action: "Bind",
    async run() {
      const ends = { vhost, source: source.value, destination_type: kind.value, destination: destination.value };
      await post(pathOf(ends), { body: { routing_key: key.value, topic_filter: hasTopics() && filter.value, arguments: table.value } });
      return "Added the binding.";
    },
  });
}

/** @param {Binding} binding */
function unbind(binding) {
  ask({
    title: "Remove the binding?",
    text: [named(binding.source), " will no longer route to ", named(binding.destination), " by the key ", code(binding.routing_key), "."],
    action: "Unbind",
    danger: true,
    run: () => remove(`${pathOf(binding)}/${path`${binding.properties_key}`}`).then(() => "Removed the binding."),
  });
}

/**
 * @param {AbortSignal} until
 * @param {string} list the path of the bindings
 * @param {{title: string, none: string, end: Column, add: () => void}} looks
 */
function bindingsPanel(until, list, { title, none, end, add }) {
  /** @type {Column[]} */
  const columns = [
    end,
    { label: "Key", cell: (row) => [code(row.routing_key), " ", row.topic_filter && badge("MQTT filter"), " ", pairs(row.arguments)] },
    controlsColumn((row) =>
      row.source ? button("Unbind", () => unbind(row), { label: `Unbind ${row.destination} from ${row.source}, key ${row.routing_key}` }) : muted("always")),
  ];
  const key = (/** @type {Binding} */ row) => [row.source, row.destination_type, row.destination, row.properties_key];
  const { search, rows, isLong } = pagedTable(until, { noun: "binding", path: () => list, fields: [], columns: () => columns, key, none }, ownChoices());
  return () => panel(title, rows(), [isLong() && search(), button("Add binding…", add, { class: "small" })]);
}

/**
 * @param {AbortSignal} until
 * @param {string} vhost
 * @param {"queue" | "exchange"} kind
 * @param {string} name
 */
export const bindingsTo = (until, vhost, kind, name) =>
  bindingsPanel(until, kind === "queue" ? path`queues/${vhost}/${name}/bindings` : path`exchanges/${vhost}/${name}/bindings/destination`, {
    title: kind === "queue" ? "Bindings" : "Fed by",
    none: "No other exchange routes here.",
    end: { label: "Exchange", cell: (row) => linkTo("exchange", vhost, row.source) },
    add: () => bind(vhost, { kind, destination: name }),
  });

/**
 * @param {AbortSignal} until
 * @param {string} vhost
 * @param {string} exchange
 */
export const bindingsFrom = (until, vhost, exchange) =>
  bindingsPanel(until, path`exchanges/${vhost}/${exchange}/bindings/source`, {
    title: "Routes to",
    none: "Nothing is bound to this exchange.",
    end: { label: "Destination", cell: (row) => [linkTo(row.destination_type, vhost, row.destination), " ", row.destination_type === "exchange" && badge("exchange")] },
    add: () => bind(vhost, { source: exchange }),
  });
