// Shows the login form or, with a session, the console.

import { frame } from "./frame.js";
import { hasSession, session } from "./lib/api.js";
import { h } from "./lib/dom.js";
import { mount, redraw } from "./lib/redraw.js";
import { applyTheme } from "./lib/theme.js";
import { loginPage } from "./pages/login.js";
import { closeDialog, dialog } from "./ui/dialog.js";
import { toasts } from "./ui/toast.js";

let life = new AbortController();
let begun = 0;
/** @type {() => import("./lib/dom.js").View} */
let view;

async function begin() {
  life.abort();
  life = new AbortController();
  begun++;
  closeDialog();
  view = hasSession() ? frame(life.signal) : loginPage();
  await redraw();
  document.querySelector("input")?.focus();
}

addEventListener("keydown", (event) => {
  const typing = event.target instanceof Element && event.target.matches("input:not([type=checkbox]), textarea, select, dialog *");
  /** @type {HTMLInputElement | null} */
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && search && !typing && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    search.focus();
  }
});

session.addEventListener("change", begin);
applyTheme();
begin();
mount(/** @type {Element} */ (document.getElementById("console")), () => [h("div", { key: begun }, view()), dialog(), toasts()]);
