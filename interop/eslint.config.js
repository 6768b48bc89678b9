import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";

export default defineConfig(
  js.configs.recommended,
  { ignores: ["browser/page.js"], languageOptions: { globals: globals.nodeBuiltin } },
  { files: ["browser/page.js"], languageOptions: { globals: globals.browser } },
);
