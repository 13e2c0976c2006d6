import { get, messageOf } from "./api.js";
import { isCut, preview, whole } from "./content.js";
import { h } from "./dom.js";
import { count, moment } from "./format.js";
import { badge, muted, notes } from "./parts.js";
import { linkTo } from "./route.js";

/** @import { Content } from "./content.js" */
/**
 * @typedef {object} KafkaRecord
 * @property {number} partition
 * @property {string} offset
 * @property {string} timestamp
 * @property {Content} key
 * @property {Content} value
 * @property {{key: Content, value: Content}[]} headers
 * @property {number} headerCount
 * @property {string} fate
 * @property {string} codec
 * @property {string} producerId
 */

// A key of no more bytes fits the list, even as hex.
const keyColumnBytes = 6;

/** @type {Record<string, string>} */
const fates = {
  committed: "Its transaction was committed.",
  aborted: "Its transaction was aborted, so read_committed consumers skip it.",
  pending: "It is in or behind an open transaction, so read_committed consumers wait.",
  "commit marker": "This marker commits a transaction. Consumers never see it.",
  "abort marker": "This marker aborts a transaction. Consumers never see it.",
};

/** @param {KafkaRecord} r */
const isMarker = (r) => r.fate.endsWith("marker");

/** @param {KafkaRecord} r */
function headers(r) {
  const cut = r.headers.length < r.headerCount && h("p", { class: "cut" }, `Cut: these are the first ${r.headers.length} of ${count(r.headerCount)}.`);
  const list = h("dl", { class: "headers" }, r.headers.map(({ key, value }) => [h("dt", {}, preview(key)), h("dd", {}, preview(value))]));
  return h("section", {}, h("h3", {}, "Headers"), list, cut);
}

/**
 * @param {string} topic
 * @param {KafkaRecord} r
 */
function details(topic, r) {
  const remarks = [`Timestamp ${r.timestamp}`, r.producerId !== "-1" && `producer id ${r.producerId}`, r.codec !== "uncompressed" && `compressed with ${r.codec}`];
  const here = linkTo("topics", topic, { partition: String(r.partition), from: "offset", at: r.offset });
  return h(
    "div",
    { class: "record-body" },
    r.fate && h("p", {}, fates[r.fate]),
    !isMarker(r) && [whole("Value", r.value), (r.key?.size ?? 0) > keyColumnBytes && whole("Key", r.key), r.headerCount > 0 && headers(r)],
    h("p", {}, muted(remarks.filter(Boolean).join(", ") + ". "), h("a", { href: here }, "Browse from here")),
  );
}

/**
 * A line that opens, and then loads whatever the list left out.
 * @param {string} topic
 * @param {KafkaRecord} r
 */
export function recordLine(topic, r) {
  const mark = { aborted: badge("aborted", "bad"), pending: badge("pending", "warn") }[r.fate];
  const summary = h(
    "summary",
    { class: "record-line" },
    h("span", { class: "partition" }, r.partition),
    h("span", { class: "offset" }, r.offset),
    h("span", { class: "time" }, moment(r.timestamp)),
    h("span", { class: "key" }, !isMarker(r) && preview(r.key)),
    h("span", { class: "value" }, mark, isMarker(r) ? h("i", { class: "muted" }, r.fate) : preview(r.value)),
  );
  const line = h("details", { class: r.fate === "aborted" ? "record aborted" : "record" }, summary);
  async function open() {
    const body = line.appendChild(details(topic, r));
    if (r.headers.length === r.headerCount && ![r, ...r.headers].some(({ key, value }) => isCut(key) || isCut(value))) return;
    try {
      body.replaceWith(details(topic, await get("console/record", { topic, partition: String(r.partition), offset: r.offset })));
    } catch (error) {
      body.prepend(notes([messageOf(error)]));
    }
  }
  line.addEventListener("toggle", open, { once: true });
  return line;
}
