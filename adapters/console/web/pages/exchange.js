import { get, path, remove } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { Live } from "../lib/live.js";
import { href } from "../lib/location.js";
import { addressFields } from "../ui/address-fields.js";
import { bindingsFrom, bindingsTo } from "../ui/bindings.js";
import { rangePicker, rateChart, rateSeries, samplesQuery } from "../ui/chart.js";
import { askToDelete } from "../ui/dialog.js";
import { button, crumbs, empty, facts, heading, linkButton, loaded, panel, tabs } from "../ui/layout.js";
import { routePreview } from "../ui/route.js";
import { badge, named, pairs, yesOrNo } from "../ui/text.js";
import { exchangeWatch } from "./exchange-watch.js";
import { exchangeBadges } from "./exchanges.js";

/** @typedef {import("../lib/types.js").Exchange} Exchange */
/** @typedef {(until: AbortSignal, vhost: string, name: string) => (exchange: Exchange) => import("../lib/dom.js").View} Tab */

/** @type {import("../sections.js").Page} */
export function exchangePage(until, vhost, name, tab = "") {
  const own = path`exchanges/${vhost}/${name}`;
  /** @type {Live<Exchange>} */
  const live = new Live(until, (signal) => get(own, { signal, query: samplesQuery() }));
  const body = (tab === "route" ? route : tab === "watch" ? exchangeWatch : summary)(until, vhost, name);

  const discard = () => askToDelete("the exchange", [named(name), " will go with its bindings. Its queues stay."], () => remove(own), ["exchanges"]);
  /** @param {Exchange} exchange */
  const actions = ({ internal }) => [
    !internal && linkButton("Publish…", href(["publish"], { vhost, exchange: name })),
    !name.startsWith("amq.") && button("Delete…", discard, { class: "danger" }),
  ];

  return () => [
    heading(named(name), {
      above: crumbs("Exchanges", vhost),
      beside: live.value && [badge(live.value.type), exchangeBadges(live.value)],
      actions: live.value && actions(live.value),
    }),
    tabs(["exchanges", vhost, name], tab, { "": "Overview", route: "Route", watch: "Watch" }, !tab && rangePicker()),
    loaded(live, body),
  ];
}

/** @type {Tab} */
function summary(until, vhost, name) {
  const bindings =
    name === "amq.default"
      ? [() => panel("Routes to", empty("The queue whose name is the routing key. The default exchange has no bindings."))]
      : [bindingsFrom(until, vhost, name), bindingsTo(until, vhost, "exchange", name)];
  return ({ message_stats: stats = {}, ...exchange }) => [
    h("div.columns",
      rateChart("Message rates", [rateSeries("Published", "first", stats.publish_in_details), rateSeries("Put into queues", "second", stats.publish_out_details)]),
      panel("Details",
        facts([
          ["Type", exchange.type],
          ["Durable", yesOrNo(exchange.durable)],
          ["Arguments", pairs(exchange.arguments)],
          ["Policy", exchange.policy && named(exchange.policy)],
          ["Published", `${count(stats.publish_in)} since the start`],
          ["Put into queues", count(stats.publish_out)],
        ]))),
    bindings.map((view) => view()),
  ];
}

/** @type {Tab} */
function route(until, vhost, exchange) {
  const address = addressFields(() => exchange);
  const preview = routePreview(until, () => ({ vhost, exchange, address: { ...address.key(), properties: { headers: address.headers() } } }));
  return () => [
    panel("Where would a message go?", h("div.padded.narrow", { oninput: preview.changed }, address.keyView(), address.headersView())),
    preview.view(),
  ];
}
