import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

/** @import { Page } from "playwright-core" */

const laptop = { width: 1280, height: 800 };
const narrow = { width: 390, height: 800 };

/**
 * Starts a program of bin/, and returns what it printed up to a line.
 * @param {string} name
 * @param {string[]} args
 * @param {RegExp} last
 */
export async function start(name, args, last) {
  const child = spawn(fileURLToPath(new URL(`bin/${name}`, import.meta.url)), args, { env: {} });
  const ended = once(child, "exit");
  let [printed, log] = ["", ""];
  child.stderr.on("data", (text) => (log += text));
  for await (const line of createInterface(child.stdout)) {
    printed += `${line}\n`;
    if (last.test(line)) return { printed, stop: () => (child.kill("SIGKILL"), ended) };
  }
  await ended;
  throw new Error(`${name} ended before it was ready:\n${log}`);
}

/** @param {string[]} flags */
export async function serve(...flags) {
  const dir = mkdtempSync(join(tmpdir(), "ottla-browser-"));
  const args = ["serve", "--listen", "localhost:0", "--data-dir", dir, "--no-fsync", "--override", "ottla.http.listener=localhost:0", ...flags];
  const { printed, stop } = await start("ottla", args, /^Console: /);
  return {
    bootstrap: printed.match(/bootstrap.servers=([^,\n]+)/)?.[1] ?? "",
    url: printed.match(/Console: (.+)/)?.[1] ?? "",
    stop: () => stop().then(() => rmSync(dir, { recursive: true, force: true })),
  };
}

/**
 * Opens a browser. Its check fails if a script has, or if a page has asked another host for anything.
 * @param {string} url
 */
export async function browse(url) {
  const executablePath = process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  const page = await browser.newPage({ baseURL: url, viewport: laptop });
  page.setDefaultTimeout(30_000);
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (error) => faults.push(String(error.stack)));
  page.on("console", (message) => message.type() === "error" && !message.text().startsWith("Failed to load resource") && faults.push(message.text()));
  page.on("request", (request) => request.url().startsWith(url) || faults.push(`a request for ${request.url()}`));
  return { page, close: () => browser.close(), check: () => assert.deepEqual(faults.splice(0), []) };
}

/**
 * Demands that the page fits both widths, and saves it in both schemes if that is asked for.
 * @param {Page} page
 * @param {string} name
 */
export async function look(page, name) {
  for (const [size, viewport] of Object.entries({ narrow, laptop })) {
    await page.setViewportSize(viewport);
    const spare = await page.evaluate(() => innerWidth - document.documentElement.scrollWidth);
    for (const colorScheme of process.env.SCREENSHOTS ? /** @type {const} */ (["dark", "light"]) : []) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: join(process.env.SCREENSHOTS ?? "", `${name}-${size}-${colorScheme}.png`), fullPage: true });
    }
    assert.ok(spare >= 0, `${name} is ${-spare} pixels too wide for a ${size} screen`);
  }
}

/**
 * Demands that a narrow screen shows all of an element's content without scrolling it.
 * @param {Page} page
 * @param {import("playwright-core").Locator} element
 */
export async function fitsNarrow(page, element) {
  await page.setViewportSize(narrow);
  const clipped = await element.evaluate((e) => e.scrollWidth - e.clientWidth);
  await page.setViewportSize(laptop);
  assert.ok(clipped <= 0, `${clipped} pixels of ${element} are clipped`);
}

/**
 * Waits for a table's row that has all the texts.
 * @param {Page} page
 * @param {string} table
 * @param {(string | RegExp)[]} texts
 */
export async function row(page, table, ...texts) {
  const rows = page.getByRole("table", { name: table }).locator("tbody tr");
  const found = texts.reduce((rest, hasText) => rest.filter({ hasText }), rows).first();
  await found.waitFor();
  return found;
}

/** @param {Page} page */
export function focused(page) {
  return page.evaluate(() => `${document.activeElement?.localName} ${document.activeElement?.ariaLabel ?? document.activeElement?.textContent}`);
}
