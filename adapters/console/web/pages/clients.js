import { path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { bytes, duration } from "../lib/format.js";
import { heading } from "../ui/layout.js";
import { pagedList } from "../ui/list.js";
import { numberColumn, vhostColumn } from "../ui/table.js";
import { badge, badges, link, named, protocolBadge } from "../ui/text.js";

/** @typedef {import("../lib/types.js").Connection} Connection */

/** @param {Connection} connection */
const addressOf = ({ name }) => name.split(" -> ")[0];

/** @param {Connection} connection */
export const titleOf = (connection) => connection.client_id || connection.user_provided_name || addressOf(connection);

/** @param {Connection} connection */
export const clientBadges = ({ protocol, ssl, state }) =>
  badges(protocolBadge(protocol), ssl && badge("TLS", "good"), state !== "running" && badge(state, "warn"));

export const byteRate = (n = 0) => `${bytes(n)}/s`;

/** @param {AbortSignal} until */
export function clientsPage(until) {
  const list = pagedList(until, {
    noun: "client",
    hint: "name, client id, user or address",
    path: (vhost) => (vhost ? path`vhosts/${vhost}/connections` : "connections"),
    fields: ["client_id", "user_provided_name", "ssl", "state"],
    key: (/** @type {Connection} */ row) => row.name,
    columns: () => [
      { label: "Client", sort: "name", cell: (row) => [link(["clients", row.name], titleOf(row)), titleOf(row) !== addressOf(row) && h("small", addressOf(row))] },
      { label: "Protocol", sort: "protocol", cell: clientBadges },
      { label: "User", sort: "user", class: "short wide", cell: (row) => named(row.user) },
      vhostColumn(),
      numberColumn("From it", "recv_oct_details.rate", { only: "wide", format: byteRate }),
      numberColumn("To it", "send_oct_details.rate", { only: "wide", format: byteRate }),
      numberColumn("Connected", "connected_at", { only: "minor", format: (at) => `${duration(Date.now() - at)} ago` }),
    ],
  });
  return () => [heading("Clients"), list()];
}
