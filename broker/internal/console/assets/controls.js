// The test controls, by the same API that programs use.
import { messageOf, post } from "./api.js";
import { h, patch } from "./dom.js";
import { count } from "./format.js";
import { brokerChip } from "./partitions.js";
import { badge, button, card, empty, field, form, heading, live, muted, select, table, toast } from "./parts.js";
import { status } from "./status.js";

/** @typedef {{id: number, address: string, status: string, controller: boolean, error?: string}} Broker */
/** @typedef {{broker: number, peer?: number, cut?: boolean, delayMs?: number}} Link */
/** @typedef {{id: number, api: string, broker?: number, clientId?: string, topic?: string, group?: string, count: number, action: string, error?: string, delayMs?: number, fired: number}} Rule */
/** @typedef {{brokers: Broker[], links: Link[], rules: Rule[]}} State */
/** @typedef {() => void} Refresh */

/** @type {Record<string, [string, string]>} */
const brokerActions = {
  start: ["Start", "is starting"],
  stop: ["Stop", "has stopped"],
  restart: ["Restart", "has restarted"],
  crash: ["Crash", "has crashed"],
  "cut-power": ["Cut power", "has lost power"],
};

/**
 * @param {Promise<unknown>} request
 * @param {string} done
 * @param {Refresh} refresh
 */
async function report(request, done, refresh) {
  try {
    await request;
    toast(done);
  } catch (error) {
    toast(messageOf(error), "bad");
  }
  refresh();
}

/**
 * @param {number} id
 * @param {string[]} actions
 * @param {Refresh} refresh
 */
export function brokerButtons(id, actions, refresh) {
  const buttons = actions.map((action) => {
    const [label, done] = brokerActions[action];
    return button(label, () => report(post(`api/brokers/${id}/${action}`), `Broker ${id} ${done}.`, refresh), { class: "small", "aria-label": `${label} broker ${id}` });
  });
  return h("div", { class: "tools" }, buttons);
}

/**
 * @param {Broker[]} brokers
 * @param {Refresh} refresh
 */
function brokerTable(brokers, refresh) {
  const state = (/** @type {Broker} */ b) => badge(b.status.replace("-", " "), b.status === "running" ? "good" : b.status === "starting" ? "warn" : "bad");
  return table("Brokers", brokers, [
    ["Broker", (b) => brokerChip(b.id), "tight"],
    ["State", (b) => h("span", { class: "badges" }, state(b), b.controller && badge("controller"), b.error)],
    ["Address", (b) => h("code", {}, b.address), "wide-only"],
    ["Actions", (b) => brokerButtons(b.id, b.status === "running" ? ["stop", "restart", "crash", "cut-power"] : ["start"], refresh), "number"],
  ]);
}

/**
 * @param {Link[]} links
 * @param {Refresh} refresh
 */
function linkTable(links, refresh) {
  const mend = (/** @type {Link} */ { broker, peer }) => report(post("api/links/mend", { broker, peer }), "The link is mended.", refresh);
  return table("Links", links, [
    ["Between", (l) => `Broker ${l.broker} and ${l.peer === undefined ? "its clients" : `broker ${l.peer}`}`],
    ["Fault", (l) => (l.cut ? badge("cut", "bad") : badge(`${count(l.delayMs ?? 0)} ms delay`, "warn"))],
    ["Actions", (l) => button("Mend", () => mend(l), { class: "small" }), "number"],
  ]);
}

/**
 * @param {Rule[]} rules
 * @param {Refresh} refresh
 */
function ruleTable(rules, refresh) {
  const scope = (/** @type {Rule} */ r) =>
    Object.entries({ broker: r.broker, topic: r.topic, group: r.group, client: r.clientId }).flatMap(([name, value]) => (value === undefined ? [] : `${name} ${value}`));
  const remove = (/** @type {Rule} */ r) => report(post(`api/rules/${r.id}`, undefined, "DELETE"), "The rule is removed.", refresh);
  return table("Rules", rules, [
    ["Request", (r) => [r.api, " ", muted(scope(r).join(", "))]],
    ["Fault", (r) => badge(r.error ?? (r.delayMs ? `${count(r.delayMs)} ms delay` : "reply dropped"), r.fired === r.count ? "plain" : "warn")],
    ["Fired", (r) => count(r.fired) + (r.count < 0 ? "" : ` of ${count(r.count)}`), "number wide-only"],
    ["Actions", (r) => button("Remove", () => remove(r), { class: "small" }), "number"],
  ]);
}

/** @param {HTMLInputElement | HTMLSelectElement} control */
const numberIn = (control) => (control.value === "" ? undefined : Number(control.value));

/**
 * @param {[string, string][]} brokers
 * @param {Refresh} refresh
 */
function linkForm(brokers, refresh) {
  const [broker, peer] = [select(brokers), select([["", "Its clients"], ...brokers])];
  const delay = h("input", { type: "number", min: 1, value: 200, required: true });
  const ends = () => ({ broker: numberIn(broker), peer: numberIn(peer) });
  return form(
    () => report(post("api/links/delay", { ...ends(), delayMs: numberIn(delay) }), "The link is delayed.", refresh),
    { class: "fields" },
    [field("Between", broker), field("And", peer), field("Delay in ms", delay, "short"), h("button", {}, "Delay")],
    button("Cut", () => report(post("api/links/cut", ends()), "The link is cut.", refresh)),
  );
}

/** @param {Refresh} refresh */
function ruleForm(refresh) {
  const api = h("input", { value: "Produce", required: true, size: 14 });
  const [topic, group, client] = [0, 1, 2].map(() => h("input", { placeholder: "Any" }));
  const times = h("input", { type: "number", min: 1, value: 1, placeholder: "Always" });
  const action = select([["error", "Answer an error"], ["delay", "Delay"], ["drop-reply", "Drop the reply"]]);
  const error = h("input", { value: "NOT_ENOUGH_REPLICAS" });
  const delay = h("input", { type: "number", min: 1, value: 1000 });
  const [errorField, delayField] = [field("Error", error, "long"), field("Delay in ms", delay, "short")];
  const draw = () => ([errorField.hidden, delayField.hidden] = [action.value !== "error", action.value !== "delay"]);
  (action.onchange = draw)();
  const rule = () => ({
    ...{ api: api.value, topic: topic.value, group: group.value, clientId: client.value, count: numberIn(times) ?? -1, action: action.value },
    ...{ error: { error: error.value }, delay: { delayMs: numberIn(delay) } }[action.value],
  });
  return form(
    () => report(post("api/rules", rule()), "The rule is in force.", refresh),
    { class: "fields" },
    [field("Request", api), field("Topic", topic, "shares"), field("Group", group, "shares"), field("Client id", client, "shares"), field("Times", times, "short")],
    [field("Fault", action), errorField, delayField, h("button", {}, "Add rule")],
  );
}

/**
 * @param {[string, string][]} brokers
 * @param {Refresh} refresh
 */
function leaderForm(brokers, refresh) {
  const [topic, partition] = [h("input", { required: true }), h("input", { type: "number", min: 0, value: 0, required: true })];
  const to = select([["", "The next in sync"], ...brokers]);
  return form(
    () => report(post("api/leader", { topic: topic.value, partition: numberIn(partition), to: numberIn(to) }), "The leader has moved.", refresh),
    { class: "fields" },
    [field("Topic", topic), field("Partition", partition, "short"), field("To", to), h("button", {}, "Move")],
  );
}

/** @param {import("./route.js").Route} route */
export function controlsPage(route) {
  if (!status.controls) {
    return [heading("Test controls"), h("div", { class: "card" }, empty("Not available", "They need --test-controls and, where there are ACLs, ALTER on the cluster."))];
  }
  const [forms, links, rules] = [h("div", { class: "stack" }), h("div"), h("div")];
  const { element, refresh } = live(route, "api/state", {}, (/** @type {State} */ state, refresh) => {
    if (!forms.hasChildNodes()) {
      const brokers = state.brokers.map((b) => /** @type {[string, string]} */ ([String(b.id), `Broker ${b.id}`]));
      forms.append(
        card("Requests", muted("Fail or delay the next that match"), ruleForm(refresh), rules),
        card("Links", muted("Cut or slow the network"), linkForm(brokers, refresh), links),
        card("Leaders", muted("Move a partition’s leader"), leaderForm(brokers, refresh)),
      );
    }
    patch(links, state.links.length > 0 && linkTable(state.links, refresh));
    patch(rules, state.rules.length > 0 && ruleTable(state.rules, refresh));
    return card("Brokers", null, brokerTable(state.brokers, refresh));
  });
  const reset = () => confirm("Delete every topic, record and group, and end all faults?") && report(post("api/reset"), "The cluster is empty.", refresh);
  return [heading("Test controls", { beside: button("Reset to empty", reset, { class: "danger" }) }), element, forms];
}
