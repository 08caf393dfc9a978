// What scripts request comes from the archive. This part runs in workers too.
/* global keepCookies, textBlob, wrapMethod, wrapAccessor, wrapConstructor */
/* exported installNetwork */

/** The archive would take it for the reader's own credentials. */
const UNSENT_HEADER = "authorization";

/**
 * @param {Realm} realm
 * @param {unknown} url
 * @returns {string} the archive URL for what a script asks for, with any method
 */
function dataUrl(realm, url) {
  return realm.archived(url === "" ? realm.base() : url, "xhr_");
}

/** @param {Realm} realm */
function installFetch(realm) {
  const global = realm.global;
  const { Request } = global;
  wrapConstructor(global, "Request", ([input, ...rest]) => [
    input instanceof Request ? input : (URL.parse(input, realm.base())?.href ?? input),
    ...rest,
  ]);
  wrapMethod(global, "fetch", async (fetch, _, [input, options]) => {
    const isRequest = typeof input?.arrayBuffer === "function";
    const url = dataUrl(realm, isRequest ? input.url : input);
    const request = new Request(isRequest ? input : url, options);
    const { method, signal, redirect } = request;
    const headers = [...request.headers].filter(([name]) => name !== UNSENT_HEADER);
    // Browsers send a stream only over HTTP/2, if at all.
    const body = /^(GET|HEAD)$/.test(method) ? null : await request.arrayBuffer();
    // No other option applies in the archive. A rewritten file has lost its hash, and the replay cookie must be sent.
    const response = await fetch.call(global, url, { method, headers, body, signal, redirect });
    if (/^http/.test(response.url))
      keepCookies(realm, response, response.url, response.redirected && method === "GET" ? url : undefined);
    return response;
  });
}

/** @param {Realm} realm */
function installXmlHttpRequest(realm) {
  const requests = realm.global.XMLHttpRequest.prototype;
  /** The requests whose headers are still to come, each with its URL if it is a GET. */
  const waiting = new WeakMap();
  const onChange = (/** @type {any} */ { target: request }) => {
    if (!waiting.has(request) || !/^http/.test(request.responseURL)) return;
    const url = waiting.get(request);
    waiting.delete(request);
    keepCookies(realm, request, request.responseURL, url);
  };
  wrapMethod(requests, "open", (open, request, args) => {
    if (args.length > 1) args[1] = dataUrl(realm, args[1]);
    open.apply(request, args);
    waiting.set(request, /^GET$/i.test(args[0]) ? args[1] : undefined);
    request.addEventListener("readystatechange", onChange, true);
  });
  wrapMethod(requests, "setRequestHeader", (set, request, args) =>
    String(args[0]).toLowerCase() === UNSENT_HEADER ? undefined : set.apply(request, args),
  );
}

/**
 * The arguments for a worker. Its name carries the page's visit, which `startWorker` takes out again.
 * @param {Realm} realm
 * @param {any[]} args
 * @returns {any[]}
 */
function workerArguments(realm, [url, given]) {
  const options = typeof given === "string" ? { name: given } : { ...given };
  const [isModule, isText] = [options.type === "module", /^(blob|data):/.test(String(url))];
  const facts = { ...realm.visit, shift: String(realm.visit.shift), creator: isText ? realm.archiveUrl() : "" };
  options.name = new URLSearchParams({ ...facts, name: options.name ?? "" }).toString();
  if (!isText) return [realm.archived(url, isModule ? "wkm_" : "wkr_"), options];

  // A worker that is made of text gets the client in front of that text.
  const code = realm.global.__yb.code(realm.request("GET", String(url))?.responseText ?? "");
  const parts = [`${realm.origin}/_yearbook/client.js`, textBlob(code, "text/javascript")];
  const loader = parts.map((part) => (isModule ? `import "${part}";` : `importScripts("${part}");`)).join("");
  return [textBlob(loader, "text/javascript"), options];
}

/** @param {Realm} realm */
function installNetwork(realm) {
  const global = realm.global;
  installFetch(realm);
  installXmlHttpRequest(realm);
  wrapConstructor(global, "EventSource", ([url, ...rest]) => [dataUrl(realm, url), ...rest]);
  wrapConstructor(global, "FontFace", ([family, source, ...rest]) => [
    family,
    typeof source === "string" ? realm.css(source) : source,
    ...rest,
  ]);
  for (const name of ["Worker", "SharedWorker"]) wrapConstructor(global, name, (args) => workerArguments(realm, args));
  wrapMethod(global, "importScripts", (load, _, urls) =>
    load.apply(
      global,
      urls.map((url) => realm.archived(url, "js_")),
    ),
  );
  wrapMethod(global.Navigator?.prototype, "sendBeacon", () => true);
  Object.defineProperty(global, "origin", {
    configurable: true,
    get: () => realm.address().url.origin,
    // A page may have a variable of this name.
    set(value) {
      Object.defineProperty(global, "origin", { value, writable: true });
    },
  });

  // A service worker would outlive the page, and no Content-Security-Policy confines a peer connection.
  const never = new Promise(() => {});
  const none = {
    controller: null,
    ready: never,
    register: () => never,
    getRegistration: async () => {},
    getRegistrations: async () => [],
  };
  const workers = Object.assign(new global.EventTarget(), none);
  wrapAccessor(global.Navigator?.prototype, "serviceWorker", () => workers);
  for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection", "WebTransport"]) delete global[name];
}
