import js from "@eslint/js";

const parsesHTML = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "createContextualFragment", "srcdoc"];

export default [
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "prefer-const": "error",
      "no-eval": "error",
      "no-undef": "off", // tsc knows the globals
      "no-restricted-properties": ["error", ...parsesHTML.map((property) => ({ property }))],
    },
  },
];
