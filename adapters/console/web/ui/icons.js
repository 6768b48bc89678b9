import { h } from "../lib/dom.js";

/** Strokes on a square of 24. */
const PATHS = {
  overview: "M3 12h4l3-8 4 16 3-8h4",
  queues: "M3 7h18v10H3zM9 7v10M15 7v10",
  exchanges: "M3 12h18M8 12c4 0 3-7 8-7h5M8 12c4 0 3 7 8 7h5",
  clients: "M9 3v4M15 3v4M6 7h12v4a6 6 0 0 1-12 0zM12 17v4",
  publish: "M21 3 3 10l8 3 3 8zM21 3 11 13",
  delayed: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18M12 7v5l3 2",
  retained: "M6 3h12v18l-6-4-6 4z",
  users: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8M4 21c0-7 16-7 16 0",
  vhosts: "M12 3 3 8l9 5 9-5zM3 12l9 5 9-5M3 16l9 5 9-5",
  policies: "M3 7h10M19 7h2M16 4v6M3 17h2M11 17h10M8 14v6",
  backup: "M3 4h18v5H3zM5 9v11h14V9M10 13h4",
  theme: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18v18M12 8h4M12 12h5M12 16h4",
  leave: "M10 4H4v16h6M9 12h12M17 8l4 4-4 4",
  menu: "M4 7h16M4 12h16M4 17h16",
};

/** @typedef {keyof typeof PATHS} Icon */

/** @param {Icon} name */
export const icon = (name) => h("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, h("path", { d: PATHS[name] }));

export const brand = () => [h("img", { src: "console/icon.svg", alt: "", width: 28, height: 28 }), "Warren"];
