// The fields that a message's route depends on.

import { h } from "../lib/dom.js";
import { choiceField, textField } from "./fields.js";
import { pairsField } from "./pairs-field.js";

/** @type {import("./pairs-field.js").Known} */
const HEADERS = {
  "x-delay": ["number", "milliseconds"],
  "x-deduplication-header": ["text", "a key"],
  CC: ["JSON", '["another.key"]'],
};

/**
 * @param {() => string} exchange
 * @param {string} [value] the key at first
 */
export function addressFields(exchange, value) {
  const syntax = choiceField("Written as", { routing_key: "AMQP: a.b.c", topic: "MQTT: a/b/c" });
  const key = textField("Routing key", { value });
  const headers = pairsField("Headers", "header", { known: HEADERS });
  const hasTopics = () => exchange() === "amq.topic";
  return {
    hasTopics,
    key: () => ({ [hasTopics() ? syntax.value : "routing_key"]: key.value }),
    headers: () => headers.value,
    keyView: () => h("div.fields.uneven", key.view(), hasTopics() && syntax.view()),
    headersView: headers.view,
  };
}
