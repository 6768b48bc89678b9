import { get, path, remove } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { bytes, duration, moment } from "../lib/format.js";
import { Live } from "../lib/live.js";
import { go } from "../lib/location.js";
import { may, viewer } from "../lib/viewer.js";
import { chart, rangePicker, rateSeries, samplesQuery } from "../ui/chart.js";
import { consumersPanel } from "../ui/consumers.js";
import { ask } from "../ui/dialog.js";
import { textField } from "../ui/fields.js";
import { button, crumbs, facts, heading, loaded, panel } from "../ui/layout.js";
import { localTable } from "../ui/list.js";
import { numberColumn } from "../ui/table.js";
import { badge, badges, code, link, linkTo, muted, named, pairs } from "../ui/text.js";
import { byteRate, clientBadges, titleOf } from "./clients.js";

/** @typedef {import("../lib/types.js").Connection} Connection */
/** @typedef {import("../lib/types.js").Channel} Channel */
/** @typedef {import("../lib/types.js").Subscription} Subscription */

/** @type {import("../ui/table.js").Column<Channel>[]} */
const CHANNEL_COLUMNS = [
  { label: "Number", cell: (row) => [row.number, " ", badges(row.confirm && badge("confirms"), row.transactional && badge("transactions"))] },
  numberColumn("Consumers", "consumer_count", { only: "wide" }),
  numberColumn("Unacked", "messages_unacknowledged"),
  numberColumn("Unconfirmed", "messages_unconfirmed", { only: "minor" }),
  numberColumn("Published", "message_stats.publish_details.rate", { only: "wide" }),
  numberColumn("Delivered", "message_stats.deliver_get_details.rate", { only: "wide" }),
];

/** @type {import("../ui/table.js").Column<Subscription>[]} */
const SUBSCRIPTION_COLUMNS = [
  { label: "To", cell: (row) => code(row.filter ?? row.destination ?? "") },
  { label: "Terms", cell: (row) => badges(row.qos !== undefined && badge(`QoS ${row.qos}`), row.group && badge(`shared by ${row.group}`), row.id && badge(`id ${row.id}`)) },
];

/** @param {Connection} connection */
function disconnect(connection) {
  const reason = textField("Reason", { value: "Closed from the console", hint: "The client is told, where its protocol allows.", attributes: { pattern: "[ -~]*", title: "ASCII only" } });
  ask({
    title: "Close the connection?",
    text: [named(titleOf(connection)), " may connect again. What it has not acknowledged goes back to its queues."],
    fields: reason.view,
    action: "Close connection",
    danger: true,
    async run() {
      await remove(path`connections/${connection.name}`, { headers: { "X-Reason": reason.value } });
      go(["clients"]);
      return "Closed the connection.";
    },
  });
}

/** @param {Connection} connection */
function details({ client_properties: { product, version, platform, ...rest } = {}, ...connection }) {
  const others = Object.entries(rest).filter(([name]) => !["capabilities", "client_id", "connection_name"].includes(name));
  const library = [product, version, platform && `on ${platform}`].filter(Boolean).join(" ");
  return facts([
    ["Client id", connection.client_id && code(connection.client_id)],
    ["Addresses", connection.name.replace("->", "→")],
    ["User", may("administrator") ? link(["users", connection.user]) : named(connection.user)],
    ["Connected", [moment(connection.connected_at), " ", muted(`(${duration(Date.now() - connection.connected_at)} ago)`)]],
    ["Heartbeat", connection.timeout ? duration(connection.timeout * 1000) : "None"],
    ["Traffic", `${bytes(connection.recv_oct)} from it, ${bytes(connection.send_oct)} to it`],
    ["TLS", connection.ssl && `${connection.ssl_protocol}, ${connection.ssl_cipher}`],
    ["Certificate", connection.peer_cert_subject && named(connection.peer_cert_subject)],
    ["Library", library && named(library)],
    ["Properties", pairs(Object.fromEntries(others))],
  ]);
}

/** @type {import("../sections.js").Page} */
export function clientPage(until, name) {
  const own = path`connections/${name}`;
  const live = new Live(until, async (signal) => {
    /** @type {[Connection, Channel[]]} */
    const [connection, channels] = await Promise.all([get(own, { signal, query: samplesQuery() }), get(`${own}/channels`, { signal })]).catch((error) => {
      throw error.status === 404 ? new Error("This connection has ended.") : error;
    });
    return { connection, channels };
  });
  const [channelTable, subscriptionTable] = [localTable("channel"), localTable("subscription")];
  const consumers = consumersPanel({ label: "Queue", cell: ({ queue }) => linkTo("queue", queue.vhost, queue.name) });

  return () => {
    const found = live.value?.connection;
    const closable = found && (may("administrator") || found.user === viewer.name);
    return [
      heading(named(found ? titleOf(found) : name), {
        above: crumbs("Clients", found?.vhost),
        beside: found && clientBadges(found),
        actions: [found && rangePicker(), closable && button("Close…", () => disconnect(found), { class: "danger" })],
      }),
      loaded(live, ({ connection, channels }) => [
        h("div.columns",
          chart("Traffic", [rateSeries("From it", "first", connection.recv_oct_details), rateSeries("To it", "second", connection.send_oct_details)], byteRate),
          panel("Details", details(connection))),
        connection.subscriptions && panel("Subscriptions", subscriptionTable(SUBSCRIPTION_COLUMNS, connection.subscriptions, { key: (row) => row })),
        connection.protocol.includes("AMQP") && panel("Channels", channelTable(CHANNEL_COLUMNS, channels, { key: (row) => row.number })),
        consumers(connection.consumer_details ?? []),
      ]),
    ];
  };
}
