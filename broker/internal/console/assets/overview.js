import { chart } from "./chart.js";
import { brokerButtons } from "./controls.js";
import { diagnoses } from "./diagnoses.js";
import { h, patch } from "./dom.js";
import { bytes, count, plural, short } from "./format.js";
import { brokerChip, censusBadges, partitionMap } from "./partitions.js";
import { badge, card, empty, facts, filter, heading, live, muted, ownPart, table } from "./parts.js";
import { status, traffic, withStatus } from "./status.js";

/** @typedef {{id: number, address: string, rack: string, live: boolean, leaders: number, replicas: number, outOfSync: number}} Broker */
/**
 * @typedef {object} Overview
 * @property {string} clusterId
 * @property {number} controller
 * @property {Broker[]} brokers
 * @property {number} topics
 * @property {number[]} census
 * @property {import("./partitions.js").MapRow[]} map
 * @property {number} matching
 */

/**
 * The controller takes a moment to miss a broker, but this process knows its own.
 * @param {Broker} b
 */
const isUp = (b) => b.live && (status.local.includes(b.id) || status.elsewhere.includes(b.id));

/** @param {Overview} o */
function summary(o) {
  const up = o.brokers.filter(isUp).length;
  return facts([
    ["Brokers", `${up} of ${o.brokers.length}`, up < o.brokers.length ? badge(`${o.brokers.length - up} down`, "bad") : badge("all up", "good")],
    ["Controller", o.controller < 0 ? "None" : `Node ${o.controller}`, o.controller < 0 && badge("no quorum", "bad")],
    ["Topics", count(o.topics)],
    ["Partitions", count(o.census.reduce((a, b) => a + b)), o.topics > 0 && censusBadges(o.census)],
  ]);
}

function throughput() {
  if (!status.traffic) return card("Throughput", null, empty("Not allowed", "Throughput needs an ACL that allows DESCRIBE on the cluster."));
  const series = (/** @type {number} */ first) =>
    ["Produced", "Consumed"].map((label, i) => ({ label, points: traffic.map(({ time, rates }) => [time, rates[first + i]]) }));
  return [card("Records per second", ownPart(), chart(series(2), status.time, short)), card("Bytes per second", ownPart(), chart(series(0), status.time, bytes))];
}

/**
 * @param {Overview} o
 * @param {() => void} refresh
 */
function brokers(o, refresh) {
  const state = (/** @type {Broker} */ b) => h("span", { class: "badges" }, isUp(b) ? badge("up", "good") : badge("down", "bad"), b.id === o.controller && badge("controller"));
  return table("Brokers", o.brokers, [
    ["Broker", (b) => brokerChip(b.id), "tight"],
    ["State", state],
    ["Address", (b) => [h("code", {}, b.address), b.rack && muted(` in ${b.rack}`)], "wide-only"],
    ["Leads", (b) => count(b.leaders), "number"],
    ["Replicas", (b) => count(b.replicas), "number wide-only"],
    ["Out of sync", (b) => (b.outOfSync > 0 ? badge(count(b.outOfSync), "warn") : muted("0")), "number wide-only"],
    status.controls && ["Test controls", (b) => brokerButtons(b.id, isUp(b) ? ["stop", "crash"] : ["start"], refresh), "number"],
  ]);
}

/**
 * @param {Overview} o
 * @param {boolean} isFiltered
 */
function map(o, isFiltered) {
  if (o.matching === 0) return isFiltered ? empty("No topic matches") : empty("No topics yet", "Produce to one, or start Ottla with --topic orders:6.");
  const cut = o.matching > o.map.length && muted(`${o.map.length} of ${plural(o.matching, "topic")}, those in trouble first. Filter to see others.`);
  return [partitionMap(o.map), h("footer", {}, muted("A cell shows the partition’s leader, and a dot for each replica: filled if it is in the ISR."), cut)];
}

/** @param {import("./route.js").Route} route */
export function overviewPage(route) {
  const [cluster, charts, brokerList, partitions] = [h("span", { class: "muted" }), h("div", { class: "pair" }), h("div"), h("div")];
  const details = h("div", { class: "stack", hidden: true });
  const { element, refresh } = live(route, "console/overview", {}, (/** @type {Overview} */ o) => {
    details.hidden = false;
    patch(cluster, "Cluster ", h("code", {}, o.clusterId));
    patch(brokerList, brokers(o, refresh));
    patch(partitions, map(o, route.parameters.has("q")));
    return summary(o);
  });
  withStatus(route.signal, () => patch(charts, throughput()));
  details.append(charts, card("Brokers", null, brokerList), card("Partitions", filter(route, "Filter topics", refresh), partitions));
  return [heading("Overview", { beside: cluster }), diagnoses(route.signal, () => true), element, details];
}
