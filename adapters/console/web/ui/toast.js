import { h } from "../lib/dom.js";
import { visible } from "../lib/format.js";
import { redraw } from "../lib/redraw.js";

let said = "";
let timer = 0;

/**
 * Says for a while how something went.
 * @param {string} text
 */
export function toast(text) {
  said = text;
  clearTimeout(timer);
  if (text) timer = setTimeout(() => toast(""), 4000 + 60 * text.length);
  redraw();
}

/** The region is always there, or a screen reader would not announce it. */
export const toasts = () => h("div.toasts", { role: "status" }, said && h("p", visible(said)));
