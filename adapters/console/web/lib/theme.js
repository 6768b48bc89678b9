// Light or dark follows the system, unless the other has been chosen.

const KEY = "warren-theme";
const root = document.documentElement;

export function applyTheme() {
  root.dataset.theme = localStorage.getItem(KEY) ?? "";
}

export function switchTheme() {
  const [usual, other] = matchMedia("(prefers-color-scheme: dark)").matches ? ["dark", "light"] : ["light", "dark"];
  if ((root.dataset.theme || usual) === usual) localStorage.setItem(KEY, other);
  else localStorage.removeItem(KEY);
  applyTheme();
}
