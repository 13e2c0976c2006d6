// The pieces that pages are made of.
import { get, messageOf, Refusal, repeat } from "./api.js";
import { byID, h, patch } from "./dom.js";
import { count } from "./format.js";
import { linkTo, remember } from "./route.js";
import { status } from "./status.js";

/** @import { Attributes, Child } from "./dom.js" */
/** @import { Route } from "./route.js" */
/** @typedef {"good" | "warn" | "bad" | "plain"} Tone */
/**
 * @template Row
 * @typedef {{rows: Row[], total: number, page: number, size: number}} Page
 */

/**
 * @param {Child} title
 * @param {{above?: [string, string], beside?: Child}} [more]
 */
export function heading(title, { above, beside } = {}) {
  const crumb = above && h("a", { class: "crumb", href: `#/${above[0]}` }, above[1]);
  return h("div", { class: "heading" }, h("div", {}, crumb, h("h1", { tabindex: -1 }, title)), h("div", { class: "tools" }, beside));
}

/**
 * @param {string} title
 * @param {Child} beside
 * @param {Child[]} body
 */
export function card(title, beside, ...body) {
  return h("section", { class: "card", "aria-label": title }, h("header", {}, h("h2", {}, title), h("div", { class: "tools" }, beside)), ...body);
}

/**
 * @param {Child} text
 * @param {Tone} [tone]
 */
export function badge(text, tone = "plain") {
  return h("span", { class: `badge ${tone}` }, text);
}

/** @param {Child} text */
export function muted(text) {
  return h("span", { class: "muted" }, text);
}

/**
 * @param {string} section
 * @param {string} name
 * @param {string} [shown]
 */
export function link(section, name, shown = name) {
  return h("a", { class: "name", href: linkTo(section, name) }, shown || h("i", {}, "unnamed"));
}

/** @param {[string, Child, Child?][]} entries a label, a value and a remark */
export function facts(entries) {
  const fact = (/** @type {(typeof entries)[0]} */ [label, value, remark]) => h("div", {}, h("dt", {}, label), h("dd", {}, value, remark && h("small", {}, remark)));
  return h("dl", { class: "facts" }, entries.map(fact));
}

/**
 * @param {string} title
 * @param {Child} [advice]
 */
export function empty(title, advice) {
  return h("div", { class: "empty" }, h("strong", {}, title), advice && h("p", {}, advice));
}

/** @param {string[]} texts */
export function notes(texts) {
  return h("div", { class: "notes" }, texts.map((text) => h("p", {}, text)));
}

/** @param {unknown} error */
export function failure(error) {
  const title = { 403: "Not allowed", 404: "Not found" }[error instanceof Refusal ? error.status : 0];
  return h("div", { class: "card", role: "alert" }, empty(title ?? "This cannot be shown now", messageOf(error)));
}

export function loading() {
  return h("p", { class: "loading" }, "Loading…");
}

/** Says that something is only this process's, if there are others. */
export function ownPart() {
  return status.elsewhere.length > 0 && muted(`Only what node ${status.local.join(", ")} has seen. Other brokers have their own consoles.`);
}

/**
 * @template Row
 * @param {string} label
 * @param {Row[]} rows
 * @param {([string, (row: Row) => Child, string?] | false)[]} columns a title, the cell and its classes
 */
export function table(label, rows, columns) {
  const shown = columns.filter((column) => column !== false);
  const head = h("tr", {}, shown.map(([title, , classes]) => h("th", { scope: "col", class: classes }, title)));
  const body = rows.map((row) => h("tr", {}, shown.map(([, cell, classes]) => h("td", { class: classes }, cell(row)))));
  return h("div", { class: "scrolls" }, h("table", { "aria-label": label }, h("thead", {}, head), h("tbody", {}, body)));
}

/**
 * @param {Child} label
 * @param {() => unknown} act
 * @param {Attributes} [attributes]
 */
export function button(label, act, attributes) {
  return h("button", { type: "button", onclick: act, ...attributes }, label);
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 */
export function field(label, control, classes = "") {
  return h("label", { class: `field ${classes}` }, h("span", {}, label), control);
}

/**
 * @param {[string, string][]} options a value and its label
 * @param {Attributes} [attributes]
 */
export function select(options, attributes) {
  return h("select", attributes, options.map(([value, label]) => h("option", { value }, label)));
}

/**
 * @param {() => unknown} submit
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function form(submit, attributes, ...children) {
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    submit();
  };
  return h("form", { ...attributes, onsubmit }, ...children);
}

/**
 * @param {Route} route
 * @param {Page<unknown>} list
 * @param {() => void} refresh
 */
export function pager(route, { page, size, total }, refresh) {
  /**
   * A disabled button would drop the focus.
   * @param {string} label
   * @param {number} to
   */
  function step(label, to) {
    const exists = to >= 0 && to * size < total;
    return button(label, () => exists && (remember(route, { page: to ? String(to) : "" }), refresh()), { "aria-disabled": String(!exists) });
  }
  const place = `${count(page * size + 1)}–${count(Math.min(total, (page + 1) * size))} of ${count(total)}`;
  return total > size && h("footer", {}, muted(place), h("div", { class: "tools" }, step("Previous", page - 1), step("Next", page + 1)));
}

/**
 * @param {Route} route
 * @param {string} label
 * @param {() => void} refresh
 */
export function filter(route, label, refresh) {
  const input = h("input", { type: "search", "aria-label": label, placeholder: label, "aria-keyshortcuts": "/", value: route.parameters.get("q") });
  input.oninput = () => {
    remember(route, { q: input.value, page: "" });
    refresh();
  };
  return input;
}

/**
 * A checkbox that stands for a parameter.
 * @param {Route} route
 * @param {string} name
 * @param {string} label
 * @param {() => void} refresh
 */
export function toggle(route, name, label, refresh) {
  const input = h("input", { type: "checkbox", checked: route.parameters.has(name) });
  input.onchange = () => {
    remember(route, { [name]: input.checked ? "1" : "", page: "" });
    refresh();
  };
  return h("label", { class: "check" }, input, label);
}

/**
 * An element that follows what the server answers for the route's parameters. While
 * the server cannot answer, it keeps what it last showed, and says so.
 * @template Data
 * @param {Route} route
 * @param {string} path
 * @param {Record<string, string>} fixed further parameters
 * @param {(data: Data, refresh: () => void) => Child} draw
 */
export function live(route, path, fixed, draw) {
  const [warning, body] = [h("div"), h("div", { class: "stack" }, loading())];
  let shown = false;
  const refresh = repeat(route.signal, 2000, async () => {
    try {
      patch(body, draw(await get(path, { ...Object.fromEntries(route.parameters), ...fixed }, route.signal), refresh));
      patch(warning);
      shown = true;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      shown &&= error.status === 0 || error.status >= 500;
      if (shown) patch(warning, h("div", { class: "stale" }, notes([`${error.message} This is what it last showed.`])));
      else patch(body, failure(error));
    }
  });
  return { element: h("div", { class: "stack" }, warning, body), refresh };
}

let toastTimer = 0;

/**
 * @param {string} text
 * @param {Tone} [tone]
 */
export function toast(text, tone = "plain") {
  clearTimeout(toastTimer);
  patch(byID("toast"), h("p", { class: tone }, text));
  toastTimer = setTimeout(() => patch(byID("toast")), tone === "bad" ? 10_000 : 4000);
}
