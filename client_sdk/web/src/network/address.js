/**
 * The websocket URL that a reference means.
 * @param {string | URL} reference It may be relative, and may be `http:` or `https:`.
 * @param {string | undefined} base
 */
export function websocketUrl(reference, base) {
  const url = new URL(reference, base);
  url.hash = "";
  return url.href.replace(/^http/, "ws");
}

/**
 * A URL that a server gave, or null if dialling it would send the token out of TLS.
 * @param {string} reference
 * @param {string} base
 */
export function offeredUrl(reference, base) {
  const url = websocketUrl(reference, base);
  return base.startsWith("wss:") && !url.startsWith("wss:") ? null : url;
}
