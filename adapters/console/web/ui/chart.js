// Line charts of the samples that the broker keeps. The lines stretch, and the labels are HTML.

import { h } from "../lib/dom.js";
import { brief, clock, count, rate } from "../lib/format.js";
import { refreshAll } from "../lib/live.js";
import { parameter, setParameters } from "../lib/location.js";
import { redraw } from "../lib/redraw.js";
import { panel } from "./layout.js";

/** @typedef {import("../lib/types.js").Details} Details */
/** @typedef {{time: number, value: number}} Point */
/** @typedef {{label: string, colour: string, points: Point[], now: number}} Series */

/** Seconds in all, and between samples. */
const RANGES = [
  { label: "1 min", age: 60, step: 5 },
  { label: "10 min", age: 600, step: 5 },
  { label: "1 h", age: 3600, step: 60 },
];

const range = () => RANGES.find(({ age }) => String(age) === parameter("range")) ?? RANGES[0];

/** The parameters that make the API send samples. */
export function samplesQuery() {
  const { age, step } = range();
  return { msg_rates_age: age, msg_rates_incr: step, lengths_age: age, lengths_incr: step };
}

export function rangePicker() {
  const choose = (/** @type {number} */ age) => {
    setParameters({ range: String(age) });
    refreshAll();
  };
  return h("div.segments", { role: "group", "aria-label": "Time in the charts" },
    RANGES.map(({ label, age }) => h("button", { type: "button", "aria-pressed": String(age === range().age), onclick: () => choose(age) }, label)));
}

/** @param {Details} [details] */
const pointsOf = (details) =>
  (details?.samples ?? []).map(({ timestamp, sample }) => ({ time: timestamp, value: sample })).sort((a, b) => a.time - b.time);

/**
 * @param {string} label
 * @param {string} colour a class
 * @param {Details} [details] of a counter
 * @returns {Series}
 */
export function rateSeries(label, colour, details) {
  const totals = pointsOf(details);
  const points = totals.slice(1).map(({ time, value }, i) => ({
    time,
    value: Math.max(value - totals[i].value, 0) / ((time - totals[i].time) / 1000),
  }));
  return { label, colour, points, now: details?.rate ?? 0 };
}

/**
 * @param {string} title
 * @param {Series[]} series
 */
export const rateChart = (title, series) => chart(title, series, rate);

/** @param {import("../lib/types.js").Depth} depth */
export const depthChart = (depth) =>
  chart("Queued messages", [
    { label: "Ready", colour: "first", points: pointsOf(depth.messages_ready_details), now: depth.messages_ready },
    { label: "Unacknowledged", colour: "second", points: pointsOf(depth.messages_unacknowledged_details), now: depth.messages_unacknowledged },
  ], count);

/**
 * The top of the axis: a round number whose half is whole.
 * @param {number} most
 */
function ceiling(most) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(most, 10)) - 1);
  return most <= 2 ? 2 : unit * ([4, 6, 10, 20, 30, 40, 60, 80].find((n) => n * unit >= most) ?? 100);
}

/** @type {{title: string, share: number} | undefined} the chart under the pointer, and how far along */
let pointed;

/** @param {typeof pointed} at */
function point(at) {
  pointed = at;
  redraw();
}

/**
 * @param {string} title
 * @param {Series[]} series
 * @param {(n: number) => string} format
 */
export function chart(title, series, format) {
  const all = series.flatMap(({ points }) => points);
  const end = all.length > 0 ? Math.max(...all.map(({ time }) => time)) : Date.now();
  const span = (range().age - range().step) * 1000;
  const most = ceiling(Math.max(0, ...all.map(({ value }) => value)));
  const x = (/** @type {number} */ time) => 100 - (100 * (end - time)) / span;
  const y = (/** @type {number} */ value) => 100 - (100 * value) / most;

  const share = pointed?.title === title ? pointed.share : undefined;
  const distance = (/** @type {Point} */ { time }) => Math.abs(x(time) - 100 * (share ?? 0));
  const chosen = share === undefined ? undefined : all.toSorted((a, b) => distance(a) - distance(b))[0]?.time;

  /** @param {Series} one */
  function line({ colour, points }) {
    const shown = points.filter(({ time }) => x(time) >= 0);
    if (!shown.some(({ value }) => value)) return null;
    const d = `M${shown.map(({ time, value }) => `${x(time).toFixed(2)} ${y(value).toFixed(2)}`).join("L")}`;
    return h("g", { class: colour }, h("path.area", { d: `${d}V100H${x(shown[0].time)}Z` }), h("path.line", { d }));
  }

  /** @param {Series} one */
  function entry({ label, colour, points, now }) {
    const value = chosen ? (points.find(({ time }) => time === chosen)?.value ?? 0) : now;
    return h("li", { class: colour }, label, " ", h("strong", format(value)));
  }

  const onpointermove = (/** @type {PointerEvent & {currentTarget: Element}} */ { currentTarget, clientX }) => {
    const { left, width } = currentTarget.getBoundingClientRect();
    point({ title, share: (clientX - left) / width });
  };
  const plot = { viewBox: "0 0 100 100", preserveAspectRatio: "none", onpointermove, onpointerleave: () => point(undefined) };
  return panel(title,
    h("div.chart",
      h("div.values", { "aria-hidden": "true" }, [most, most / 2, 0].map((value) => h("span", brief(value)))),
      h("svg", { ...plot, role: "img", "aria-label": `${title}, over the last ${range().label}` },
        h("path.grid", { d: "M0 0H100M0 50H100M0 100H100" }),
        series.map(line),
        chosen !== undefined && h("path.cursor", { d: `M${x(chosen)} 0V100` })),
      h("div.times", { "aria-hidden": "true" }, [span, span / 2, 0].map((ago) => h("span", clock(end - ago)))),
      h("ul.legend", series.map(entry))),
    chosen !== undefined && h("span.muted", `at ${clock(chosen)}`));
}
