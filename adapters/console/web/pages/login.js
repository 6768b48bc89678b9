import { logIn, session } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { redraw } from "../lib/redraw.js";
import { textField } from "../ui/fields.js";
import { brand } from "../ui/icons.js";
import { notice, problem } from "../ui/layout.js";

export function loginPage() {
  document.title = "Log in · Warren";
  const user = textField("User", { required: true, attributes: { name: "username", autocomplete: "username" } });
  const password = textField("Password", { required: true, attributes: { name: "password", type: "password", autocomplete: "current-password" } });
  /** @type {Error | undefined} */
  let error;
  let busy = false;

  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (busy) return;
    [busy, error] = [true, undefined];
    redraw();
    await logIn(user.value, password.value).catch((thrown) => (error = thrown));
    busy = false;
    redraw();
  }

  return () =>
    h("main.login",
      h("form.panel", { onsubmit },
        h("h1.brand", brand()),
        session.expired && !error && notice("warn", "Your session has ended. Log in again to go on."),
        user.view(),
        password.view(),
        problem(error),
        h("button.primary", { "aria-disabled": busy && "true" }, "Log in")));
}
