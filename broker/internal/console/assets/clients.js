import { diagnoses, flag } from "./diagnoses.js";
import { h, patch } from "./dom.js";
import { ago, count, moment, sentence } from "./format.js";
import { brokerChip } from "./partitions.js";
import { badge, card, empty, facts, filter, heading, link, live, muted, ownPart, pager, table, toggle } from "./parts.js";
import { status } from "./status.js";

/** @import { Page } from "./parts.js" */
/** @import { Route } from "./route.js" */
/**
 * @typedef {object} Client
 * @property {string} key
 * @property {string} id
 * @property {string} host
 * @property {string} listener
 * @property {string} principal
 * @property {string} library
 * @property {string} version
 * @property {boolean} isNode
 * @property {number[]} brokers
 * @property {number} connections
 * @property {number} requests
 * @property {number} errors
 * @property {number} lastSeen
 * @property {string} lastError
 */
/** @typedef {{time: number, broker: number, api: string, version: number, kind: string, subject: string, count: number, tookMs: number, outcome: string, failed: boolean}} Happening */

/**
 * @param {import("./status.js").Diagnosis} d
 * @param {Client} c
 */
const concerns = (d, c) => d.clientId === c.id && (d.host === c.host || (d.host === "" && c.id !== ""));

/** @param {Client[]} clients */
function clientTable(clients) {
  return table("Clients", clients, [
    ["Client id", (c) => [link("clients", c.key, c.id), flag((d) => concerns(d, c)), " ", c.isNode && badge("broker")]],
    ["Library", (c) => (c.library ? [h("span", { class: "name" }, c.library), " ", muted(c.version)] : muted("not given"))],
    ["Host", (c) => h("code", {}, c.host), "wide-only"],
    clients.some((c) => c.principal && c.principal !== "User:ANONYMOUS") && ["User", (c) => c.principal.replace(/^User:/, ""), "wide-only"],
    ["Connections", (c) => c.connections || muted("gone"), "number wide-only"],
    ["Requests", (c) => count(c.requests), "number wide-only"],
    ["Errors", (c) => (c.errors > 0 ? h("span", { title: `Last: ${c.lastError}` }, badge(count(c.errors), "warn")) : muted("0")), "number"],
    ["Last seen", (c) => muted(ago(status.time - c.lastSeen)), "number wide-only"],
  ]);
}

/** @param {Route} route */
export function clientsPage(route) {
  const nothing = () => (route.parameters.has("q") ? empty("No client matches") : empty("No clients yet", "Those that are connected, or lately were, appear here."));
  const { element, refresh } = live(route, "console/clients", {}, (/** @type {{clients: Page<Client>}} */ { clients }, refresh) => [
    ownPart(),
    h("div", { class: "card" }, clients.total > 0 ? clientTable(clients.rows) : nothing(), pager(route, clients, refresh)),
  ]);
  return [heading("Clients", { beside: [toggle(route, "nodes", "Include brokers", refresh), filter(route, "Filter clients", refresh)] }), element];
}

/** @param {Happening} e */
function subject({ kind, subject }) {
  return kind === "topic" || kind === "group" ? link(`${kind}s`, subject) : subject;
}

/** @param {Happening} e */
function outcome(e) {
  if (!e.api) return h("span", { class: e.failed ? "problem" : "muted" }, sentence(e.outcome));
  return e.failed ? badge(e.outcome, "bad") : muted("ok");
}

/** @param {Happening[]} events */
function timeline(events) {
  return table("Timeline", events, [
    ["Time", (e) => moment(e.time), "tight"],
    ["Broker", (e) => brokerChip(e.broker), "tight wide-only"],
    ["Request", (e) => (e.api ? [e.api, muted(` v${e.version}`), e.count > 1 && muted(` × ${count(e.count)}`)] : muted(e.count > 1 ? `${count(e.count)} connections closed` : "Connection closed"))],
    ["About", subject, "wide-only"],
    ["Outcome", outcome],
    ["Took", (e) => e.api && `${e.tookMs < 10 ? e.tookMs.toFixed(2) : count(Math.round(e.tookMs))} ms`, "number wide-only"],
  ]);
}

/**
 * @param {Route} route
 * @param {string} key
 */
export function clientPage(route, key) {
  const [title, events] = [h("span", {}, "Client"), h("div")];
  /** @type {Client | undefined} */
  let client;
  const { element, refresh } = live(route, "console/client", { key }, (/** @type {{client: Client, events: Happening[]}} */ data) => {
    const c = (client = data.client);
    section.hidden = false;
    patch(title, c.id || "Unnamed client");
    patch(events, data.events.length > 0 ? timeline(data.events) : empty(route.parameters.has("errors") ? "No recent errors" : "No recent requests"));
    return [
      ownPart(),
      facts([
        ["Library", c.library || "Not given", c.version],
        ["Host", c.host, `${c.principal || "Not logged in"} on ${c.listener}`],
        ["Connections", c.connections, `last seen ${ago(status.time - c.lastSeen)}`],
        ["Requests", count(c.requests), c.errors > 0 && badge(`${count(c.errors)} failed`, "warn")],
      ]),
    ];
  });
  const section = card("Recent requests", toggle(route, "errors", "Only errors", refresh), events);
  section.hidden = true;
  return [heading(title, { above: ["clients", "Clients"] }), diagnoses(route.signal, (d) => client !== undefined && concerns(d, client)), element, section];
}
