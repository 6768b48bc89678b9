// Whoever changes what is shown calls redraw, and all of the console is described again.

import { render } from "./dom.js";

let draw = () => {};
let due = false;

/**
 * @param {Element} root
 * @param {() => import("./dom.js").View} view
 */
export function mount(root, view) {
  draw = () => render(root, view());
  draw();
}

/** Many calls in one turn draw once. It resolves when the document is up to date. */
export async function redraw() {
  due = true;
  await null;
  if (due) {
    due = false;
    draw();
  }
}
