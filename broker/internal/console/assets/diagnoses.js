import { h, patch } from "./dom.js";
import { ago, count, sentence } from "./format.js";
import { link, muted, ownPart } from "./parts.js";
import { status, withStatus } from "./status.js";

/** @import { Diagnosis } from "./status.js" */

const shownAtOnce = 3;

/** @type {Record<string, string>} */
const titles = {
  "unreachable-listener": "A client cannot reach the advertised address",
  "tls-to-plaintext": "TLS was sent to a plaintext port",
  "plaintext-to-tls": "Plaintext was sent to a TLS port",
  "failed-login": "A login failed",
  "refused-acl": "No ACL allows a request",
  "rebalancing-group": "A group keeps rebalancing",
  "blocking-transaction": "A transaction holds readers back",
  "too-many-replicas": "Too many replicas were asked for",
  "oversized-record": "A record is too large",
};

/** @param {Diagnosis} d */
function diagnosis(d) {
  const when = `${d.count > 1 ? `${count(d.count)} times, last ` : ""}${ago(status.time - d.last)}`;
  const [advice, command] = d.remedy.split(/(?<=:) (ottla .*)$/s);
  const about = [
    d.topic && h("span", {}, "Topic ", link("topics", d.topic)),
    d.group && h("span", {}, "Group ", link("groups", d.group)),
    d.clientId && h("span", {}, "Client ", h("a", { class: "name", href: `#/clients?${new URLSearchParams({ q: d.clientId })}` }, d.clientId)),
  ];
  return h(
    "article",
    { class: d.holds ? "diagnosis holds" : "diagnosis" },
    h("header", {}, h("h2", {}, titles[d.kind] ?? sentence(d.kind.replaceAll("-", " "))), h("div", { class: "about" }, about, muted(when))),
    h("p", {}, sentence(d.text)),
    h("p", {}, h("b", {}, "Remedy: "), advice, command && [" ", h("code", {}, command.split(" ").map((word, i) => [i > 0 && " ", h("span", {}, word)]))]),
  );
}

/**
 * The diagnoses that concern something, kept up to date.
 * @param {AbortSignal} signal
 * @param {(d: Diagnosis) => boolean} concerns
 */
export function diagnoses(signal, concerns) {
  const element = h("section", { class: "diagnoses", "aria-label": "Diagnoses" });
  withStatus(signal, () => {
    const all = status.diagnoses.filter(concerns);
    const first = all.filter((d, i) => d.holds && i < shownAtOnce);
    const rest = all.slice(first.length);
    const summary = `${count(rest.length)} ${rest[0]?.holds ? "more" : "earlier"} ${rest.length === 1 ? "diagnosis" : "diagnoses"}`;
    patch(element, first.map(diagnosis), rest.length > 0 && h("details", {}, h("summary", {}, summary), rest.map(diagnosis)), all.length > 0 && ownPart());
  });
  return element;
}

/**
 * A mark for a list's row, if a diagnosis that still holds concerns it.
 * @param {(d: Diagnosis) => boolean} concerns
 */
export function flag(concerns) {
  const d = status.diagnoses.find((d) => d.holds && concerns(d));
  return d && h("span", { class: "flag", role: "img", title: titles[d.kind], "aria-label": titles[d.kind] ?? d.kind }, "!");
}
