// The tab of a queue in which its messages are read, deleted, moved and redriven.

import { path } from "../lib/api.js";
import { counted } from "../lib/format.js";
import { chosenOf, messageBrowser, rearrange } from "../ui/browser.js";
import { ask } from "../ui/dialog.js";
import { namesIn, textField } from "../ui/fields.js";
import { lastDeath } from "../ui/message.js";
import { badge } from "../ui/text.js";

/** @typedef {import("../ui/browser.js").Selection} Selection */

/** @param {import("../lib/types.js").Message} message */
function describe(message) {
  const death = lastDeath(message);
  const notes = [
    message.state === "unacknowledged" && badge("with a consumer", "warn"),
    message.delivery_count ? badge(`returned ${counted(message.delivery_count, "time")}`) : null,
    death && badge(`${death.reason} in ${death.queue}`, "bad"),
  ];
  return { notes };
}

/** @type {(until: AbortSignal, vhost: string, name: string) => (queue: import("../lib/types.js").Queue) => import("../lib/dom.js").View} */
export function queueMessages(until, vhost, name) {
  const messages = path`queues/${vhost}/${name}/messages`;
  const browser = messageBrowser(until, {
    vhost: () => vhost,
    source: () => [messages],
    none: "The queue is empty.",
    describe,
    choosable: (message) => message.state === "ready",
  });

  return ({ messages_ready: ready }) => {
    /** @param {Selection} selection */
    const redrive = (selection) =>
      ask({
        title: `Redrive ${chosenOf(selection)}?`,
        text: "Each dead letter goes back to the queue in which it last died. Other messages stay here.",
        action: "Redrive",
        run: (work) => rearrange(work, `${messages}/redrive`, selection, "Redrove", ready),
      });

    /** @param {Selection} selection */
    function move(selection) {
      const to = textField("To queue", { required: true, suggest: namesIn(() => ["queue", vhost]), hint: "They join its end, and keep their properties." });
      ask({
        title: `Move ${chosenOf(selection)}`,
        fields: to.view,
        action: "Move",
        run: (work) => rearrange(work, `${messages}/move`, { ...selection, destination: to.value }, "Moved", ready),
      });
    }

    /** @param {Selection} selection */
    const discard = (selection) =>
      ask({
        title: `Delete ${chosenOf(selection)}?`,
        text: "What is deleted is lost, and is not dead-lettered.",
        action: "Delete",
        danger: true,
        run: (work) => rearrange(work, `${messages}/delete`, selection, "Deleted", ready),
      });

    return browser.view([browser.action("Redrive", redrive), browser.action("Move", move), browser.action("Delete", discard, "danger")], {
      total: `${counted(ready, "message")} ready`,
    });
  };
}
