// A table that the broker searches, sorts and pages, so that its length does not matter.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, counted, visible } from "../lib/format.js";
import { afterTyping, Live } from "../lib/live.js";
import { parameter, setParameters } from "../lib/location.js";
import { redraw } from "../lib/redraw.js";
import { someVHost, viewer } from "../lib/viewer.js";
import { button, loaded } from "./layout.js";
import { table } from "./table.js";

/** @typedef {import("../lib/dom.js").View} View */

const PAGE_SIZE = 50;

/** @typedef {{get: (name: string) => string, set: (changes: Record<string, string>) => void}} Choices the search, order and page */

/** @type {Choices} */
const IN_URL = { get: parameter, set: setParameters };

/** @returns {Choices} for a list that shares its page with others */
export function ownChoices() {
  /** @type {Record<string, string>} */
  const all = {};
  return { get: (name) => all[name] ?? "", set: (changes) => Object.assign(all, changes) };
}

/**
 * @template T
 * @typedef {object} List
 * @property {string} noun
 * @property {(vhost: string) => string} path of those in a vhost, or of all if that is empty
 * @property {string[]} fields that the columns need, beside those that they sort by
 * @property {() => (import("./table.js").Column<T> | false)[]} columns
 * @property {(row: T) => unknown} key
 * @property {string} [none]
 * @property {string} [hint] what a search looks at
 */

/**
 * Returns the parts of a list.
 * @template T
 * @param {AbortSignal} until
 * @param {List<T>} list
 * @param {Choices} choices
 */
export function pagedTable(until, { noun, path, fields, columns, key, none = `There is no ${noun}.`, hint = "name" }, choices) {
  const page = () => Math.max(Math.floor(Number(choices.get("page"))) || 1, 1);
  const order = () => ({ field: choices.get("sort") || "name", reverse: Boolean(choices.get("reverse")) });

  /** @type {(signal: AbortSignal) => Promise<import("../lib/types.js").Paged<T>>} */
  async function load(signal) {
    const wanted = new Set([...fields, ...columns().flatMap((column) => (column && column.sort) || [])]);
    const query = {
      page: page(),
      page_size: PAGE_SIZE,
      name: choices.get("search"),
      sort: order().field,
      sort_reverse: order().reverse,
      columns: [...wanted].join(),
    };
    const found = await get(path(choices.get("vhost")), { query, signal }).catch((error) => {
      if (error.status !== 400 || query.page === 1) throw error;
    });
    if (found?.items.length || query.page === 1) return found;
    // The list has shrunk, and no longer has this page.
    signal.throwIfAborted();
    choices.set({ page: "" });
    return load(signal);
  }
  const live = new Live(until, load);

  /** @param {Record<string, string>} changes */
  function change(changes = {}) {
    choices.set({ page: "", ...changes });
    live.refresh();
  }

  /** @param {import("./table.js").Column<T>} column of numbers starts with the largest */
  function choose(column) {
    const reverse = column.sort === order().field ? !order().reverse : column.class?.includes("number");
    change({ sort: column.sort ?? "", reverse: reverse ? "1" : "" });
  }

  return {
    restart: () => change(),
    isLong: () => (live.value?.total_count ?? 0) > PAGE_SIZE || choices.get("search") !== "",
    search: searchBox(until, "search", `Search by ${hint}`, () => change(), choices),
    rows: () =>
      loaded(live, (found) => [
        table(columns(), found.items, { key, none: choices.get("search") ? `No ${noun} matches.` : none, order: { ...order(), choose } }),
        found.items.length > 0 && (choices === IN_URL || found.page_count > 1) && pager(found, noun, (to) => change({ page: String(to) })),
      ]),
  };
}

/**
 * The list of a page of its own.
 * @template T
 * @param {AbortSignal} until
 * @param {List<T> & {byVHost?: boolean}} list
 * @returns {() => View}
 */
export function pagedList(until, { byVHost = true, ...list }) {
  const { search, rows, restart } = pagedTable(until, list, IN_URL);
  return () => h("section.panel", h("div.toolbar", search(), byVHost && vhostPicker(restart, "All vhosts")), rows());
}

/**
 * @param {Omit<import("../lib/types.js").Paged<unknown>, "total_count">} found
 * @param {string} noun
 * @param {(page: number) => void} turn
 */
function pager({ page, page_count, page_size, filtered_count, items }, noun, turn) {
  const before = (page - 1) * page_size;
  const range = page_count > 1 ? `${count(before + 1)}–${count(before + items.length)} of ` : "";
  return h("footer.pager",
    h("span", range + counted(filtered_count, noun)),
    page_count > 1 &&
      h("div.actions",
        button("First", () => turn(1), { disabled: page === 1 }),
        button("Previous", () => turn(page - 1), { disabled: page === 1 }),
        button("Next", () => turn(page + 1), { disabled: page === page_count }),
        button("Last", () => turn(page_count), { disabled: page === page_count })));
}

/**
 * Returns what shows a list that the API gives whole as a table, a page at a time.
 * @param {string} noun
 */
export function localTable(noun) {
  let wanted = 1;
  /**
   * @template T
   * @param {(import("./table.js").Column<T> | false)[]} columns
   * @param {T[]} rows
   * @param {{key: (row: T) => unknown, none?: string}} options
   */
  return (columns, rows, { key, none = `There is no ${noun}.` }) => {
    const page_count = Math.ceil(rows.length / PAGE_SIZE);
    const page = Math.min(wanted, page_count);
    const items = rows.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE);
    const found = { page, page_count, page_size: PAGE_SIZE, filtered_count: rows.length, items };
    const turn = (/** @type {number} */ to) => {
      wanted = to;
      redraw();
    };
    return [table(columns, items, { key, none }), page_count > 1 && pager(found, noun, turn)];
  };
}

/**
 * A field that "/" leads to.
 * @param {AbortSignal} until
 * @param {string} name of the choice
 * @param {string} label
 * @param {() => void} changed
 * @param {Choices} choices
 */
export function searchBox(until, name, label, changed, choices = IN_URL) {
  const value = choices.get(name);
  let typed = value;
  const settle = afterTyping(until, () => {
    choices.set({ [name]: typed });
    changed();
  });
  const oninput = (/** @type {{target: HTMLInputElement}} */ { target }) => {
    typed = target.value;
    settle();
  };
  return () =>
    h("div.search",
      h("input", { type: "search", value, oninput, placeholder: label, "aria-label": label, "aria-keyshortcuts": "/", spellcheck: "false" }),
      h("kbd", { "aria-hidden": "true" }, "/"));
}

/**
 * A choice that is a parameter of the URL.
 * @param {() => void} changed
 * @param {string} [all] the label of the choice of none, where there is one
 */
export function vhostPicker(changed, all) {
  const chosen = all ? parameter("vhost") : someVHost();
  const vhosts = [...new Set([...viewer.vhosts, chosen])].filter(Boolean);
  const onchange = (/** @type {{target: HTMLSelectElement}} */ { target }) => {
    setParameters({ vhost: target.value });
    changed();
  };
  return vhosts.length > 1 &&
    h("select", { "aria-label": "Vhost", onchange },
      all && h("option", { value: "" }, all),
      vhosts.map((vhost) => h("option", { key: vhost, value: vhost, selected: vhost === chosen }, `Vhost ${visible(vhost)}`)));
}
