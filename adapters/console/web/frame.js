// What surrounds every page: the navigation, the user, and warnings about the broker.

import { get, logOut } from "./lib/api.js";
import { h } from "./lib/dom.js";
import { bytes, counted, visible } from "./lib/format.js";
import { Live } from "./lib/live.js";
import { href } from "./lib/location.js";
import { redraw } from "./lib/redraw.js";
import { switchTheme } from "./lib/theme.js";
import { loadViewer, viewer } from "./lib/viewer.js";
import { offeredSections, openPage } from "./sections.js";
import { closeDialog } from "./ui/dialog.js";
import { brand, icon } from "./ui/icons.js";
import { button, notice, problem } from "./ui/layout.js";
import { linkTo, named } from "./ui/text.js";

/** @param {string} selector */
const focus = (selector) => /** @type {HTMLElement | null} */ (document.querySelector(selector))?.focus({ preventScroll: true });

/** @param {AbortSignal} until */
export function frame(until) {
  /** @type {ReturnType<typeof openPage> | undefined} */
  let page;
  let life = new AbortController();
  let [opened, menuOpen] = [0, false];

  function open() {
    life.abort();
    life = new AbortController();
    page = openPage(AbortSignal.any([until, life.signal]));
    [opened, menuOpen] = [opened + 1, false];
  }

  async function navigate() {
    const amongTabs = document.activeElement?.closest(".tabs");
    closeDialog();
    open();
    await redraw();
    scrollTo(0, 0);
    focus("main");
    if (amongTabs) focus(".tabs [aria-current]");
  }
  addEventListener("hashchange", () => page && navigate(), { signal: until });

  // Pages depend on the viewer's tags and vhosts, so the first waits for those.
  const user = new Live(until, (signal) => loadViewer(signal).then(() => page ?? open()), 10_000);

  /** @type {Live<import("./lib/types.js").Health>} */
  const health = new Live(until, (signal) =>
    get("health/checks/alarms", { signal }).catch((error) => (error.answer?.status === "failed" ? error.answer : Promise.reject(error))));

  function switchMenu() {
    menuOpen = !menuOpen;
    redraw();
  }

  return () =>
    h("div.frame",
      button("Skip to the content", () => focus("main"), { class: "skip" }),
      h("aside.sidebar", { class: menuOpen && "open" },
        h("header",
          h("span.brand", brand()),
          h("button.quiet.menu", { "aria-label": "Menu", "aria-expanded": String(menuOpen), onclick: switchMenu }, icon("menu"))),
        h("nav", { "aria-label": "Sections" }, page && links(page.section)),
        h("footer",
          h("p", page && [h("strong", named(viewer.name)), h("small", visible(viewer.tags.join(", ")))]),
          button(icon("theme"), switchTheme, { class: "quiet", label: "Light or dark" }),
          button(icon("leave"), logOut, { class: "quiet", label: "Log out" }))),
      h("main", { key: opened, tabindex: -1 }, warnings(health), page ? page.view() : !health.error && problem(user.error)));
}

/** @param {import("./sections.js").Section} [current] */
const links = (current) =>
  [...Map.groupBy(offeredSections(), ({ group }) => group)].map(([group, sections]) => [
    group && h("h2", group),
    sections.map((section) =>
      h("a", { key: section.name, href: href([section.name]), "aria-current": section === current && "page" }, icon(section.name), section.label)),
  ]);

/** @param {Live<import("./lib/types.js").Health>} health */
function warnings({ value: { reason, warning, unconsumed = [] } = {}, error }) {
  if (error) return notice("bad", h("strong", visible(error.message)), " What is shown may be out of date. The console keeps trying.");
  return [
    reason && notice("bad", h("strong", "Alarm: "), visible(reason)),
    warning &&
      notice("warn", h("strong", "Warning: "), visible(warning),
        h("ul", unconsumed.map((queue) =>
          h("li", linkTo("queue", queue.vhost, queue.name), ` has ${counted(queue.messages, "message")} (${bytes(queue.bytes)}) and no consumer`)))),
  ];
}
