// The frame around the pages: the bar, the login, and which page is shown.
import { get, messageOf, post, Refusal, repeat } from "./api.js";
import { clientPage, clientsPage } from "./clients.js";
import { controlsPage } from "./controls.js";
import { byID, h, patch, plain } from "./dom.js";
import { groupPage, groupsPage } from "./groups.js";
import { loginPage } from "./login.js";
import { overviewPage } from "./overview.js";
import { button, empty, heading, toast } from "./parts.js";
import { currentRoute } from "./route.js";
import { setStatus, status } from "./status.js";
import { topicPage, topicsPage } from "./topics.js";

/** @import { Route } from "./route.js" */
/** @typedef {{title: string, list: (route: Route) => Node[], one?: (route: Route, name: string) => Node[]}} Section */

/** @type {Map<string, Section>} */
const sections = new Map([
  ["", { title: "Overview", list: overviewPage }],
  ["topics", { title: "Topics", list: topicsPage, one: topicPage }],
  ["groups", { title: "Groups", list: groupsPage, one: groupPage }],
  ["clients", { title: "Clients", list: clientsPage, one: clientPage }],
  ["controls", { title: "Controls", list: controlsPage }],
]);

const main = byID("main");
/** @type {"nothing" | "login" | "pages"} */
let showing = "nothing";
let visit = new AbortController();

const focusHeading = () => main.querySelector("h1")?.focus({ preventScroll: true });

function drawBar() {
  const current = currentRoute(visit.signal).section;
  const holding = status.diagnoses.filter((d) => d.holds).length;
  const tally = holding > 0 && h("span", { class: "flag", role: "img", "aria-label": `Diagnoses: ${holding}` }, holding);
  const links = [...sections]
    .filter(([path]) => path !== "controls" || status.controls)
    .map(([path, { title }]) => h("a", { href: `#/${path}`, "aria-current": path === current && "page" }, title, path === "" && tally));
  const logOut = () => post("console/logout").then(() => location.reload(), (error) => toast(messageOf(error), "bad"));
  patch(byID("nav"), showing === "pages" && links);
  patch(byID("account"), showing === "pages" && [status.user && h("span", { class: "name" }, status.user), status.session && button("Log out", logOut, { class: "small" })]);
}

function showPage() {
  visit.abort();
  visit = new AbortController();
  const route = currentRoute(visit.signal);
  const section = sections.get(route.section);
  const page = route.name !== null && section?.one ? section.one(route, route.name) : section?.list(route);
  main.replaceChildren(...(page ?? [heading("Not found"), h("div", { class: "card" }, empty("There is no such page"))]));
  document.title = plain([route.section !== "clients" && route.name, section?.title, "Ottla"].filter(Boolean).join(" · "));
  drawBar();
}

/** @param {Refusal} refusal */
function showLogin(refusal) {
  showing = "login";
  visit.abort();
  main.replaceChildren(loginPage(refusal, refresh));
  main.querySelector("input")?.focus();
  document.title = "Log in · Ottla";
  drawBar();
}

/** @param {import("./dom.js").Child} text */
function warn(text) {
  patch(byID("banner"), text && h("p", {}, text));
}

const refresh = repeat(new AbortController().signal, 1000, async () => {
  try {
    setStatus(await get("console/status"));
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    warn(error.status !== 401 && `${error.message} Trying again…`);
    if (error.status === 401 && showing !== "login") showLogin(error);
    return;
  }
  warn(status.local.length === 0 && ["No broker is running. ", status.controls && h("a", { href: "#/controls" }, "Start one")]);
  const before = showing;
  showing = "pages";
  if (before === "pages") drawBar();
  else showPage();
  if (before === "login") focusHeading();
});

addEventListener("hashchange", () => {
  if (showing !== "pages") return;
  showPage();
  scrollTo(0, 0);
  focusHeading();
});

addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof Element && event.target.closest("input, textarea, select");
  const search = main.querySelector("input[type=search]");
  if (event.key === "/" && !isTyping && !event.ctrlKey && !event.metaKey && search instanceof HTMLElement) {
    event.preventDefault();
    search.focus();
  }
});

byID("skip").onclick = focusHeading;
