// Draws the answer of the explain call as a tree, from the first exchange to the queues. Something
// that is reached in two ways is drawn twice, so that no lines cross and a cycle ends.

import { h } from "../lib/dom.js";
import { count, counted, duration, visible } from "../lib/format.js";
import { href } from "../lib/location.js";
import { exchangeName } from "./text.js";

/** @typedef {import("../lib/types.js").Explanation} Explanation */
/** @typedef {import("../lib/types.js").Edge} Edge */
/** @typedef {"matched" | "withheld" | "unmatched"} Outcome */

/**
 * @typedef {object} Stop
 * @property {string} kind "exchange", "queue", or "more" for those that are left out
 * @property {string} name
 * @property {string} note
 * @property {string} via the binding that leads here
 * @property {Outcome} outcome
 * @property {Stop[]} next
 */

const BOX = { width: 196, height: 44 };
const [ROW, GAP, BEND, MARGIN] = [54, 196, 44, 4];
/** How many bindings of an exchange are drawn. */
const MOST = { matched: 30, withheld: 5, unmatched: 5 };

/** @param {Edge} edge */
function conditionOf({ routing_key, topic_filter, arguments: table }) {
  if (topic_filter) return routing_key;
  const terms = Object.entries(table ?? {}).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
  return [routing_key, ...terms].filter(Boolean).join(" ");
}

/** @param {Explanation} explanation */
function treeOf({ exchanges }) {
  const unvisited = new Map(exchanges.map((hop) => [hop.name, hop]));
  const queues = new Set();

  /** @type {(kind: string, name: string, via: string, outcome: Outcome) => Stop} */
  function stop(kind, name, via, outcome) {
    const found = { kind, name, via, outcome, next: [], note: kind };
    if (outcome !== "matched") return { ...found, note: `${kind} · ${outcome === "withheld" ? "withheld" : "no match"}` };
    if (kind === "queue") {
      const again = queues.has(name);
      queues.add(name);
      return { ...found, note: again ? "queue · the same copy" : "queue" };
    }
    const hop = unvisited.get(name);
    if (!hop) return { ...found, note: exchanges.some((each) => each.name === name) ? "exchange · drawn above" : "exchange · missing" };
    unvisited.delete(name);
    const delay = hop.delay ? `waits ${hop.delay < 1000 ? `${hop.delay} ms` : duration(hop.delay)}` : "";
    const next = [
      ...branches(hop.matched, "matched"),
      ...(hop.alternate === undefined ? [] : [stop("exchange", hop.alternate, "(alternate)", "matched")]),
      ...branches(hop.withheld, "withheld"),
      ...branches(hop.unmatched, "unmatched", hop.unmatched_count),
    ];
    return { ...found, next, note: delay ? `exchange · ${delay}` : `${hop.type} exchange` };
  }

  /** @type {(edges: Edge[], outcome: Outcome, total?: number) => Stop[]} */
  function branches(edges, outcome, total = edges.length) {
    const drawn = edges.slice(0, MOST[outcome]).map((edge) => stop(edge.destination_type, edge.destination, conditionOf(edge), outcome));
    const rest = { kind: "more", name: `${count(total - drawn.length)} more`, note: `${outcome} bindings`, via: "", outcome, next: [] };
    return total > drawn.length ? [...drawn, rest] : drawn;
  }

  return stop("exchange", exchanges[0].name, "", "matched");
}

/**
 * SVG does not cut text, so this does: in the middle, since names often differ only at their end.
 * @param {string} selector
 * @param {{x: number, y: number}} at
 * @param {string} text
 * @param {number} room in characters
 */
function label(selector, at, text, room) {
  const characters = [...visible(text)];
  const cut = characters.length > room;
  if (cut) characters.splice(Math.floor(room / 3), characters.length - room + 1, "…");
  return h(selector, at, characters.join(""), cut && h("title", visible(text)));
}

/**
 * @param {string} vhost
 * @param {Explanation} explanation
 */
export function routeDrawing(vhost, explanation) {
  /** @type {import("../lib/dom.js").View[][]} */
  const [lines, boxes] = [[], []];
  let [rows, width] = [0, 0];

  /**
   * A stop is level with the first that follows it.
   * @param {Stop} stop
   * @param {number} x
   */
  function place(stop, x) {
    const y = MARGIN + rows * ROW + BOX.height / 2;
    width = Math.max(width, x + BOX.width + MARGIN);
    boxes.push(box(vhost, stop, x, y));
    if (stop.next.length === 0) rows++;
    for (const next of stop.next) {
      const [from, to] = [x + BOX.width, x + BOX.width + GAP];
      const level = place(next, to);
      const bend = from + BEND / 2;
      const course = level === y ? "" : `H${bend - 10}q10 0 10 10V${level - 10}q0 10 10 10`;
      // Where lines share a stretch, the one that is taken lies on top.
      lines[next.outcome === "matched" ? "push" : "unshift"](
        h("g.edge", { class: next.outcome },
          h("path", { d: `M${from} ${y}${course}H${to - 2}` }),
          h("path.head", { d: `M${to - 8} ${level - 5}l6 5l-6 5` }),
          label("text", { x: from + BEND - 6, y: level - 7 }, next.via, 20)));
    }
    return y;
  }

  place(treeOf(explanation), MARGIN);
  const height = rows * ROW - (ROW - BOX.height) + 2 * MARGIN;
  const description = `The route to ${counted(explanation.queues.length, "queue")}`;
  return h("div.scroller.route", h("svg", { viewBox: `0 0 ${width} ${height}`, "--width": `${width}px`, role: "group", "aria-label": description }, lines, boxes));
}

/**
 * @param {string} vhost
 * @param {Stop} stop
 * @param {number} x of the left edge
 * @param {number} y of the middle
 */
function box(vhost, { kind, name, note, outcome }, x, y) {
  const shown = kind === "exchange" ? exchangeName(name) : name;
  return h(kind === "more" ? "g.stop" : "a.stop", { class: `${kind} ${outcome}`, href: kind !== "more" && href([`${kind}s`, vhost, shown]) },
    h("rect", { x, y: y - BOX.height / 2, ...BOX, rx: kind === "exchange" ? BOX.height / 2 : 7 }),
    label("text.name", { x: x + 17, y: y - 2 }, shown, 22),
    label("text.note", { x: x + 17, y: y + 13 }, note, 28));
}
