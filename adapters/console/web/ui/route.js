// Where a message would go, asked again as its form is filled in.

import { path, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { counted, visible } from "../lib/format.js";
import { afterTyping, Live } from "../lib/live.js";
import { loaded, notice, panel } from "./layout.js";
import { routeDrawing } from "./route-drawing.js";
import { exchangeName } from "./text.js";

/**
 * @typedef {object} Draft
 * @property {string} vhost
 * @property {string} exchange
 * @property {{routing_key?: string, topic?: string, properties: Record<string, unknown>}} address
 */

/**
 * @param {AbortSignal} until
 * @param {() => Draft} draft
 */
export function routePreview(until, draft) {
  const live = new Live(until, async (signal) => {
    const { vhost, exchange, address } = draft();
    /** @type {import("../lib/types.js").Explanation} */
    const explanation = await post(path`exchanges/${vhost}/${exchangeName(exchange)}/explain`, { body: address, signal }).catch((error) => {
      throw error.status === 404 ? new Error(`There is no exchange “${exchange}”.`) : error;
    });
    return { vhost, explanation };
  }, 0);

  const view = () =>
    panel("Route",
      loaded(live, ({ vhost, explanation }) => [
        explanation.refusal && notice("warn", `You could not publish this: ${visible(explanation.refusal)}`),
        h("p.verdict", { role: "status" }, verdict(explanation)),
        routeDrawing(vhost, explanation),
      ]));
  return { view, changed: afterTyping(until, () => live.refresh()) };
}

/** @param {import("../lib/types.js").Explanation} explanation */
function verdict({ queues, retained }) {
  if (queues.length === 0) return retained ? "No queue would get it, but it would be retained." : "No queue would get it.";
  return `${counted(queues.length, "queue")} would get it${retained ? ", and it would be retained" : ""}.`;
}
