import { path, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { parameter } from "../lib/location.js";
import { redraw } from "../lib/redraw.js";
import { addressFields } from "../ui/address-fields.js";
import { checkField, namesIn, textField, vhostField } from "../ui/fields.js";
import { heading, panel, problem } from "../ui/layout.js";
import { pairsField } from "../ui/pairs-field.js";
import { routePreview } from "../ui/route.js";
import { exchangeName } from "../ui/text.js";
import { toast } from "../ui/toast.js";

/** @type {import("../ui/pairs-field.js").Known} */
const PROPERTIES = {
  content_type: ["text", "such as application/json"],
  content_encoding: ["text", "such as gzip"],
  correlation_id: ["text", "ties a reply to its request"],
  reply_to: ["text", "a queue"],
  expiration: ["text", "milliseconds"],
  priority: ["number", "0 to 255"],
  message_id: ["text", "any text"],
  timestamp: ["number", "seconds since 1970"],
  type: ["text", "any text"],
  user_id: ["text", "your user"],
  app_id: ["text", "any text"],
};

/** @param {AbortSignal} until */
export function publishPage(until) {
  const vhost = vhostField();
  const exchange = textField("Exchange", {
    value: parameter("exchange") || "amq.topic",
    suggest: namesIn(() => ["exchange", vhost.value]),
    attributes: { placeholder: "amq.default" },
  });
  const address = addressFields(() => exchange.value, parameter("key"));
  const body = textField("Body", { lines: 6 });
  const base64 = checkField("Body is Base64");
  const persistent = checkField("Persistent", { value: true });
  const retain = checkField("Retain");
  const properties = pairsField("Properties", "property", { known: PROPERTIES });

  /** @returns {import("../ui/route.js").Draft} */
  function draft() {
    // The broker would ignore it, as RabbitMQ does.
    const unknown = Object.keys(properties.value).find((name) => !Object.hasOwn(PROPERTIES, name));
    if (unknown) throw new Error(`There is no property ${unknown}. Is it meant as a header?`);
    const headers = { ...address.headers(), ...(address.hasTopics() && retain.value && { "x-mqtt-retain": true }) };
    const all = { ...properties.value, delivery_mode: persistent.value ? 2 : 1, ...(Object.keys(headers).length > 0 && { headers }) };
    return { vhost: vhost.value, exchange: exchangeName(exchange.value), address: { ...address.key(), properties: all } };
  }
  const preview = routePreview(until, draft);

  /** @type {Error | undefined} */
  let error;
  let busy = false;

  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (busy) return;
    [busy, error] = [true, undefined];
    toast("");
    try {
      const to = draft();
      const message = { ...to.address, payload: body.value, payload_encoding: base64.value ? "base64" : "string" };
      const { routed } = await post(path`exchanges/${to.vhost}/${to.exchange}/publish`, { body: message });
      toast(routed ? "Published the message." : "Published the message, but no queue got it.");
    } catch (thrown) {
      error = /** @type {Error} */ (thrown);
    }
    busy = false;
    redraw();
  }

  return () => [
    heading("Publish"),
    h("div.columns.form-first",
      panel("Message",
        h("form.padded", { onsubmit, oninput: preview.changed },
          h("div.fields.uneven", exchange.view(), vhost.view()),
          address.keyView(),
          body.view(),
          h("div.actions.spread", persistent.view(), address.hasTopics() && retain.view(), base64.view()),
          address.headersView(),
          properties.view(),
          problem(error),
          h("button.primary", { "aria-disabled": busy && "true" }, "Publish"))),
      preview.view()),
  ];
}
