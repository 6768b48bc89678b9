// Who is logged in, and what that user can see.

import { get } from "./api.js";
import { parameter } from "./location.js";

export const viewer = {
  name: "",
  /** @type {string[]} */
  tags: [],
  /** @type {string[]} */
  vhosts: [],
};

/** @param {AbortSignal} signal */
export async function loadViewer(signal) {
  /** @type {[import("./types.js").User, import("./types.js").VHost[]]} */
  const [{ name, tags }, vhosts] = await Promise.all([
    get("whoami", { signal }),
    get("vhosts", { signal, query: { columns: "name" } }),
  ]);
  return Object.assign(viewer, { name, tags, vhosts: vhosts.map((vhost) => vhost.name) });
}

/** @param {"administrator" | "monitoring" | "policymaker"} tag */
export const may = (tag) => viewer.tags.includes(tag) || viewer.tags.includes("administrator");

/** The vhost for what cannot be in all of them at once. */
export const someVHost = () => parameter("vhost") || (viewer.vhosts.includes("/") ? "/" : (viewer.vhosts[0] ?? "/"));
