import { diagnoses, flag } from "./diagnoses.js";
import { h, patch } from "./dom.js";
import { bytes, count, unknown } from "./format.js";
import { brokerChip, censusBadges, healthBadge } from "./partitions.js";
import { badge, button, empty, facts, filter, heading, link, live, muted, notes, pager, table } from "./parts.js";
import { recordBrowser } from "./records.js";
import { remember } from "./route.js";
import { sendDialog } from "./send.js";

/** @import { Page } from "./parts.js" */
/** @import { Route } from "./route.js" */
/** @typedef {{name: string, internal: boolean, partitions: number, replicas: number, census: number[], offsets: string | null, bytes: number | null}} Topic */
/** @typedef {import("./partitions.js").Placement & {start: string | null, end: string | null, bytes: number | null}} Partition */
/** @typedef {{name: string, value: string | null, own: boolean, doc: string | null}} Config */
/** @typedef {{topic: Topic, partitions: Page<Partition>, configs: Config[] | null, mayWrite: boolean, notes: string[]}} Details */

/** @param {Topic[]} topics */
function topicTable(topics) {
  return table("Topics", topics, [
    ["Topic", (t) => [link("topics", t.name), flag((d) => d.topic === t.name), " ", t.internal && badge("internal")]],
    ["Health", (t) => censusBadges(t.census)],
    ["Partitions", (t) => count(t.partitions), "number wide-only"],
    ["Replicas", (t) => t.replicas, "number wide-only"],
    ["Offsets", (t) => count(t.offsets), "number wide-only"],
    ["Size", (t) => bytes(t.bytes), "number"],
  ]);
}

/** @param {Route} route */
export function topicsPage(route) {
  const nothing = () => (route.parameters.has("q") ? empty("No topic matches") : empty("No topics yet", "Produce to one, or start Ottla with --topic orders:6."));
  const { element, refresh } = live(route, "console/topics", {}, (/** @type {{topics: Page<Topic>, notes: string[]}} */ data, refresh) => [
    notes(data.notes),
    h("div", { class: "card" }, data.topics.total > 0 ? topicTable(data.topics.rows) : nothing(), pager(route, data.topics, refresh)),
  ]);
  return [heading("Topics", { beside: filter(route, "Filter topics", refresh) }), element];
}

/** @param {Partition[]} partitions */
function partitionTable(partitions) {
  return table("Partitions", partitions, [
    ["Partition", (p) => p.partition, "tight"],
    ["Leader", (p) => (p.leader < 0 ? muted("none") : brokerChip(p.leader))],
    ["Replicas", (p) => h("span", { class: "chips" }, p.replicas.map((id) => brokerChip(id, !p.isr.includes(id))))],
    ["Health", (p) => healthBadge(p.health)],
    ["Start offset", (p) => p.start ?? unknown, "number wide-only"],
    ["End offset", (p) => p.end ?? unknown, "number"],
    ["Size", (p) => bytes(p.bytes), "number wide-only"],
  ]);
}

/** @param {Config[] | null} configs */
function configTable(configs) {
  if (!configs) return empty("Not allowed", "Configs need an ACL that allows DESCRIBE_CONFIGS on this topic.");
  const ownFirst = configs.toSorted((a, b) => Number(b.own) - Number(a.own) || a.name.localeCompare(b.name));
  return table("Configs", ownFirst, [
    ["Name", (c) => h("code", { class: "unbroken setting" }, c.name)],
    ["Value", (c) => [c.value ? h("code", { class: "unbroken" }, c.value) : muted(c.value === null ? "unset" : "empty"), " ", c.own && badge("set on the topic", "good")]],
    ["Meaning", (c) => muted(c.doc?.replaceAll("`", "")), "wide-only"],
  ]);
}

/**
 * @param {Route} route
 * @param {string} name
 */
export function topicPage(route, name) {
  const panels = { records: h("div"), partitions: h("div", { class: "card" }), configs: h("div", { class: "card" }) };
  const tabs = h("nav", { class: "tabs", "aria-label": "Parts of the topic" });
  const body = h("div", { class: "stack", hidden: true }, tabs, Object.values(panels));
  /** @type {ReturnType<typeof recordBrowser> | undefined} */
  let browser;

  function showTab() {
    const current = Object.keys(panels).find((tab) => tab === route.parameters.get("tab")) ?? "records";
    const choose = (/** @type {string} */ tab) => (remember(route, { tab: tab === "records" ? "" : tab }), showTab());
    patch(tabs, Object.keys(panels).map((tab) => button(tab, () => choose(tab), { "aria-current": tab === current && "true" })));
    for (const [tab, panel] of Object.entries(panels)) panel.hidden = tab !== current;
    if (current === "records" && !browser) panels.records.append((browser = recordBrowser(route, name)).element);
  }

  const dialog = sendDialog(name, () => (browser?.reload(), refresh()));
  const send = button("Send a record", () => dialog.showModal(), { class: "primary", hidden: true });
  const { element, refresh } = live(route, "console/topic", { name }, (/** @type {Details} */ { topic, ...data }) => {
    if (body.hidden) showTab();
    [body.hidden, send.hidden] = [false, !data.mayWrite];
    patch(panels.partitions, partitionTable(data.partitions.rows), pager(route, data.partitions, refresh));
    patch(panels.configs, configTable(data.configs));
    return [
      notes(data.notes),
      facts([
        ["Partitions", count(topic.partitions), censusBadges(topic.census)],
        ["Replicas", topic.replicas],
        ["Offsets", count(topic.offsets), "from start to end"],
        ["Size", bytes(topic.bytes), topic.replicas > 1 && "on the leaders"],
      ]),
    ];
  });
  return [heading(name, { above: ["topics", "Topics"], beside: send }), diagnoses(route.signal, (d) => d.topic === name), element, body, dialog];
}
