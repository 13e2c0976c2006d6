import { h } from "./dom.js";
import { count, plural } from "./format.js";
import { badge, link, muted } from "./parts.js";
import { linkTo } from "./route.js";

/** @typedef {{partition: number, leader: number, replicas: number[], isr: number[], health: number}} Placement */
/** @typedef {{topic: string, partitions: number, census: number[], step: number, cells: (Placement & {troubled: number})[]}} MapRow */

/** @type {[string, import("./parts.js").Tone][]} */
const healths = [["in sync", "good"], ["under-replicated", "warn"], ["below min ISR", "bad"], ["offline", "bad"]];
const partitionsPerPage = 50;

/** @param {number} health */
export function healthBadge(health) {
  return badge(...healths[health]);
}

/** @param {number[]} census how many partitions there are of each health */
export function censusBadges(census) {
  const troubles = healths.map(([name, tone], health) => health > 0 && census[health] > 0 && badge(`${count(census[health])} ${name}`, tone));
  return h("span", { class: "badges" }, troubles.some(Boolean) ? troubles.reverse() : healthBadge(0));
}

/** @param {number} id */
const colourOf = (id) => `broker-${id % 6}`;

/**
 * @param {number} id
 * @param {boolean} [isOut] of the ISR, or down
 */
export function brokerChip(id, isOut = false) {
  return h("span", { class: `chip ${isOut ? "out" : colourOf(id)}`, title: isOut && "Not in sync" }, id);
}

/** @param {Placement} p */
function describe(p) {
  return `Partition ${p.partition} is ${healths[p.health][0]}. Leader: ${p.leader < 0 ? "none" : p.leader}. ISR: ${p.isr.join(", ") || "none"}, of ${p.replicas.join(", ")}.`;
}

/**
 * @param {MapRow} row
 * @param {MapRow["cells"][0]} p
 * @param {number} place
 */
function cell(row, p, place) {
  const href = linkTo("topics", row.topic, { tab: "partitions", page: String(Math.floor(p.partition / partitionsPerPage)) });
  const tone = healths[p.health][1];
  if (row.step > 1) {
    const span = `Partitions ${place * row.step} to ${Math.min((place + 1) * row.step, row.partitions) - 1}`;
    const title = p.troubled > 0 ? `${span}: ${p.troubled} in trouble. ${describe(p)}` : `${span} are in sync.`;
    return h("a", { class: `cell many ${tone}`, href, title, tabindex: -1 });
  }
  const pips = h("span", { class: "pips" }, p.replicas.slice(0, 5).map((id) => h("i", { class: p.isr.includes(id) ? "" : "out" })));
  return h("a", { class: `cell ${p.leader < 0 ? "" : colourOf(p.leader)} ${tone}`, href, title: describe(p), tabindex: -1 }, p.leader < 0 ? "×" : p.leader, pips);
}

/**
 * The cells are for the eye and the mouse. The topic's link leads to the same facts in a table.
 * @param {MapRow[]} rows
 */
export function partitionMap(rows) {
  const line = (/** @type {MapRow} */ row) =>
    h(
      "li",
      {},
      h("div", {}, link("topics", row.topic), muted(plural(row.partitions, "partition") + (row.step > 1 ? `, ${row.step} to a cell` : ""))),
      h("div", { class: "cells", "aria-hidden": "true" }, row.cells.map((p, place) => cell(row, p, place))),
      censusBadges(row.census),
    );
  return h("ul", { class: "map" }, rows.map(line));
}
