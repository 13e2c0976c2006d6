import { h, svg } from "./dom.js";
import { span } from "./format.js";

/** @typedef {{label: string, points: number[][]}} Series each point is a time and a value */

const [width, height] = [600, 100];
// A longer silence is drawn as a gap.
const maxStepMs = 12_000;

/**
 * A round number that is at least n, and whose half is round too.
 * @param {number} n
 */
function ceiling(n) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(n, 2)));
  return unit * ([2, 4, 6, 8].find((step) => step * unit >= n) ?? 10);
}

/**
 * @param {number[][]} points
 * @param {number} from
 * @param {number} to
 * @param {number} top
 */
function shapes(points, from, to, top) {
  /** @type {number[][][]} */
  const runs = [];
  points.forEach(([time, value], i) => {
    if (i === 0 || time - points[i - 1][0] > maxStepMs) runs.push([]);
    runs.at(-1)?.push([((time - from) / (to - from)) * width, height - (value / top) * height].map((n) => Number(n.toFixed(1))));
  });
  const line = runs.map((run) => `M${run[0]}L${run.join("L")}`).join("");
  const area = runs.map((run) => `M${run[0][0]},${height}L${run.join("L")}V${height}Z`).join("");
  return [svg("path", { class: "area", d: area }), svg("path", { class: "line", d: line })];
}

/**
 * @param {Series[]} series
 * @param {number} now
 * @param {(value: number) => string} format
 */
export function chart(series, now, format) {
  const all = series.flatMap((s) => s.points);
  const age = now - Math.min(now, ...all.map(([time]) => time));
  const windowMs = [30_000, 60_000, 120_000, 300_000, 600_000].find((ms) => ms >= age) ?? 900_000;
  const top = ceiling(Math.max(0, ...all.map(([, value]) => value)));
  const latest = (/** @type {Series} */ s) => (s.points.length > 0 ? format(s.points[s.points.length - 1][1]) : "–");
  return h(
    "figure",
    { class: "chart" },
    h("figcaption", {}, series.map((s, i) => h("span", { class: `series-${i}` }, s.label, " ", h("b", {}, latest(s))))),
    h("div", { class: "y", "aria-hidden": "true" }, [top, top / 2, 0].map((value) => h("span", {}, format(value)))),
    svg(
      "svg",
      { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none", "aria-hidden": "true" },
      svg("path", { class: "grid", d: `M0,0H${width}M0,${height / 2}H${width}M0,${height}H${width}` }),
      series.map((s, i) => svg("g", { class: `series-${i}` }, shapes(s.points, now - windowMs, now, top))).reverse(),
    ),
    h("div", { class: "x", "aria-hidden": "true" }, h("span", {}, `${span(windowMs)} ago`), h("span", {}, "now")),
  );
}

/** @param {number[][]} points */
export function sparkline(points) {
  if (points.length < 2) return null;
  const top = Math.max(1, ...points.map(([, value]) => value));
  const attributes = { class: "sparkline series-0", viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none", "aria-hidden": "true" };
  return svg("svg", attributes, shapes(points, points[0][0], points[points.length - 1][0], top));
}
