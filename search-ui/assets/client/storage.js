// Each archived site has cookies and storage of its own. Its cookies are never real ones: those would be sent to the
// archive's pages origin too, since cookies are shared between ports.
/* global wrapAccessor, wrapArgument */
/* exported installStorage */

/** @typedef {{name: string, value: string, domain: string, subdomains: boolean, path: string, expires: number | null}} Cookie */

/** @param {Realm} realm */
function installStorage(realm) {
  const global = realm.global;
  const prefix = () => `${realm.address().url.origin} `;
  for (const name of ["open", "deleteDatabase"])
    wrapArgument(global.IDBFactory?.prototype, name, 0, (database) => prefix() + database);
  if (!global.document) return;

  /** @type {Pick<Storage, "getItem" | "setItem">} */
  let jar;
  try {
    jar = global.sessionStorage;
    for (const name of ["localStorage", "sessionStorage"]) {
      const storage = siteStorage(global[name], prefix, global.Storage.prototype);
      Object.defineProperty(global, name, { get: () => storage, configurable: true });
    }
  } catch {
    // The reader's browser forbids storage, so cookies last as long as the page.
    const inMemory = new Map();
    jar = { getItem: (key) => inMemory.get(key), setItem: (key, value) => inMemory.set(key, value) };
  }

  /** @type {() => Cookie[]} */
  const all = () =>
    JSON.parse(jar.getItem("cookies") ?? "[]").filter(
      (/** @type {Cookie} */ { expires }) => (expires ?? Infinity) > Date.now(),
    );
  const read = () => {
    const { hostname, pathname } = realm.address().url;
    const applies = (/** @type {Cookie} */ { domain, subdomains, path }) =>
      (hostname === domain || (subdomains && hostname.endsWith(`.${domain}`))) &&
      `${pathname}/`.startsWith(path.replace(/\/?$/, "/"));
    return all().filter(applies).map(({ name, value }) => (name ? `${name}=${value}` : value)).join("; "); // prettier-ignore
  };
  const write = (/** @type {unknown} */ line) => {
    const cookie = parseCookie(String(line), realm.address().url);
    const differs = (/** @type {Cookie} */ other) =>
      /** @type {const} */ (["name", "domain", "path"]).some((key) => other[key] !== cookie?.[key]);
    if (cookie) jar.setItem("cookies", JSON.stringify([...all().filter(differs), cookie]));
  };
  wrapAccessor(global.Document.prototype, "cookie", read, write);
  delete global.cookieStore;
}

/**
 * @param {string} line
 * @param {URL} page
 * @returns {Cookie | null} null if the page may not set it
 */
function parseCookie(line, page) {
  const [first, ...rest] = line.split(";").map((part) => /^\s*([^=]*?)\s*(?:=\s*(.*?)\s*)?$/s.exec(part) ?? []);
  const attributes = new Map(rest.map(([, key, value]) => [key?.toLowerCase(), value ?? ""]));
  const [name, value] = first[2] === undefined ? ["", first[1] ?? ""] : [first[1] ?? "", first[2]];
  const stated = attributes.get("domain")?.replace(/^\./, "").toLowerCase();
  const path = attributes.get("path")?.startsWith("/") ? attributes.get("path") : page.pathname.replace(/\/[^/]*$/, "");
  const age = attributes.get("max-age");
  const expires = age ? Date.now() + 1000 * Number(age) : Date.parse(attributes.get("expires") ?? "");
  if (stated && !`.${page.hostname}`.endsWith(`.${stated}`)) return null;
  return {
    name,
    value,
    domain: stated || page.hostname,
    subdomains: !!stated,
    path: path || "/",
    expires: isNaN(expires) ? null : expires,
  };
}

/**
 * The part of a storage whose keys start with the site's prefix.
 * @param {Storage} real
 * @param {() => string} prefix
 * @param {object} prototype
 * @returns {object}
 */
function siteStorage(real, prefix, prototype) {
  const keys = () => Object.keys(real).flatMap((key) => (key.startsWith(prefix()) ? [key.slice(prefix().length)] : []));
  /** @type {Record<PropertyKey, any>} */
  const methods = {
    getItem: (/** @type {string} */ key) => real.getItem(prefix() + key),
    // With modules in store, MediaWiki would ask for a bundle of the others, which no crawl has asked for.
    setItem: (/** @type {string} */ key, /** @type {string} */ value) =>
      String(key).startsWith("MediaWikiModuleStore:") ? undefined : real.setItem(prefix() + key, value),
    removeItem: (/** @type {string} */ key) => real.removeItem(prefix() + key),
    clear: () => keys().forEach(methods.removeItem),
    key: (/** @type {number} */ index) => keys()[index] ?? null,
    get length() {
      return keys().length;
    },
  };
  const item = (/** @type {string | symbol} */ key) =>
    typeof key === "string" ? (methods.getItem(key) ?? undefined) : undefined;
  return new Proxy(Object.create(prototype), {
    get: (_, key) => (key in methods ? methods[key] : item(key)),
    set: (_, key, value) => (methods.setItem(String(key), value), true),
    has: (_, key) => key in methods || item(key) !== undefined,
    deleteProperty: (_, key) => (methods.removeItem(String(key)), true),
    ownKeys: keys,
    getOwnPropertyDescriptor: (_, key) =>
      item(key) === undefined ? undefined : { value: item(key), enumerable: true, writable: true, configurable: true },
  });
}
