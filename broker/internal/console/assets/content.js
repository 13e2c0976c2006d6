// Shows the bytes of keys, values and headers.
import { h, visible } from "./dom.js";
import { bytes } from "./format.js";
import { muted } from "./parts.js";

/** @typedef {{data: string, binary: boolean, size: number, shown: number} | null} Content */

const maxTokens = 50_000;
const maxIndent = 24;
const maxHexBytes = 64 * 1024;

/** @param {Content} content */
export function isCut(content) {
  return content !== null && content.shown < content.size;
}

/** @param {Content} content */
export function preview(content) {
  if (content === null || content.size === 0) return h("i", { class: "muted" }, content ? "empty" : "null");
  const text = content.binary ? content.data.replace(/../g, "$& ") : content.data.replace(/\s*\n\s*/g, " ");
  return h("code", { class: content.binary && "hex" }, text, isCut(content) && "…");
}

/**
 * Only the spaces between tokens change, so no number is rounded and no key is dropped.
 * @param {string} text
 */
function layOutJSON(text) {
  try {
    if (typeof JSON.parse(text) !== "object") return null;
  } catch {
    return null;
  }
  const tokens = text.match(/"[^"\\]*(?:\\.[^"\\]*)*"|\{\s*\}|\[\s*\]|[{}[\],:]|[^\s{}[\],:]+/g) ?? [];
  if (tokens.length > maxTokens) return null;
  const pre = h("pre");
  let depth = 0;
  const newLine = (/** @type {number} */ change) => "\n" + "  ".repeat(Math.min((depth += change), maxIndent));
  tokens.forEach((token, i) => {
    if (token === "{" || token === "[") pre.append(token + newLine(1));
    else if (token === "}" || token === "]") pre.append(newLine(-1) + token);
    else if (token === ",") pre.append(token + newLine(0));
    else if (token === ":") pre.append(": ");
    else if (/^[{[]/.test(token)) pre.append(token.replace(/\s/g, ""));
    else pre.append(h("span", { class: tokens[i + 1] === ":" ? "json-key" : token[0] === '"' ? "json-string" : "json-literal" }, token));
  });
  return pre;
}

/** @param {string} hex */
function hexDump(hex) {
  const lines = (hex.match(/.{1,32}/g) ?? []).map((line, i) => {
    const pairs = line.match(/../g) ?? [];
    const letters = pairs.map((pair) => parseInt(pair, 16)).map((code) => (code >= 32 && code < 127 ? String.fromCharCode(code) : "·"));
    return `${(i * 16).toString(16).padStart(6, "0")}  ${pairs.join(" ").padEnd(47)}  ${letters.join("")}`;
  });
  return h("pre", { class: "dump" }, visible(lines.join("\n"), "\n"));
}

/**
 * @param {string} title
 * @param {Content} content
 */
export function whole(title, content) {
  if (content === null || content.size === 0) return h("section", {}, h("h3", {}, title), preview(content));
  const shown = content.binary ? Math.min(content.shown, maxHexBytes) : content.shown;
  const json = content.binary ? null : layOutJSON(content.data);
  const body = content.binary ? hexDump(content.data.slice(0, 2 * shown)) : (json ?? h("pre", {}, visible(content.data, "\n\t")));
  return h(
    "section",
    {},
    h("h3", {}, title, " ", muted(`${content.binary ? "binary" : json ? "JSON" : "text"}, ${bytes(content.size)}`)),
    body,
    shown < content.size && h("p", { class: "cut" }, `Cut: these are the first ${bytes(shown)} of ${bytes(content.size)}.`),
  );
}
