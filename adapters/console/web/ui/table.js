import { h } from "../lib/dom.js";
import { count, rate } from "../lib/format.js";
import { viewer } from "../lib/viewer.js";
import { empty } from "./layout.js";
import { muted, named } from "./text.js";

/** @typedef {import("../lib/dom.js").View} View */

/**
 * @template T
 * @typedef {object} Column
 * @property {string} label
 * @property {(row: T) => View} cell
 * @property {string} [sort] the field of the API to sort by
 * @property {string} [class] "number" aligns it, "minor" hides it in a small window, and "wide" only on a phone
 */

/** @typedef {{field: string, reverse: boolean, choose: (column: Column<any>) => void}} Order */

/**
 * @template T
 * @param {(Column<T> | false)[]} given
 * @param {T[]} rows
 * @param {{key: (row: T) => unknown, none: View, order?: Order}} options
 */
export function table(given, rows, { key, none, order }) {
  if (rows.length === 0) return empty(none);
  const columns = given.filter((column) => column !== false);
  const cells = (/** @type {T} */ row) => columns.map((column) => h("td", { class: column.class }, column.cell(row)));
  return h("div.scroller",
    h("table",
      h("thead", h("tr", columns.map((column) => header(column, order)))),
      h("tbody", rows.map((row) => h("tr", { key: key(row) }, cells(row))))));
}

/**
 * @param {Column<any>} column
 * @param {Order} [order]
 */
function header(column, order) {
  const sorted = order && order.field === column.sort && (order.reverse ? "descending" : "ascending");
  return h("th", { scope: "col", class: column.class, "aria-sort": sorted },
    order && column.sort
      ? h("button", { type: "button", onclick: () => order.choose(column) }, column.label)
      : h("span", { class: column.class === "controls" && "unseen" }, column.label));
}

/**
 * A column of a number in the row. Zeros are faint, so that the rest stands out.
 * @param {string} label
 * @param {string} field with dots between the levels
 * @param {{only?: "minor" | "wide", format?: (n: number) => string}} options
 * @returns {Column<any>}
 */
export function numberColumn(label, field, { only, format = field.endsWith(".rate") ? rate : count } = {}) {
  const cell = (/** @type {any} */ row) => {
    const n = field.split(".").reduce((value, name) => value?.[name], row) ?? 0;
    return n ? format(n) : muted(format(0));
  };
  return { label, sort: field, class: `number ${only ?? ""}`, cell };
}

/**
 * There is none for a user who has only one vhost.
 * @returns {Column<{vhost: string}> | false}
 */
export const vhostColumn = () =>
  viewer.vhosts.length > 1 && { label: "Vhost", sort: "vhost", class: "short wide", cell: (row) => named(row.vhost) };

/**
 * @template T
 * @param {(row: T) => View} cell
 * @returns {Column<T>}
 */
export const controlsColumn = (cell) => ({ label: "Actions", class: "controls", cell });
