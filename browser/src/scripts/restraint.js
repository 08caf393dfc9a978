// Keeps a page from sending what a reader's visit would only report or submit.
/* global intercept */
/* exported restrain */

function restrain() {
  /** A request that is made only when the page asks for its response. */
  class Deferred extends Promise {
    /** @param {() => Promise<any>} send */
    constructor(send) {
      super(() => {});
      /** @type {Promise<any>} */
      let sent;
      this.send = () => (sent ??= send());
    }
    /**
     * @param {any} [read]
     * @param {any} [failed]
     * @returns {Promise<any>}
     */
    then(read, failed) {
      const chain = () => this.send().then(read, failed);
      return typeof read === "function" ? chain() : new Deferred(chain);
    }
    /**
     * @param {any} [ended]
     * @returns {Promise<any>}
     */
    finally(ended) {
      return new Deferred(() => this.send().finally(ended));
    }
  }

  // A POST whose response nothing reads can only be meant to change something, or to count the visit.
  intercept(window, "fetch", (send, _, [input, options]) => {
    const option = (/** @type {string} */ name) => options?.[name] ?? input?.[name];
    const request = () => send.call(window, input, options);
    if (String(option("method")).toUpperCase() !== "POST") return request();
    const isBeacon = option("keepalive") || option("mode") === "no-cors";
    return new Deferred(isBeacon ? () => new Promise(() => {}) : request);
  });
  /** @type {WeakSet<XMLHttpRequest>} The asynchronous POSTs. */
  const posts = new WeakSet();
  /** @type {WeakSet<XMLHttpRequest>} */
  const read = new WeakSet();
  intercept(XMLHttpRequest.prototype, "open", (open, own, args) => {
    posts[String(args[0]).toUpperCase() === "POST" && args[2] !== false ? "add" : "delete"](own);
    return open.apply(own, args);
  });
  intercept(EventTarget.prototype, "addEventListener", (add, own, args) => {
    if (own instanceof XMLHttpRequest && /^(load|loadend|readystatechange)$/.test(args[0])) read.add(own);
    return add.apply(own, args);
  });
  intercept(XMLHttpRequest.prototype, "send", (send, own, args) => {
    if (!posts.has(own)) return send.apply(own, args);
    // A handler may be set just after the call.
    queueMicrotask(() => {
      if (read.has(own) || own.onload || own.onloadend || own.onreadystatechange) send.apply(own, args);
    });
  });

  HTMLFormElement.prototype.submit = () => {};
  addEventListener("submit", (event) => (event.preventDefault(), event.stopImmediatePropagation()), true);

  // It has no network, and an application that knows so asks for nothing.
  Object.defineProperty(Navigator.prototype, "onLine", { get: () => true });
  // A service worker would fetch all that it keeps for later, and replay runs none.
  if (window.ServiceWorkerContainer) ServiceWorkerContainer.prototype.register = () => new Promise(() => {});
}
