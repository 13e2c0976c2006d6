import { get, messageOf, repeat } from "./api.js";
import { h, patch } from "./dom.js";
import { plural } from "./format.js";
import { button, empty, field, form, loading, muted, notes, select } from "./parts.js";
import { recordLine } from "./record.js";
import { remember } from "./route.js";

/** @import { Route } from "./route.js" */
/** @typedef {{records: import("./record.js").KafkaRecord[], next: string, tail: string, log: string, stale: boolean, cut: boolean, examined: number, notes: string[]}} Answer */

const maxLiveLines = 300;

/**
 * The server's parameters for those of the page.
 * @param {URLSearchParams} parameters
 * @returns {Record<string, string>}
 */
function queryOf(parameters) {
  const at = parameters.get("at") ?? "";
  const from = parameters.get("from") ?? "";
  return {
    partition: parameters.get("partition") ?? "",
    q: parameters.get("q") ?? "",
    offset: { oldest: "0", offset: at || "0" }[from] ?? "",
    time: from === "time" ? String(new Date(at).getTime() || 0) : "",
  };
}

/**
 * @param {Route} route
 * @param {() => void} reload
 */
function searchForm(route, reload) {
  const given = (/** @type {string} */ name) => route.parameters.get(name) ?? "";
  const partition = h("input", { type: "number", min: 0, placeholder: "All", value: given("partition") });
  const from = select([["", "Newest"], ["oldest", "Oldest"], ["offset", "An offset"], ["time", "A time"]]);
  const offset = h("input", { inputmode: "numeric", pattern: "\\d*", placeholder: "0", value: given("from") === "offset" && given("at") });
  const time = h("input", { type: "datetime-local", step: 1, value: given("from") === "time" && given("at") });
  const text = h("input", { type: "search", placeholder: "Key, value or header", "aria-keyshortcuts": "/", value: given("q") });
  const [offsetField, timeField] = [field("Offset", offset, "short"), field("Time", time)];
  const tail = button("Live", () => apply(!route.parameters.has("live")), { class: "live" });

  function draw() {
    [offsetField.hidden, timeField.hidden] = [from.value !== "offset", from.value !== "time"];
    tail.ariaPressed = String(route.parameters.has("live"));
  }
  function apply(isLive = route.parameters.has("live") && from.value === "") {
    if (isLive) from.value = "";
    const at = { offset: offset.value, time: time.value }[from.value] ?? "";
    remember(route, { partition: partition.value, from: from.value, at, q: text.value, live: isLive ? "1" : "" });
    draw();
    reload();
  }
  from.value = given("from");
  from.onchange = partition.onchange = time.onchange = () => apply();
  draw();
  const fields = [field("Partition", partition, "short"), field("Start from", from), offsetField, timeField, field("Search", text, "grows")];
  return form(apply, { class: "fields", role: "search" }, fields, h("button", {}, "Show"), tail);
}

/** A Listing is the records of one query, which grow downward by pages and upward while it is live. */
class Listing {
  lines = h("div");
  remarks = h("div");
  end = h("div", {}, loading());
  examined = 0;
  next = "";
  log = "";
  busy = false;
  /** @type {string | undefined} */
  tail;
  /** @type {string[] | undefined} What the first page left out, later ones do too. */
  firstNotes;

  /**
   * @param {string} topic
   * @param {Record<string, string>} query
   * @param {boolean} isLive
   * @param {AbortSignal} signal
   * @param {() => void} reload replaces this listing, once its records are no longer the topic's
   */
  constructor(topic, query, isLive, signal, reload) {
    this.topic = topic;
    this.query = query;
    this.signal = signal;
    this.reload = reload;
    if (isLive) repeat(signal, 1000, () => (this.tail === undefined ? this.more() : this.follow(this.tail)));
    else this.more();
  }

  /**
   * @param {Record<string, string>} position
   * @returns {Promise<Answer | null>}
   */
  async ask(position) {
    try {
      /** @type {Answer} */
      const answer = await get("console/records", { topic: this.topic, ...this.query, ...position }, this.signal);
      this.firstNotes ??= answer.notes;
      patch(this.remarks, notes([...new Set([...this.firstNotes, ...answer.notes])]));
      return answer;
    } catch (error) {
      patch(this.remarks, notes([messageOf(error)]));
      return null;
    }
  }

  /** @returns {Promise<void>} */
  async more() {
    if (this.busy) return;
    this.busy = true;
    const answer = await this.ask({ cursor: this.next });
    this.busy = false;
    if (!answer) return patch(this.end, h("footer", {}, button("Try again", () => this.more())));
    const lines = answer.records.map((r) => recordLine(this.topic, r));
    this.lines.append(...lines);
    if (this.end.contains(document.activeElement)) lines[0]?.querySelector("summary")?.focus();
    this.tail ??= answer.tail;
    this.log ||= answer.log;
    this.next = answer.next;
    this.examined += answer.examined;
    this.drawEnd(answer.cut);
  }

  /** @param {string} tail */
  async follow(tail) {
    const answer = await this.ask({ tail, log: this.log });
    if (!answer) return;
    if (answer.stale) return this.reload();
    this.tail = answer.tail;
    if (answer.next) this.lines.prepend(h("p", { class: "gap" }, "Some records are skipped here: they came faster than they can be shown."));
    this.lines.prepend(...answer.records.map((r) => recordLine(this.topic, r)));
    const surplus = [...this.lines.children].slice(maxLiveLines).filter((line) => !line.matches("[open], :focus-within"));
    surplus.forEach((line) => line.remove());
    if (surplus.length > 0) patch(this.end, h("footer", {}, muted(`While live, only the newest ${maxLiveLines} records are kept.`)));
    else if (answer.records.length > 0) this.drawEnd(false);
  }

  /** @param {boolean} isCut */
  drawEnd(isCut) {
    const shown = this.lines.querySelectorAll(".record").length;
    if (shown === 0 && !this.next) {
      const advice = this.query.q ? `The search read ${plural(this.examined, "record")}.` : "Send one, or press Live to wait for some.";
      return patch(this.end, empty(this.query.q ? "No record matches" : "No records here", advice));
    }
    const summary = isCut
      ? h("span", { class: "cut" }, `Cut: this stopped after ${plural(this.examined, "record")}, and there are more to read.`)
      : muted(plural(shown, this.query.q ? "matching record" : "record") + (this.next ? "" : ", and no more"));
    patch(this.end, h("footer", {}, summary, this.next && button(isCut ? "Read on" : "Show more", () => this.more())));
  }
}

/**
 * @param {Route} route
 * @param {string} topic
 */
export function recordBrowser(route, topic) {
  const results = h("div");
  let current = new AbortController();
  function reload() {
    current.abort();
    current = new AbortController();
    const listing = new Listing(topic, queryOf(route.parameters), route.parameters.has("live"), AbortSignal.any([route.signal, current.signal]), reload);
    const titles = ["Partition", "Offset", "Time", "Key", "Value"].map((title) => h("span", { class: title.toLowerCase() }, title));
    results.replaceChildren(listing.remarks, h("div", { class: "record-line titles", "aria-hidden": "true" }, titles), listing.lines, listing.end);
  }
  reload();
  return { element: h("div", { class: "card records" }, searchForm(route, reload), results), reload };
}
