import { path, put } from "../lib/api.js";
import { go } from "../lib/location.js";
import { ask } from "../ui/dialog.js";
import { checkField, choiceField, textField, vhostField } from "../ui/fields.js";
import { button, heading } from "../ui/layout.js";
import { pagedList } from "../ui/list.js";
import { pairsField } from "../ui/pairs-field.js";
import { numberColumn, vhostColumn } from "../ui/table.js";
import { badge, badges, linkTo } from "../ui/text.js";

/** @typedef {import("../lib/types.js").Exchange} Exchange */

const TYPES = {
  direct: "direct: by an equal key",
  topic: "topic: by a pattern",
  fanout: "fanout: to all",
  headers: "headers: by the headers",
  "x-consistent-hash": "x-consistent-hash: spread by key",
};

/** @type {import("../ui/pairs-field.js").Known} */
export const EXCHANGE_RULES = { "alternate-exchange": ["text", "takes what matches nothing"] };

/** @param {Exchange} exchange has a badge only for what is unusual about it */
export const exchangeBadges = (exchange) =>
  badges(
    !exchange.durable && badge("transient"),
    exchange.auto_delete && badge("auto-delete"),
    exchange.internal && badge("internal"),
    exchange.policy && badge(`policy ${exchange.policy}`, "good"));

function declare() {
  const [vhost, name, type] = [vhostField(), textField("Name", { required: true }), choiceField("Type", TYPES)];
  const delays = checkField("Delays messages", { hint: "It holds each for the milliseconds in its header x-delay." });
  const durable = checkField("Durable", { value: true, hint: "It survives a restart." });
  const autoDelete = checkField("Auto-delete", { hint: "It goes when its last binding does." });
  const internal = checkField("Internal", { hint: "Only other exchanges may send to it." });
  const table = pairsField("Arguments", "argument", { known: EXCHANGE_RULES });
  ask({
    title: "Declare an exchange",
    fields: () => [name, vhost, type, durable, autoDelete, internal, delays, table].map((field) => field.view()),
    action: "Declare",
    async run() {
      const routing = delays.value
        ? { type: "x-delayed-message", arguments: { ...table.value, "x-delayed-type": type.value } }
        : { type: type.value, arguments: table.value };
      const body = { ...routing, durable: durable.value, auto_delete: autoDelete.value, internal: internal.value };
      await put(path`exchanges/${vhost.value}/${name.value}`, { body });
      go(["exchanges", vhost.value, name.value]);
      return "Declared the exchange.";
    },
  });
}

/** @param {AbortSignal} until */
export function exchangesPage(until) {
  const list = pagedList(until, {
    noun: "exchange",
    path: (vhost) => (vhost ? path`exchanges/${vhost}` : "exchanges"),
    fields: ["vhost", "durable", "auto_delete", "internal", "policy"],
    key: (/** @type {Exchange} */ row) => [row.vhost, row.name],
    columns: () => [
      { label: "Name", sort: "name", cell: (row) => [linkTo("exchange", row.vhost, row.name), " ", exchangeBadges(row)] },
      vhostColumn(),
      { label: "Type", sort: "type", cell: (row) => row.type },
      numberColumn("In", "message_stats.publish_in_details.rate"),
      numberColumn("Out", "message_stats.publish_out_details.rate", { only: "wide" }),
    ],
  });
  return () => [heading("Exchanges", { actions: button("Declare an exchange…", declare, { class: "primary" }) }), list()];
}
