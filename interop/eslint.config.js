// make lint-js runs this from the top of the repository, where the patterns start.

import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";

const IN_BROWSER = ["interop/browser/page.js", "adapters/console/**/*.js"];

export default defineConfig(
  js.configs.recommended,
  { ignores: IN_BROWSER, languageOptions: { globals: globals.nodeBuiltin } },
  { files: IN_BROWSER, languageOptions: { globals: globals.browser } },
  {
    files: ["adapters/console/**/*.js"],
    rules: {
      eqeqeq: ["error", "always", { null: "ignore" }],
      "prefer-const": "error",
      // Each of these is a property of window, and would pass for a variable that was never declared.
      "no-restricted-globals": ["error", "name", "event", "status", "open", "close", "length", "top"],
    },
  },
);
