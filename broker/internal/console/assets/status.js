// What every page needs is asked for once, and the traffic is kept from page to page.

/**
 * @typedef {object} Diagnosis
 * @property {string} kind
 * @property {string} topic
 * @property {string} group
 * @property {string} clientId
 * @property {string} host
 * @property {string} text
 * @property {string} remedy
 * @property {number} count
 * @property {number} last
 * @property {boolean} holds
 */

/**
 * @typedef {object} Status
 * @property {number} time
 * @property {string} user
 * @property {boolean} session
 * @property {boolean} controls
 * @property {number[]} local
 * @property {number[]} elsewhere
 * @property {Record<string, number[]> | null} traffic
 * @property {Diagnosis[]} diagnoses
 */

export const trafficMemoryMs = 5 * 60_000;

/** @type {Status} */
export let status = { time: 0, user: "", session: false, controls: false, local: [], elsewhere: [], traffic: null, diagnoses: [] };

/**
 * Bytes in, bytes out, records in and records out, each for a second.
 * @type {{time: number, rates: number[]}[]}
 */
export let traffic = [];

const changes = new EventTarget();

/** @param {Status} next */
export function setStatus(next) {
  const [before, now, seconds] = [status.traffic, next.traffic, (next.time - status.time) / 1000];
  if (before && now && seconds > 0) {
    const rates = [0, 0, 0, 0];
    for (const [broker, totals] of Object.entries(now)) {
      // A broker that has started again counts from 0.
      totals.forEach((total, i) => (rates[i] += Math.max(total - (before[broker]?.[i] ?? total), 0) / seconds));
    }
    traffic = [...traffic.filter((sample) => next.time - sample.time < trafficMemoryMs), { time: next.time, rates }];
  }
  status = next;
  changes.dispatchEvent(new Event("change"));
}

/**
 * Draws now, and after each change.
 * @param {AbortSignal} signal
 * @param {() => void} draw
 */
export function withStatus(signal, draw) {
  changes.addEventListener("change", draw, { signal });
  draw();
}
