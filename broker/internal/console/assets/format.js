export const unknown = "–";

const whole = new Intl.NumberFormat("en");
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/**
 * A string is a 64-bit number, and stays exact.
 * @param {number | string | null} n
 */
export function count(n) {
  return n === null ? unknown : whole.format(BigInt(n));
}

/** @param {number} n */
export function short(n) {
  return compact.format(n);
}

/**
 * @param {number} n
 * @param {string} noun
 */
export function plural(n, noun) {
  return `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
}

/** @param {number | null} n */
export function bytes(n) {
  if (n === null) return unknown;
  const power = Math.min(Math.floor(Math.log10(Math.max(n, 1)) / 3), 4);
  return `${Number((n / 1000 ** power).toPrecision(3))} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

/**
 * @param {number} n
 * @param {number} width
 */
const padded = (n, width = 2) => String(n).padStart(width, "0");

/**
 * Local time, with the date unless it is today's.
 * @param {number | string} ms
 */
export function moment(ms) {
  const t = new Date(Number(ms));
  if (Number(ms) < 0 || Number.isNaN(t.getTime())) return unknown;
  const clock = `${padded(t.getHours())}:${padded(t.getMinutes())}:${padded(t.getSeconds())}`;
  if (t.toDateString() === new Date().toDateString()) return `${clock}.${padded(t.getMilliseconds(), 3)}`;
  return `${t.getFullYear()}-${padded(t.getMonth() + 1)}-${padded(t.getDate())} ${clock}`;
}

/** @param {number} ms */
export function span(ms) {
  const seconds = Math.round(ms / 1000);
  if (seconds < 60) return `${seconds} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

/** @param {number} elapsedMs */
export function ago(elapsedMs) {
  return elapsedMs < 3000 ? "just now" : `${span(elapsedMs)} ago`;
}

/**
 * Writes 0, 1, 2, 5 as "0–2, 5".
 * @param {number[]} sorted
 */
export function ranges(sorted) {
  const maxRuns = 12;
  /** @type {number[][]} */
  const runs = [];
  for (const n of sorted) {
    const run = runs.at(-1);
    if (run?.[1] === n - 1) run[1] = n;
    else runs.push([n, n]);
  }
  const text = runs.slice(0, maxRuns).map(([from, to]) => (from === to ? from : `${from}–${to}`));
  return text.join(", ") + (runs.length > maxRuns ? `, … (${count(sorted.length)} in all)` : "");
}

/** @param {string} text */
export function sentence(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
