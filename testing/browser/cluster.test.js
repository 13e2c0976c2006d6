// Walks every page against three brokers under traffic. The last tests break the cluster, so the order matters.
import assert from "node:assert/strict";
import { after, afterEach, test } from "node:test";
import { browse, fitsNarrow, focused, look, row, serve, start } from "./harness.js";

const topics = ["orders:12:3", "payments:6:3", "samples:1:3", "notes:3:2"].flatMap((topic) => ["--topic", topic]);
const settings = ["message.max.bytes=2000000", "offsets.topic.num.partitions=6", "transaction.state.log.num.partitions=3", "share.coordinator.state.topic.num.partitions=3"];
const ottla = await serve("--brokers", "3", "--test-controls", ...topics, ...settings.flatMap((setting) => ["--override", setting]));
after(ottla.stop);
const traffic = await start("traffic", [ottla.bootstrap], /^ready/);
after(traffic.stop);
const { page, close, check } = await browse(ottla.url);
after(close);
afterEach(async () => {
  check();
  assert.equal(await page.evaluate(() => "attacked" in window || document.querySelector("main img, main script") !== null), false);
});

/** @param {string} text */
const see = (text) => page.getByText(text).filter({ visible: true }).first().waitFor();
/** @param {string} name */
const press = (name) => page.getByRole("button", { name, exact: true }).click();
/** @param {string} key */
const record = (key) => page.locator(".record").filter({ has: page.locator(".key").getByText(key, { exact: true }) });

/** @param {string} key */
async function open(key) {
  await record(key).locator("summary").click();
  await record(key).locator(".record-body").waitFor();
  return record(key).locator(".record-body");
}

test("topics are listed and filtered, with their partitions and configs", async () => {
  await page.goto("/#/topics");
  await row(page, "Topics", "orders", "in sync", /\d k?B/);
  await look(page, "topics");
  await page.getByRole("searchbox").fill("nothing like it");
  await see("No topic matches");
  await page.getByRole("searchbox").fill("ORD");
  await page.getByRole("link", { name: "orders" }).click();
  await press("partitions");
  await row(page, "Partitions", /^11/, "in sync");
  await look(page, "partitions");
  await press("configs");
  await page.reload();
  await row(page, "Configs", "max.message.bytes", "2000000");
  await look(page, "configs");
  await page.goto("/#/topics/missing");
  await see("There is no topic of this name.");
});

test("records are shown as text, JSON and hex, and say what became of them", async () => {
  await page.goto("/#/topics/samples?from=oldest");
  assert.match(await (await open("html")).innerText(), /<img src=x onerror=.*<i>name<\/i>/s);
  assert.match(await (await open("json")).innerText(), /\n {2}"id": 12345678901234567890,\n {2}"total": 1.10,\n.*"tags": \[\]\n.*trace-id/s);
  assert.match(await (await open("binary")).innerText(), /000000 {2}00 00 00 00 07 0e 41 76/);
  assert.deepEqual(await record("bidi").locator(".escape").allInnerTexts(), ["U+202E", "U+001B"]);
  assert.equal(await record("tombstone").locator(".value").innerText(), "null");
  assert.deepEqual(await record("dropped").locator(".badge").allInnerTexts(), ["aborted"]);
  assert.equal(await record("kept").locator(".badge").count(), 0);
  await look(page, "records");
  await open("large");
  await see("Cut: these are the first 1.05 MB of 1.2 MB.");
});

test("records are found by text, offset and time", async () => {
  await page.goto("/#/topics/samples?q=4BF92F");
  await see("1 matching record, and no more");
  await record("json").waitFor();
  await page.getByRole("searchbox").fill("");
  await page.getByLabel("Start from").selectOption("offset");
  await page.getByRole("textbox", { name: "Offset" }).fill("5");
  await press("Show");
  await page.locator(".record:first-child").getByText("tombstone").waitFor();
  await page.getByLabel("Start from").selectOption("time");
  await page.getByRole("textbox", { name: "Time" }).fill("2200-01-01T00:00");
  await see("No records here");
});

test("a live view shows new records, and pages go back", async () => {
  await page.goto("/#/topics/orders");
  await press("Show more");
  await page.locator(".record").nth(50).waitFor();
  await page.goto("/#/topics/notes");
  await see("No records here");
  await press("Live");
  await see("No records here");
  const sent = await fetch(`${ottla.url}/console/send`, { method: "POST", body: JSON.stringify({ topic: "notes", key: "from elsewhere", value: "hello" }) });
  assert.equal(sent.status, 200);
  await record("from elsewhere").waitFor();
});

test("the form sends a record, and says what is wrong with one", async () => {
  await page.goto("/#/topics/notes");
  await press("Send a record");
  const dialog = page.getByRole("dialog");
  await dialog.getByLabel("Key").fill("by hand");
  await dialog.getByLabel("Format").selectOption("hex");
  await dialog.getByLabel("Value").fill("00 f");
  await dialog.getByLabel("Headers").fill("source: a test");
  await press("Send");
  await see("pairs of hexadecimal digits");
  await look(page, "send");
  await dialog.getByLabel("Value").fill("00 ff");
  await press("Send");
  await see("Sent to partition");
  assert.equal(await focused(page), "button Send a record");
  assert.match(await (await open("by hand")).innerText(), /00 ff.*source\s+a test/s);
});

test("groups of all three types show members, lag and rebalances", async () => {
  await page.goto("/#/groups");
  await row(page, "Groups", "billing", "classic", "stable");
  await row(page, "Groups", "mailers", "share", "stable");
  await (await row(page, "Groups", "shipping", "consumer", "stable")).locator(".sparkline").waitFor();
  await look(page, "groups");
  for (const [group, client, topic] of [["<b>a/b?c</b>", "<img src=x", "samples"], ["mailers", "mailer-1", "payments"], ["billing", "billing-2", "orders"], ["shipping", "shipping-1", "orders"]]) {
    await page.goto("/#/groups");
    await page.getByRole("link", { name: group }).click();
    await row(page, "Members", client, topic);
    await row(page, "Offsets", client, topic);
    await row(page, "Rebalances", client, "A member joined");
  }
  await page.locator("figcaption").getByText(/^[1-9]/).waitFor();
  await look(page, "group");
});

test("clients show their library, requests, errors and diagnoses", async () => {
  await page.goto("/#/clients");
  await row(page, "Clients", "<img src=x", "kgo");
  await look(page, "clients");
  await page.getByRole("link", { name: "importer" }).first().click();
  await row(page, "Timeline", "Produce", "samples", "ok");
  await see("A record is too large");
  await look(page, "client");
  await fitsNarrow(page, page.locator(".scrolls", { has: page.getByRole("table", { name: "Timeline" }) }));
  await page.getByLabel("Only errors").check();
  await page.getByRole("cell", { name: "ok", exact: true }).first().waitFor({ state: "detached" });
  await row(page, "Timeline", "Produce", "payments", "MESSAGE_TOO_LARGE");
});

test("the overview shows brokers, throughput, partitions and diagnoses", async () => {
  await page.goto("/#/");
  await row(page, "Brokers", "controller");
  await see("3 of 3");
  await see("A record is too large");
  await page.getByRole("region", { name: "Records per second" }).getByText(/^Produced [1-9]/).waitFor();
  assert.equal(await page.locator(".map li", { hasText: "orders" }).locator(".cell.good").count(), 12);
  await look(page, "overview");
});

test("the keyboard reaches a record, and refreshes leave the focus alone", async () => {
  await page.goto("/#/");
  await page.reload();
  await see("3 of 3");
  for (const expected of ["button Skip to content", "a Ottla", "a Overview", "a Topics"]) {
    await page.keyboard.press("Tab");
    assert.ok((await focused(page)).startsWith(expected), expected);
  }
  await page.keyboard.press("Enter");
  await page.locator("h1:focus", { hasText: "Topics" }).waitFor();
  await page.keyboard.type("/samp");
  await page.locator("tbody tr:only-child", { hasText: "samples" }).waitFor();
  await page.keyboard.press("Tab");
  for (let i = 0; i < 2; i++) await page.waitForResponse(/console\/topics/);
  assert.equal(await focused(page), "a samples");
  await page.keyboard.press("Enter");
  await record("kept").waitFor();
  for (const key of ["/", "Tab", "Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await see("This marker commits a transaction.");
});

test("the controls add a rule, delay a link and move a leader", async () => {
  await page.goto("/#/controls");
  await press("Add rule");
  await row(page, "Rules", "NOT_ENOUGH_REPLICAS", "1 of 1");
  await press("Delay");
  await row(page, "Links", "Broker 1 and its clients", "200 ms");
  await look(page, "controls");
  await fitsNarrow(page, page.getByRole("textbox", { name: "Error" }));
  await press("Mend");
  await page.getByRole("table", { name: "Links" }).waitFor({ state: "detached" });
  await page.getByRole("region", { name: "Leaders" }).getByLabel("Topic").fill("orders");
  await press("Move");
  await see("The leader has moved.");
});

test("a broker dies, and comes back", async () => {
  await page.goto("/#/");
  await press("Crash broker 1");
  await row(page, "Brokers", /^1/, "down");
  await page.locator(".map li", { hasText: "orders" }).getByText("12 under-replicated").waitFor();
  await look(page, "broker-down");
  await page.goto("/#/topics/samples");
  await record("html").waitFor();
  await page.goto("/#/");
  await press("Start broker 1");
  await page.locator(".map li", { hasText: "orders" }).getByText("in sync").waitFor();
});

test("the console outlives all brokers, and shows an empty cluster after a reset", async () => {
  await traffic.stop();
  assert.equal((await fetch(`${ottla.url}/api/brokers/all/crash`, { method: "POST" })).status, 200);
  await see("This is what it last showed.");
  await look(page, "all-down");
  await page.getByRole("link", { name: "Start one" }).click();
  await row(page, "Brokers", "crashed");
  page.once("dialog", (dialog) => dialog.accept());
  await press("Reset to empty");
  await see("The cluster is empty.");
  await page.goto("/#/groups");
  await see("No groups yet");
  await page.goto("/#/topics/notes?live=1");
  for (const key of ["first run", "second run"]) {
    assert.equal((await fetch(`${ottla.url}/api/reset`, { method: "POST" })).status, 200);
    const sent = await fetch(`${ottla.url}/console/send`, { method: "POST", body: JSON.stringify({ topic: "notes", partition: 0, key }) });
    assert.equal(sent.status, 200);
    await record(key).waitFor();
    assert.equal(await page.locator(".record").count(), 1);
  }
  await ottla.stop();
  await see("Ottla does not answer. Trying again");
});
