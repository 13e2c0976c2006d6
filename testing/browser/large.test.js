import assert from "node:assert/strict";
import { test } from "node:test";
import { browse, look, row, serve } from "./harness.js";

test("10,000 partitions are summed up and paged", async (t) => {
  const small = Array.from({ length: 60 }, (_, i) => ["--topic", `tenant-${i}:10`]).flat();
  const ottla = await serve("--topic", "events:9400", ...small);
  t.after(ottla.stop);
  const { page, close, check } = await browse(ottla.url);
  t.after(close);

  await page.goto("/");
  await page.getByText("24 of 61 topics").waitFor();
  await row(page, "Brokers", "10,000");
  const cells = page.locator(".map li", { hasText: "events" }).locator(".cell");
  assert.equal(await cells.count(), 100);
  await look(page, "large");
  await cells.last().click();
  await page.getByText("9,301–9,350 of 9,400").waitFor();
  await page.getByRole("button", { name: "Next" }).click();
  await row(page, "Partitions", /^9399/);
  check();
});
