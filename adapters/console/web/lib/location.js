// The fragment of the URL says what is shown, as in #/queues/%2F/orders/messages?after=…

/** The segments of the fragment's path. One that is badly escaped makes it that of no page. */
export function segments() {
  try {
    return location.hash.split("?")[0].split("/").slice(1).map(decodeURIComponent);
  } catch {
    return ["?"];
  }
}

const query = () => new URLSearchParams(/\?(.*)/.exec(location.hash)?.[1]);

/** @param {string} name */
export const parameter = (name) => query().get(name) ?? "";

/**
 * @param {string[]} path
 * @param {Record<string, string | undefined>} parameters empty ones are left out
 */
export function href(path, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value);
  const search = String(new URLSearchParams(/** @type {string[][]} */ (given)));
  return `#/${path.map(encodeURIComponent).join("/")}${search && `?${search}`}`;
}

/**
 * Records a choice within the page, for a bookmark and the way back.
 * @param {Record<string, string>} changes
 */
export function setParameters(changes) {
  history.replaceState(null, "", href(segments(), { ...Object.fromEntries(query()), ...changes }));
}

/** @param {string[]} path */
export function go(path) {
  location.hash = href(path);
}
