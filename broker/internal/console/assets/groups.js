import { chart, sparkline } from "./chart.js";
import { diagnoses, flag } from "./diagnoses.js";
import { h } from "./dom.js";
import { count, moment, ranges, sentence, short, unknown } from "./format.js";
import { badge, card, empty, facts, filter, heading, link, live, muted, notes, pager, table } from "./parts.js";
import { linkTo } from "./route.js";
import { status } from "./status.js";

/** @import { Page, Tone } from "./parts.js" */
/** @import { Route } from "./route.js" */
/** @typedef {{id: string, type: string, state: string, coordinator: number, members: number | null, lag: string | null, topics: string[], history: number[][]}} Group */
/** @typedef {{id: string, instanceId: string | null, clientId: string, host: string, assignment: {topic: string, partitions: number[]}[]}} Member */
/** @typedef {{topic: string, partition: number, offset: string | null, end: string | null, lag: string | null, clients: string[]}} Lag */
/** @typedef {{time: number, epoch: number, cause: string, clientId: string, memberId: string, reason: string}} Rebalance */
/** @typedef {{group: Group, assignor: string, members: Member[], partitions: Page<Lag>, rebalances: Rebalance[] | null, notes: string[]}} Details */

/** @param {Group} g */
function stateBadge({ state }) {
  /** @type {Record<string, Tone>} */
  const tones = { Stable: "good", Empty: "plain", Dead: "plain" };
  return badge(state.replace(/\B[A-Z]/g, " $&").toLowerCase(), tones[state] ?? "warn");
}

/** @param {string[]} topics */
function topicLinks(topics) {
  return h("span", {}, topics.slice(0, 3).map((topic, i) => [i > 0 && ", ", link("topics", topic)]), topics.length > 3 && muted(` and ${topics.length - 3} more`));
}

/** @param {Group[]} groups */
function groupTable(groups) {
  return table("Groups", groups, [
    ["Group", (g) => [link("groups", g.id), flag((d) => d.group === g.id)]],
    ["State", stateBadge],
    ["Type", (g) => g.type, "wide-only"],
    ["Topics", (g) => topicLinks(g.topics), "wide-only"],
    ["Members", (g) => count(g.members), "number wide-only"],
    ["Lag", (g) => count(g.lag), "number"],
    ["Trend", (g) => sparkline(g.history), "trend wide-only"],
  ]);
}

/** @param {Route} route */
export function groupsPage(route) {
  const nothing = () => (route.parameters.has("q") ? empty("No group matches") : empty("No groups yet", "One appears when a consumer with a group.id joins."));
  const { element, refresh } = live(route, "console/groups", {}, (/** @type {{groups: Page<Group>, notes: string[]}} */ data, refresh) => [
    notes(data.notes),
    h("div", { class: "card" }, data.groups.total > 0 ? groupTable(data.groups.rows) : nothing(), pager(route, data.groups, refresh)),
  ]);
  return [heading("Groups", { beside: filter(route, "Filter groups", refresh) }), element];
}

/** @param {Details} details */
function members({ members, group }) {
  if (members.length === 0) return group.members === null ? empty("The members cannot be shown") : empty("No members", "No consumer is in this group now.");
  const assignment = (/** @type {Member} */ m) => m.assignment.map((a) => h("div", {}, link("topics", a.topic), " ", ranges(a.partitions)));
  return [
    table("Members", members, [
      ["Client", (m) => h("a", { class: "name", href: `#/clients?${new URLSearchParams({ q: m.clientId })}` }, m.clientId || h("i", {}, "unnamed"))],
      ["Assignment", (m) => (m.assignment.length > 0 ? assignment(m) : muted("none"))],
      ["Host", (m) => h("code", {}, m.host.replace(/^\//, "")), "wide-only"],
      ["Member id", (m) => [h("code", { class: "muted" }, m.id), m.instanceId !== null && h("div", {}, "Instance ", h("code", {}, m.instanceId))], "wide-only"],
    ]),
    members.length < (group.members ?? 0) && h("footer", {}, muted(`The first ${members.length} of ${count(group.members)}.`)),
  ];
}

/** @param {Details} details */
function offsets({ partitions, group }) {
  if (partitions.total === 0) return empty("No offsets", "The group has committed none, and has no partitions assigned.");
  const browse = (/** @type {Lag} */ p) =>
    p.offset === null ? muted("none") : h("a", { href: linkTo("topics", p.topic, { partition: String(p.partition), from: "offset", at: p.offset }), title: "Browse from this offset" }, p.offset);
  return table("Offsets", partitions.rows, [
    ["Topic", (p) => link("topics", p.topic)],
    ["Partition", (p) => p.partition, "number"],
    [group.type === "share" ? "Start offset" : "Committed", browse, "number"],
    ["End offset", (p) => p.end ?? unknown, "number wide-only"],
    ["Lag", (p) => count(p.lag), "number"],
    ["Assigned to", (p) => p.clients.slice(0, 3).join(", ") + (p.clients.length > 3 ? ", …" : "") || muted("nobody"), "wide-only"],
  ]);
}

/** @param {Details} details */
function rebalances({ rebalances, group }) {
  if (!rebalances) return empty("Kept by another process", `Open the console of broker ${group.coordinator}, which coordinates this group.`);
  if (rebalances.length === 0) return empty("None seen", `There has been none since broker ${group.coordinator} became the coordinator.`);
  return table("Rebalances", rebalances, [
    ["Time", (r) => moment(r.time), "tight"],
    [group.type === "classic" ? "Generation" : "Epoch", (r) => r.epoch, "number tight wide-only"],
    ["Cause", (r) => [sentence(r.cause), r.reason && h("div", { class: "muted" }, "The client said: ", r.reason)]],
    ["Client", (r) => h("span", { class: "name", title: r.memberId }, r.clientId)],
  ]);
}

/**
 * @param {Route} route
 * @param {string} id
 */
export function groupPage(route, id) {
  const { element } = live(route, "console/group", { id }, (/** @type {Details} */ details, refresh) => {
    const { group, partitions } = details;
    const now = Math.max(status.time, group.history.at(-1)?.[0] ?? 0);
    return [
      notes(details.notes),
      facts([
        ["Members", count(group.members), stateBadge(group)],
        ["Lag", count(group.lag)],
        ["Type", sentence(group.type), details.assignor && `${details.assignor} assignor`],
        ["Coordinator", `Broker ${group.coordinator}`],
      ]),
      card("Lag over time", muted("Since the group was first looked at"), chart([{ label: "Records behind", points: group.history }], now, short)),
      card("Members", null, members(details)),
      card("Rebalances", null, h("div", { class: "bounded" }, rebalances(details))),
      card("Offsets", partitions.total > partitions.size && muted("The greatest lag first"), offsets(details), pager(route, partitions, refresh)),
    ];
  });
  return [heading(id, { above: ["groups", "Groups"] }), diagnoses(route.signal, (d) => d.group !== "" && d.group === id), element];
}
