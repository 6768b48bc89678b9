import { get, path, remove } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { bytes, count, counted, visible } from "../lib/format.js";
import { Live } from "../lib/live.js";
import { href } from "../lib/location.js";
import { bindingsTo } from "../ui/bindings.js";
import { rangePicker, samplesQuery } from "../ui/chart.js";
import { consumersPanel } from "../ui/consumers.js";
import { ask, askToDelete } from "../ui/dialog.js";
import { button, crumbs, facts, heading, linkButton, loaded, notice, panel, tabs, tiles } from "../ui/layout.js";
import { link, muted, named, pairs, yesOrNo } from "../ui/text.js";
import { trafficCharts, trafficFigures } from "../ui/traffic.js";
import { queueMessages } from "./queue-messages.js";
import { queueBadges } from "./queues.js";

/** @typedef {import("../lib/types.js").Queue} Queue */

/** @type {import("../sections.js").Page} */
export function queuePage(until, vhost, name, tab = "") {
  const own = path`queues/${vhost}/${name}`;
  /** @type {Live<Queue>} */
  const live = new Live(until, (signal) => get(own, { signal, query: samplesQuery() }));
  const body = tab === "messages" ? queueMessages(until, vhost, name) : summary(until, vhost, name);

  /** @param {Queue} queue */
  const actions = ({ messages, messages_ready }) => [
    linkButton("Publish…", href(["publish"], { vhost, exchange: "amq.default", key: name })),
    button("Purge…", () =>
      ask({
        title: "Purge the queue?",
        text: ["All that is ready in ", named(name), ` will be lost: ${counted(messages_ready, "message")} at present.`],
        action: "Purge",
        danger: true,
        run: () => remove(`${own}/contents`).then(() => "Purged the queue."),
      })),
    button("Delete…", () => askToDelete("the queue", [named(name), ` will be lost, with its ${counted(messages, "message")}.`], () => remove(own), ["queues"]), { class: "danger" }),
  ];

  return () => [
    heading(named(name), { above: crumbs("Queues", vhost), beside: live.value && queueBadges(live.value), actions: live.value && actions(live.value) }),
    tabs(["queues", vhost, name], tab, { "": "Overview", messages: "Messages" }, !tab && rangePicker()),
    loaded(live, body),
  ];
}

/** @param {string} [name] of a connection */
const clientLink = (name) => (name ? link(["clients", name]) : muted("(no connection)"));

/** @type {(until: AbortSignal, vhost: string, name: string) => (queue: Queue) => import("../lib/dom.js").View} */
function summary(until, vhost, name) {
  const bindings = bindingsTo(until, vhost, "queue", name);
  const consumers = consumersPanel({ label: "Client", cell: (row) => clientLink(row.channel_details?.connection_name) });
  return (queue) => [
    queue.fault && notice("bad", `The queue serves nobody: ${visible(queue.fault)}`),
    tiles([...trafficFigures(queue, queue.message_stats), ["Consumers", count(queue.consumers)], ["Size", bytes(queue.message_bytes)]]),
    trafficCharts(queue, queue.message_stats),
    h("div.columns",
      bindings(),
      panel("Details",
        facts([
          ["Durable", yesOrNo(queue.durable)],
          ["In memory", bytes(queue.memory)],
          ["Owner", queue.owner_pid_details && clientLink(queue.owner_pid_details.name)],
          ["Arguments", pairs(queue.arguments)],
          ["Policy", queue.policy && named(queue.policy)],
          ["Operator policy", queue.operator_policy && named(queue.operator_policy)],
          ["From policies", pairs(queue.effective_policy_definition)],
        ]))),
    consumers(queue.consumer_details ?? []),
  ];
}
