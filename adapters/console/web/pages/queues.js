import { path, put } from "../lib/api.js";
import { go } from "../lib/location.js";
import { ask } from "../ui/dialog.js";
import { checkField, textField, vhostField } from "../ui/fields.js";
import { button, heading } from "../ui/layout.js";
import { pagedList } from "../ui/list.js";
import { pairsField } from "../ui/pairs-field.js";
import { numberColumn, vhostColumn } from "../ui/table.js";
import { badge, badges, linkTo } from "../ui/text.js";
import { trafficColumns } from "../ui/traffic.js";

/** @typedef {import("../lib/types.js").Queue} Queue */

/** @type {import("../ui/pairs-field.js").Known} what a policy can set too, without the x- of an argument */
export const QUEUE_RULES = {
  "message-ttl": ["number", "milliseconds"],
  expires: ["number", "milliseconds unused"],
  "max-length": ["number", "messages"],
  "max-length-bytes": ["number", "bytes"],
  overflow: ["text", "drop-head, reject-publish or reject-publish-dlx"],
  "dead-letter-exchange": ["text", "an exchange"],
  "dead-letter-routing-key": ["text", "a routing key"],
  "dead-letter-strategy": ["text", "at-least-once or at-most-once"],
  "delivery-limit": ["number", "returns"],
  "consumer-timeout": ["number", "milliseconds"],
};

/** @type {import("../ui/pairs-field.js").Known} */
const ARGUMENTS = {
  ...Object.fromEntries(Object.entries(QUEUE_RULES).map(([name, about]) => [`x-${name}`, about])),
  "x-max-priority": ["number", "1 to 255"],
  "x-queue-type": ["text", "classic or quorum"],
  "x-single-active-consumer": ["boolean", "true or false"],
  "x-delayed-retry-type": ["text", "failed, returned or all"],
  "x-delayed-retry-min": ["number", "milliseconds"],
  "x-delayed-retry-max": ["number", "milliseconds"],
  "x-message-deduplication": ["boolean", "true or false"],
};

/** @type {Record<string, string>} */
const ROLES = { session: "session", share: "shared subscription" };

/** @param {Queue} queue has a badge only for what is unusual about it */
export const queueBadges = (queue) =>
  badges(
    queue.state !== "running" && badge(queue.state, "bad"),
    queue.role && badge(ROLES[queue.role]),
    queue.type !== "classic" && badge(queue.type),
    !queue.durable && badge("transient"),
    queue.exclusive && !queue.role && badge("exclusive"),
    queue.auto_delete && badge("auto-delete"),
    queue.policy && badge(`policy ${queue.policy}`, "good"));

function declare() {
  const [vhost, name] = [vhostField(), textField("Name", { required: true })];
  const durable = checkField("Durable", { value: true, hint: "It survives a restart, with its persistent messages." });
  const autoDelete = checkField("Auto-delete", { hint: "It goes when its last consumer does." });
  const table = pairsField("Arguments", "argument", { known: ARGUMENTS });
  ask({
    title: "Declare a queue",
    fields: () => [name, vhost, durable, autoDelete, table].map((field) => field.view()),
    action: "Declare",
    async run() {
      await put(path`queues/${vhost.value}/${name.value}`, { body: { durable: durable.value, auto_delete: autoDelete.value, arguments: table.value } });
      go(["queues", vhost.value, name.value]);
      return "Declared the queue.";
    },
  });
}

/** @param {AbortSignal} until */
export function queuesPage(until) {
  const list = pagedList(until, {
    noun: "queue",
    path: (vhost) => (vhost ? path`queues/${vhost}` : "queues"),
    fields: ["vhost", "state", "role", "type", "durable", "exclusive", "auto_delete", "policy"],
    key: (/** @type {Queue} */ row) => [row.vhost, row.name],
    columns: () => [
      { label: "Name", sort: "name", cell: (row) => [linkTo("queue", row.vhost, row.name), " ", queueBadges(row)] },
      vhostColumn(),
      numberColumn("Consumers", "consumers", { only: "minor" }),
      ...trafficColumns(),
    ],
  });
  return () => [heading("Queues", { actions: button("Declare a queue…", declare, { class: "primary" }) }), list()];
}
