// Scripts read the headers that a response was captured with. The server packs those into one header of its own, so
// that neither the browser nor a proxy acts on them.
/* global wrapMethod, wrapAccessor */
/* exported installResponses, keepCookies */

const ARCHIVED_HEADERS = "Yearbook-Headers";
/** They describe the body as the archive sends it. */
const BODY_HEADERS = /^(accept-ranges|content-(type|length|range|encoding|language|disposition))$/;
/** As many as browsers follow. */
const MAX_REDIRECTS = 20;
const { getResponseHeader, getAllResponseHeaders } = XMLHttpRequest.prototype;
const responseHeaders = Object.getOwnPropertyDescriptor(Response.prototype, "headers")?.get;

/**
 * @param {any} Kind the page's `Headers`
 * @param {Headers} sent
 * @returns {Headers}
 */
function liveHeaders(Kind, sent) {
  const archived = sent.get(ARCHIVED_HEADERS);
  if (archived === null) return sent;
  const pairs = [...new URLSearchParams(archived)].filter(([name]) => name !== "set-cookie");
  return new Kind([...pairs, ...[...sent].filter(([name]) => BODY_HEADERS.test(name))]);
}

/**
 * Stores the cookies of a response to a script, and of the redirects that led to it.
 * @param {Realm} realm
 * @param {Response | XMLHttpRequest} response
 * @param {string} url the live URL that it came from
 * @param {string} [requested] the archive URL that was asked for with GET
 */
function keepCookies(realm, response, url, requested) {
  const { setCookie } = realm;
  if (!setCookie) return;
  const keep = (/** @type {string?} */ archived, /** @type {string} */ from) =>
    new URLSearchParams(archived ?? "").getAll("set-cookie").forEach((line) => setCookie(line, new URL(from)));

  // Browsers hide redirects from scripts, so each is asked for again.
  let step = URL.parse(requested ?? "", realm.origin)?.href.split("#")[0];
  for (
    let count = 0;
    step?.startsWith(`${realm.origin}/web/`) && realm.live(step) !== url && count < MAX_REDIRECTS;
    count++
  ) {
    const redirect = realm.request("HEAD", step, { "Yearbook-Redirect": "manual" });
    const location = redirect && getResponseHeader.call(redirect, "Location");
    if (!location) break;
    keep(getResponseHeader.call(redirect, ARCHIVED_HEADERS), realm.live(step));
    step = URL.parse(location, step)?.href.split("#")[0];
  }
  keep(
    "readyState" in response
      ? getResponseHeader.call(response, ARCHIVED_HEADERS)
      : responseHeaders?.call(response).get(ARCHIVED_HEADERS),
    url,
  );
}

/** @param {Realm} realm */
function installResponses(realm) {
  const { Headers: Kind, Response, XMLHttpRequest } = realm.global;
  const live = (/** @type {string} */ url) => realm.live(url);
  const unpacked = new WeakMap();
  wrapAccessor(Response.prototype, "url", live);
  wrapAccessor(
    Response.prototype,
    "headers",
    (sent) => unpacked.get(sent) ?? unpacked.set(sent, liveHeaders(Kind, sent)).get(sent),
  );

  /** @type {(request: XMLHttpRequest) => Headers} */
  const headersOf = (request) => {
    const lines = getAllResponseHeaders.call(request).matchAll(/^([^:\s]+): (.*)$/gm);
    return liveHeaders(Kind, new Kind([...lines].map(([, name, value]) => [name, value])));
  };
  const requests = XMLHttpRequest.prototype;
  wrapAccessor(requests, "responseURL", live);
  wrapMethod(requests, "getResponseHeader", (get, request, args) =>
    getResponseHeader.call(request, ARCHIVED_HEADERS) === null
      ? get.apply(request, args)
      : ([...headersOf(request)].find(([name]) => name === String(args[0]).toLowerCase())?.[1] ?? null),
  );
  wrapMethod(requests, "getAllResponseHeaders", (get, request) =>
    getResponseHeader.call(request, ARCHIVED_HEADERS) === null
      ? get.call(request)
      : [...headersOf(request)].map(([name, value]) => `${name}: ${value}\r\n`).join(""),
  );
}
