import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { languageOptions: { sourceType: "script", globals: globals.browser } },
  { files: ["**/*.mjs"], languageOptions: { sourceType: "module", globals: globals.node } },
  {
    files: ["tests/rendering/catalogue/*.{js,jsx}", "tests/packages/**/*.jsx"],
    languageOptions: { sourceType: "module", parserOptions: { ecmaFeatures: { jsx: true } } },
    // It does not see a component's use in JSX.
    rules: { "no-unused-vars": ["error", { varsIgnorePattern: "^[A-Z]" }] },
  },
];
