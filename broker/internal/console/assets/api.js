/** A Refusal is an answer other than 200. Its status is 0 if there was no answer. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   * @param {string[]} ways those to log in
   */
  constructor(status, message, ways = []) {
    super(message);
    this.status = status;
    this.ways = ways;
  }
}

/**
 * @template T
 * @param {string} url
 * @param {RequestInit} options
 * @returns {Promise<T>}
 */
async function call(url, options) {
  let response, body;
  try {
    response = await fetch(url, options);
    body = await response.json();
  } catch {
    throw new Refusal(0, "Ottla does not answer.");
  }
  if (!response.ok) throw new Refusal(response.status, body.error, body.ways);
  return body;
}

/**
 * @template T
 * @param {string} path
 * @param {Record<string, string> | URLSearchParams} [parameters]
 * @param {AbortSignal} [signal]
 * @returns {Promise<T>}
 */
export function get(path, parameters = {}, signal) {
  return call(`${path}?${new URLSearchParams(parameters)}`, { signal });
}

/**
 * @template T
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<T>}
 */
export function post(path, body, method = "POST") {
  return call(path, { method, headers: { "Content-Type": "application/json" }, body: body && JSON.stringify(body) });
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/**
 * Runs a step now, and again after each pause, but not in a tab that is hidden.
 * @param {AbortSignal} signal
 * @param {number} pauseMs
 * @param {() => Promise<void>} step
 * @returns {() => void} cuts the pause short
 */
export function repeat(signal, pauseMs, step) {
  let timer = 0;
  let busy = false;
  let wanted = false;
  async function run() {
    clearTimeout(timer);
    wanted = busy;
    if (busy || signal.aborted) return;
    busy = true;
    try {
      await step();
    } finally {
      busy = false;
      if (wanted || !document.hidden) timer = setTimeout(run, wanted ? 0 : pauseMs);
    }
  }
  document.addEventListener("visibilitychange", () => document.hidden || run(), { signal });
  run();
  return run;
}
