// `__yb`, through which rewritten scripts reach what no script can redefine: `location`, `top` and `eval`.
/* global proxy, wrapArgument, wrapConstructor */
/* exported URL_PARTS, installLocation, outermost */

const URL_PARTS = /** @type {const} */ ([
  "href",
  "origin",
  "protocol",
  "host",
  "hostname",
  "port",
  "pathname",
  "search",
  "hash",
]);

/**
 * The window that the archived page takes for the top one: the banner's frame.
 * @param {any} frame
 * @returns {any}
 */
function outermost(frame) {
  try {
    while (frame.frameElement) frame = frame.frameElement.ownerDocument.defaultView;
  } catch {
    // Some browsers refuse to reveal a frame element on another origin.
  }
  return frame;
}

/**
 * A proxy for a `Location`, which returns and accepts live URLs.
 * @param {Realm} realm
 * @param {Location} real
 * @returns {object}
 */
function liveLocation(realm, real) {
  const read = () =>
    new URL(real.href.startsWith("blob:") && !realm.global.document ? realm.address().url : realm.live(real.href));
  const archived = (/** @type {unknown} */ url) => realm.archived(url, realm.address().modifier);
  const location = Object.create(Object.getPrototypeOf(real), {
    assign: { enumerable: true, value: (/** @type {unknown} */ url) => real.assign(archived(url)) },
    replace: { enumerable: true, value: (/** @type {unknown} */ url) => real.replace(archived(url)) },
    reload: { enumerable: true, value: () => real.reload() },
    toString: { enumerable: true, value: () => read().href },
    ancestorOrigins: { enumerable: true, value: Object.assign([], { contains: () => false, item: () => null }) },
  });
  for (const part of URL_PARTS) {
    const set = (/** @type {string} */ value) => {
      if (part === "hash") real.hash = value;
      else real.href = archived(part === "href" ? value : Object.assign(read(), { [part]: value }).href);
    };
    Object.defineProperty(location, part, { enumerable: true, get: () => read()[part], set });
  }
  return location;
}

/** @param {Realm} realm */
function installLocation(realm) {
  const global = realm.global;
  const [proxies, realEval, { toString }] = [new WeakMap(), global.eval, Object.prototype];
  // The global itself must stay, since no other function can see its caller's variables.
  const indirectEval = proxy(realEval, { apply: (_, __, [source]) => realEval(code(source)) });

  /** @type {(value: any) => boolean} */
  const isLocation = (value) => {
    try {
      return /Location]$/.test(toString.call(value));
    } catch {
      return false;
    }
  };

  /** What a script should see in the place of a value that it read as `location`, `top` or `eval`. */
  const seen = (/** @type {any} */ value) => {
    if (typeof value !== "object" || value === null) return value === realEval ? indirectEval : value;
    if (global.document && value === global.top) return outermost(global);
    if (!proxies.has(value) && isLocation(value)) {
      const live = liveLocation(realm, value);
      proxies.set(value, live).set(live, live);
    }
    return proxies.get(value) ?? value;
  };

  /** What to assign to something called `location` that holds `current`. */
  const to = (/** @type {any} */ current, /** @type {any} */ value) =>
    current === global.location && typeof value !== "object" ? realm.archived(value, realm.address().modifier) : value;

  /** The object to take `.location`, `.top` or `.eval` of. Only a window or a document needs a proxy. */
  const on = (/** @type {any} */ object) => {
    if (object == null || !(object === global || object.window === object || object.nodeType === 9)) return object;
    return proxy(Object.create(null), {
      get: (_, name) => ((name === "eval" && object.__yb) || seen)(object[name]),
      set: (_, name, value) => Reflect.set(object, name, name === "location" ? realm.archived(value, "mp_") : value),
    });
  };

  const WRAPPED = /\b(location|top|import|eval|postMessage)\b/;
  /** A string or a number, unless it is a name that is wrapped. */
  const LITERAL = /(["'])(?!(?:location|top|eval|postMessage)\1)(?:(?!\1)[^\\\n]|\\.)*\1|(["'])\w+\2|\b\d[\w.]*/g;
  /** A handler is no longer, and a page has no more kinds of them. */
  const [MAX_HANDLER_CHARS, MAX_HANDLERS] = [1000, 1000];
  /** @type {Map<string, string>} */
  const handlers = new Map();
  const rewritten = (/** @type {string} */ source) => {
    const rewriter = `${realm.origin}/_yearbook/rewrite/${realm.address().date}js_/${realm.base()}`;
    return realm.request("POST", rewriter, {}, source)?.responseText ?? source;
  };

  /**
   * Has the server rewrite code that a script made, as it does the scripts that it serves. The page waits for each
   * request, so the handlers of a table's rows, which differ only in their values, share one.
   */
  const code = (/** @type {any} */ source) => {
    if (typeof source !== "string" || !WRAPPED.test(source)) return source;
    if (source.length > MAX_HANDLER_CHARS) return rewritten(source);
    /** @type {string[]} */
    const values = [];
    const form = source.replace(LITERAL, (value, _, isName) => (isName ? value : `__yb${values.push(value) - 1}_`));
    // With a comment, a pattern or a template, what looks like a string may be none.
    if (/[/`]|\bimport\b/.test(form) || /__yb\d/.test(source)) return rewritten(source);
    if (handlers.size === MAX_HANDLERS) handlers.clear();
    const known = handlers.get(form) ?? rewritten(form);
    handlers.set(form, known);
    return known.replace(/__yb(\d+)_/g, (_, place) => values[place]);
  };

  /** A bare specifier is left for the import map. */
  const module = (/** @type {unknown} */ specifier, /** @type {string} */ base) =>
    /^(\.{0,2}\/|https?:|blob:)/i.test(String(specifier)) ? realm.archived(specifier, "js_", base) : specifier;

  /**
   * The origin to send a message to. Wrapping `postMessage` itself would make its owner the message's source.
   * @type {(to: any) => any}
   */
  const target = (to) => {
    if (typeof to === "string") return to === "*" ? to : "/";
    return to?.targetOrigin ? { ...to, targetOrigin: target(to.targetOrigin) } : to;
  };

  Object.defineProperty(global, "__yb", { value: Object.assign(seen, { on, to, code, module, target, realm }) });
  for (const timer of ["setTimeout", "setInterval"]) wrapArgument(global, timer, 0, code);
  wrapConstructor(global, "Function", (args) => args.map((part, at) => (at === args.length - 1 ? code(part) : part)));
}
