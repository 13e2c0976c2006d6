// Elements are built here and nowhere else. A string only ever becomes a text node.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | Leaf[] | Leaf[][]} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: Event) => unknown)>} Attributes */

// Control, format and bidi characters, but for the joiner inside an emoji.
const hidden = /(?!(?<=[\p{Emoji_Presentation}\ufe0f])\u200d\p{Extended_Pictographic})[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;
const maxMarks = 2000;

/** @param {string} character */
function nameOf(character) {
  const code = (character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0");
  return { "\n": "\\n", "\r": "\\r", "\t": "\\t" }[character] ?? `U+${code}`;
}

/**
 * Spells out the characters that would not show, for a place that takes no elements.
 * @param {string} text
 */
export function plain(text) {
  return text.replace(hidden, (character) => `‹${nameOf(character)}›`);
}

/**
 * Marks the characters that would not show.
 * @param {string} text
 * @param {string} [kept] those that may act
 */
export function visible(text, kept = "") {
  const nodes = document.createDocumentFragment();
  let from = 0;
  for (const { 0: character, index } of text.matchAll(hidden)) {
    if (kept.includes(character)) continue;
    if (nodes.childNodes.length > maxMarks) {
      nodes.append(text.slice(from).replace(hidden, (c) => (kept.includes(c) ? c : plain(c))));
      return nodes;
    }
    nodes.append(text.slice(from, index), h("span", { class: "escape" }, nameOf(character)));
    from = index + character.length;
  }
  nodes.append(text.slice(from));
  return nodes;
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") Reflect.set(element, name, value);
    else if (value === true) element.setAttribute(name, "");
    else if (value || value === 0 || value === "") element.setAttribute(name, name === "title" ? plain(String(value)) : String(value));
  }
  for (const child of children.flat(2)) {
    if (child instanceof Node) element.append(child);
    else if (child || child === 0) element.append(visible(String(child)));
  }
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Gives an element new children by changing only what differs, so that a refresh
 * disturbs neither the focus, a selection nor a scrolled table.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function patch(parent, ...children) {
  patchChildren(parent, h("div", {}, ...children));
}

/**
 * @param {Element} old
 * @param {Element} wanted
 */
function patchChildren(old, wanted) {
  const nodes = [...wanted.childNodes];
  nodes.forEach((node, i) => {
    const present = old.childNodes[i];
    if (!present) old.append(node);
    else if (present.nodeName !== node.nodeName) present.replaceWith(node);
    else if (present instanceof Element && node instanceof Element) patchElement(present, node);
    else if (present.nodeValue !== node.nodeValue) present.nodeValue = node.nodeValue;
  });
  while (old.childNodes.length > nodes.length) old.lastChild?.remove();
}

/**
 * @param {Element} old
 * @param {Element} wanted
 */
function patchElement(old, wanted) {
  for (const name of new Set([...old.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (name === "open") continue; // the user's choice
    if (value === null) old.removeAttribute(name);
    else if (value !== old.getAttribute(name)) old.setAttribute(name, value);
  }
  Reflect.set(old, "onclick", Reflect.get(wanted, "onclick"));
  patchChildren(old, wanted);
}

/** @param {string} id */
export function byID(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}
