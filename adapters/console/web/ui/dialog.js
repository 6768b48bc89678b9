// The one dialog, in which every change is asked for, carried out and, if need be, refused.

import { h } from "../lib/dom.js";
import { refreshAll } from "../lib/live.js";
import { go } from "../lib/location.js";
import { redraw } from "../lib/redraw.js";
import { button, problem } from "./layout.js";
import { toast } from "./toast.js";

/** @typedef {import("../lib/dom.js").View} View */

/**
 * @typedef {object} Work
 * @property {AbortSignal} signal says that the dialog has been closed
 * @property {(view: View) => void} report shows progress
 */

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {View} [text]
 * @property {() => View} [fields]
 * @property {string} action the label of the button
 * @property {boolean} [danger]
 * @property {(work: Work) => Promise<string>} run returns what to say of its success
 */

/** @type {(Question & {closed: AbortController, busy?: boolean, progress?: View, error?: Error}) | undefined} */
let current;

const element = () => document.querySelector("dialog");

/** @param {Question} question */
export async function ask(question) {
  current = { ...question, closed: new AbortController() };
  await redraw();
  element()?.showModal();
}

export function closeDialog() {
  const closing = current;
  current = undefined;
  closing?.closed.abort();
  element()?.close();
  redraw();
}

/** @param {SubmitEvent} event */
async function submit(event) {
  event.preventDefault();
  const question = current;
  if (!question || question.busy) return;
  const { signal } = question.closed;
  const show = (/** @type {Partial<typeof question>} */ state) => {
    Object.assign(question, state);
    redraw();
  };
  show({ busy: true, error: undefined });
  try {
    toast(await question.run({ signal, report: (progress) => show({ progress }) }));
    if (!signal.aborted) closeDialog();
  } catch (thrown) {
    const error = /** @type {Error} */ (thrown);
    if (signal.aborted) toast(error.message);
    show({ busy: false, progress: undefined, error });
  }
  refreshAll();
}

export function dialog() {
  if (!current) return null;
  const question = current;
  const { title, text, fields, action, danger, busy, progress, error } = question;
  const onclose = () => current === question && closeDialog();
  return h("dialog", { "aria-labelledby": "dialog-title", onclose },
    h("form", { onsubmit: submit },
      h("h2", { id: "dialog-title" }, title),
      text && h("p", text),
      fields?.(),
      progress && h("div.progress", { role: "status" }, progress),
      problem(error),
      h("div.actions",
        button(progress ? "Stop" : "Cancel", closeDialog),
        h("button", { class: danger ? "primary danger" : "primary", "aria-disabled": busy && "true" }, action))));
}

/**
 * Asks before something is deleted.
 * @param {string} what such as "the queue"
 * @param {View} text what goes with it
 * @param {() => Promise<unknown>} carryOut
 * @param {string[]} [next] the page to go to, if the present one is gone with it
 */
export function askToDelete(what, text, carryOut, next) {
  async function run() {
    await carryOut();
    if (next) go(next);
    return `Deleted ${what}.`;
  }
  return ask({ title: `Delete ${what}?`, text, action: "Delete", danger: true, run });
}
