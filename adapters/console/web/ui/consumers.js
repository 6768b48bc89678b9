import { count } from "../lib/format.js";
import { panel } from "./layout.js";
import { localTable } from "./list.js";
import { badge, code, muted } from "./text.js";

/** @typedef {import("../lib/types.js").Consumer} Consumer */
/** @typedef {import("./table.js").Column<Consumer>} Column */

/**
 * Returns what shows the consumers of a queue or of a client.
 * @param {Column} other says which client or queue each belongs to
 */
export function consumersPanel(other) {
  const table = localTable("consumer");
  /** @type {Column[]} */
  const columns = [
    other,
    { label: "Tag", class: "minor", cell: (row) => code(row.consumer_tag) },
    { label: "Acks", cell: (row) => [row.ack_required ? "Manual" : "None", " ", !row.active && badge("standby")] },
    { label: "Prefetch", class: "number", cell: (row) => (row.prefetch_count ? count(row.prefetch_count) : muted("no limit")) },
  ];
  const key = (/** @type {Consumer} */ row) => [row.channel_details?.name, row.queue.name, row.consumer_tag];
  return (/** @type {Consumer[]} */ consumers) => panel("Consumers", table(columns, consumers, { key }));
}
