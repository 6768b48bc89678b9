// What the pages of queues, vhosts and the whole broker say alike about messages.

import { h } from "../lib/dom.js";
import { count, rate } from "../lib/format.js";
import { depthChart, rateChart, rateSeries } from "./chart.js";
import { numberColumn } from "./table.js";

/** @typedef {import("../lib/types.js").Depth} Depth */
/** @typedef {import("../lib/types.js").Stats} Stats */

/**
 * @param {Depth} depth
 * @param {Stats} stats
 * @returns {import("./layout.js").Figure[]}
 */
export const trafficFigures = (depth, stats = {}) => [
  ["Published", rate(stats.publish_details?.rate)],
  ["Delivered", rate(stats.deliver_get_details?.rate)],
  ["Ready", count(depth.messages_ready)],
  ["Unacknowledged", count(depth.messages_unacknowledged)],
];

/**
 * @param {Depth} depth
 * @param {Stats} stats
 */
export const trafficCharts = (depth, stats = {}) =>
  h("div.columns",
    depthChart(depth),
    rateChart("Message rates", [
      rateSeries("Published", "first", stats.publish_details),
      rateSeries("Delivered", "second", stats.deliver_get_details),
      rateSeries("Acked", "third", stats.ack_details),
      rateSeries("Redelivered", "fourth", stats.redeliver_details),
    ]));

export const trafficColumns = () => [
  numberColumn("Ready", "messages_ready"),
  numberColumn("Unacked", "messages_unacknowledged", { only: "wide" }),
  numberColumn("In", "message_stats.publish_details.rate", { only: "wide" }),
  numberColumn("Out", "message_stats.deliver_get_details.rate", { only: "wide" }),
];
