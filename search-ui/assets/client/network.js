// What scripts request comes from the archive. This part runs in workers too.
/* global wrapMethod, wrapArgument, wrapAccessor, wrapConstructor */
/* exported installNetwork */

/** @param {Realm} realm */
function installNetwork(realm) {
  const global = realm.global;
  const { Request, XMLHttpRequest } = global;
  const data = (/** @type {unknown} */ url) => realm.archived(url === "" ? realm.base() : url, "xhr_");
  const live = (/** @type {string} */ url) => realm.live(url);

  /** A worker that is made of text gets the client in front of that text. */
  const workerUrl = (/** @type {unknown} */ url, /** @type {any} */ options) => {
    const isModule = options?.type === "module";
    if (!/^(blob|data):/.test(String(url))) return realm.archived(url, isModule ? "wkm_" : "wkr_");
    const request = new XMLHttpRequest();
    request.open("GET", url, false);
    request.send();
    const blob = (/** @type {string} */ text) => URL.createObjectURL(new Blob([text], { type: "text/javascript" }));
    const client = `${realm.origin}/_yearbook/client.js`;
    const parts = [
      blob(`self.__ybCreator = ${JSON.stringify(realm.archiveUrl())}`),
      client,
      blob(global.__yb.code(request.responseText)),
    ];
    return blob(parts.map((part) => (isModule ? `import "${part}";` : `importScripts("${part}");`)).join(""));
  };

  wrapMethod(global, "fetch", (fetch, _, [input, options]) => {
    if (!(input instanceof Request)) return fetch.call(global, data(input), options);
    const { method, headers, signal, redirect } = input;
    return fetch.call(global, data(input.url), { method, headers, signal, redirect, ...options });
  });
  // An archived file may have been rewritten, and so no longer has its hash. The replay cookie must be sent with it.
  wrapArgument(global, "fetch", 1, (options) => ({ ...options, integrity: "", credentials: "same-origin" }));
  wrapConstructor(global, "Request", ([input, ...rest]) => [
    input instanceof Request ? input : (URL.parse(input, realm.base())?.href ?? input),
    ...rest,
  ]);
  wrapAccessor(global.Response?.prototype, "url", live);
  wrapArgument(XMLHttpRequest.prototype, "open", 1, data);
  wrapAccessor(XMLHttpRequest.prototype, "responseURL", live);
  wrapConstructor(global, "EventSource", ([url, ...rest]) => [data(url), ...rest]);
  wrapConstructor(global, "FontFace", ([family, source, ...rest]) => [
    family,
    typeof source === "string" ? realm.css(source) : source,
    ...rest,
  ]);
  for (const name of ["Worker", "SharedWorker"])
    wrapConstructor(global, name, ([url, options]) => [workerUrl(url, options), options]);
  wrapMethod(global, "importScripts", (load, _, urls) =>
    load.apply(
      global,
      urls.map((url) => realm.archived(url, "js_")),
    ),
  );
  wrapMethod(global.Navigator?.prototype, "sendBeacon", () => true);
  Object.defineProperty(global, "origin", { get: () => realm.address().url.origin, configurable: true });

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
