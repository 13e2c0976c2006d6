// All that a page shows is in the URL's fragment, so any view can be linked to.

/**
 * @typedef {object} Route
 * @property {string} section
 * @property {string | null} name of a topic, a group or a client
 * @property {URLSearchParams} parameters
 * @property {AbortSignal} signal ends when the user leaves the page
 */

/**
 * @param {AbortSignal} signal
 * @returns {Route}
 */
export function currentRoute(signal) {
  const [path, query] = location.hash.slice(2).split("?", 2);
  const [section, name] = path.split("/", 2);
  const decoded = name === undefined ? null : new URLSearchParams(`name=${name}`).get("name");
  return { section, name: decoded, parameters: new URLSearchParams(query), signal };
}

/**
 * @param {string} section
 * @param {string} name
 * @param {Record<string, string>} [parameters]
 */
export function linkTo(section, name, parameters) {
  return `#/${section}/${encodeURIComponent(name)}${parameters ? `?${new URLSearchParams(parameters)}` : ""}`;
}

/**
 * Changes parameters without leaving the page. An empty one is removed.
 * @param {Route} route
 * @param {Record<string, string>} changes
 */
export function remember(route, changes) {
  for (const [name, value] of Object.entries(changes)) {
    if (value === "") route.parameters.delete(name);
    else route.parameters.set(name, value);
  }
  const query = String(route.parameters);
  history.replaceState(null, "", (location.hash.split("?")[0] || "#/") + (query && `?${query}`));
}
