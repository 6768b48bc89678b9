import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { bytes, count, counted, duration, visible } from "../lib/format.js";
import { Live } from "../lib/live.js";
import { href } from "../lib/location.js";
import { may } from "../lib/viewer.js";
import { rangePicker, rateChart, rateSeries, samplesQuery } from "../ui/chart.js";
import { facts, heading, loaded, panel, tiles } from "../ui/layout.js";
import { numberColumn, table } from "../ui/table.js";
import { badges, linkTo, muted, named, protocolBadge } from "../ui/text.js";
import { trafficCharts, trafficFigures } from "../ui/traffic.js";

/** @typedef {import("../lib/types.js").Overview} Overview */
/** @typedef {import("../lib/types.js").Node} Node */
/** @typedef {import("../lib/types.js").Queue} Queue */

const PROTOCOLS = ["amqp", "mqtt", "stomp", "http"];

/** @type {Record<string, string>} */
const DROPS = {
  unroutable: "Matched no queue",
  rejected: "Rejected by a consumer",
  expired: "Outlived their time to live",
  maxlen: "Did not fit in their queue",
  delivery_limit: "Came back too often",
  duplicate: "Were duplicates",
  inexpressible: "Could not be put into the consumer’s protocol",
  unsent: "Were being sent when a connection failed",
  stalled: "Were for a QoS 0 subscriber that fell behind",
  withheld: "Were for a subscriber who may not read them",
  unsubscribed: "Were for a subscription that ended",
};

/** @param {AbortSignal} until */
export function overviewPage(until) {
  /** @type {Live<Overview>} */
  const overview = new Live(until, (signal) => get("overview", { signal, query: samplesQuery() }));
  /** @type {Live<Node[]>} */
  const nodes = new Live(until, async (signal) => (may("monitoring") ? get("nodes", { signal }) : []), 5000);
  const query = { page: 1, page_size: 6, sort: "messages", sort_reverse: true, columns: "name,vhost,messages,consumers" };
  /** @type {Live<import("../lib/types.js").Paged<Queue>>} */
  const longest = new Live(until, (signal) => get("queues", { signal, query }), 5000);

  return () => [
    heading("Overview", { actions: rangePicker() }),
    loaded(overview, (found) => [
      tiles([...trafficFigures(found.queue_totals, found.message_stats), total(found, "Queues", "queues"), total(found, "Clients", "connections")]),
      h("div.columns", byProtocol(found, "Published", "publish"), byProtocol(found, "Delivered", "deliver_get")),
      trafficCharts(found.queue_totals, found.message_stats),
      h("div.columns",
        panel("Longest queues", loaded(longest, ({ items }) => queueTable(items))),
        found.drops && dropsPanel(found.drops),
        brokerPanel(found),
        loaded(nodes, (all) => all.map(nodePanel))),
    ]),
  ];
}

/** @type {(overview: Overview, label: string, field: string) => import("../ui/layout.js").Figure} */
const total = ({ object_totals }, label, field) => [label, h("a", { href: href([label.toLowerCase()]) }, count(object_totals[field]))];

/** @type {(overview: Overview, title: string, flow: string) => import("../lib/dom.js").View} */
const byProtocol = ({ message_stats_by_protocol: all }, title, flow) =>
  rateChart(`${title}, by protocol`, PROTOCOLS.map((name) => rateSeries(name.toUpperCase(), name, all[name]?.[`${flow}_details`])));

/** @param {Queue[]} queues */
const queueTable = (queues) =>
  table(
    [{ label: "Name", cell: (row) => linkTo("queue", row.vhost, row.name) }, numberColumn("Consumers", "consumers"), numberColumn("Messages", "messages")],
    queues.filter((queue) => queue.messages > 0),
    { key: (row) => [row.vhost, row.name], none: "No queue holds a message." },
  );

/** @param {Record<string, number>} drops */
function dropsPanel(drops) {
  const rows = Object.entries(drops).map(([reason, n]) => ({ reason, n })).filter(({ n }) => n > 0);
  return panel("Dropped since the start",
    table([{ label: "Messages that", cell: ({ reason }) => DROPS[reason] ?? reason }, numberColumn("Count", "n")], rows, {
      key: ({ reason }) => reason,
      none: "No message has been dropped.",
    }));
}

/** @param {Overview} overview */
function brokerPanel({ cluster_name, product_version, object_totals: totals, listeners = [] }) {
  const ports = new Set(listeners.map(({ protocol, port }) => `${protocol} ${port}`));
  return panel("Broker",
    facts([
      ["Name", named(cluster_name)],
      ["Version", `Warren ${product_version}`],
      ["Has", [counted(totals.exchanges, "exchange"), counted(totals.channels, "channel"), counted(totals.consumers, "consumer")].join(", ")],
      ["Listens on", ports.size > 0 && badges([...ports].map(protocolBadge))],
    ]));
}

/**
 * @param {string} used
 * @param {string} limit
 * @param {number} share of the way to the limit
 * @param {boolean} [alarm]
 */
const gauge = (used, limit, share, alarm) => [
  used, " ", muted(limit),
  h("span.gauge", { class: alarm ? "bad" : share > 0.8 ? "warn" : "first", "--share": `${Math.min(share * 100, 100).toFixed(1)}%` }),
];

/** @param {Node} node */
const nodePanel = (node) =>
  panel(`Node ${visible(node.name)}`,
    facts([
      ["Up for", duration(node.uptime)],
      ["Memory", gauge(bytes(node.mem_used), `of ${bytes(node.mem_limit)}`, node.mem_used / node.mem_limit, node.mem_alarm)],
      ["Disk", gauge(`${bytes(node.disk_free)} free,`, `blocks at ${bytes(node.disk_free_limit)}`, node.disk_free_limit / node.disk_free, node.disk_free_alarm)],
      ["Open files", gauge(count(node.fd_used), `of ${count(node.fd_total)}`, node.fd_used / node.fd_total)],
    ]));
