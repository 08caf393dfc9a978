// Each archived site has storage of its own for each crawl, so that what one capture has stored never shows in another.
// All sites share the replay origin, so this is done by a prefix on each name.
/* global installCookies, proxy, wrapAccessor, wrapArgument, wrapConstructor, wrapMethod */
/* exported installStorage */

/** @param {Realm} realm */
function installStorage(realm) {
  const global = realm.global;
  const prefix = () => `${realm.visit.crawl} ${realm.address().url.origin} `;
  installDatabases(realm, prefix);
  installCaches(realm, prefix);
  if (!global.document) return;

  try {
    installCookies(
      realm,
      areaWithin(realm, global.sessionStorage, () => `${realm.visit.crawl} `),
    );
    const [seen, methods] = [new Map(), new Map()];
    for (const name of ["localStorage", "sessionStorage"]) {
      const storage = siteStorage(areaWithin(realm, global[name], prefix), global.Storage.prototype, methods);
      seen.set(global[name], storage);
      Object.defineProperty(global, name, { get: () => storage, configurable: true });
    }
    // Pages add to the prototype, and wrap what it has.
    for (const name of ["getItem", "setItem", "removeItem", "clear", "key"])
      wrapMethod(global.Storage.prototype, name, (real, owner, args) =>
        (methods.get(owner)?.[name] ?? real).apply(owner, args),
      );
    const events = global.StorageEvent.prototype;
    const realKey = Object.getOwnPropertyDescriptor(events, "key")?.get;
    const dropForeign = (/** @type {StorageEvent} */ event) =>
      event.isTrusted && !realKey?.call(event)?.startsWith(prefix()) && event.stopImmediatePropagation();
    global.addEventListener("storage", dropForeign, true);
    wrapAccessor(events, "key", (key) => key && withoutPrefix(key, prefix));
    wrapAccessor(events, "url", (url) => realm.live(url));
    wrapAccessor(events, "storageArea", (area) => seen.get(area) ?? area);
  } catch {
    // The reader's browser forbids storage, so cookies last as long as the page.
    const inMemory = new Map();
    installCookies(realm, { getItem: (key) => inMemory.get(key), setItem: (key, value) => inMemory.set(key, value) });
  }
}

/**
 * @param {string} name
 * @param {() => string} prefix
 * @returns {string}
 */
function withoutPrefix(name, prefix) {
  return name.startsWith(prefix()) ? name.slice(prefix().length) : name;
}

/**
 * @param {string[]} names
 * @param {() => string} prefix
 * @returns {string[]} those that have the prefix, without it
 */
function namesWithin(names, prefix) {
  const start = prefix();
  return names.filter((name) => name.startsWith(start)).map((name) => name.slice(start.length));
}

/**
 * IndexedDB, and the other things that an origin shares by name.
 * @param {Realm} realm
 * @param {() => string} prefix
 */
function installDatabases(realm, prefix) {
  const global = realm.global;
  const prefixed = (/** @type {unknown} */ name) => prefix() + name;
  for (const name of ["open", "deleteDatabase"]) wrapArgument(global.IDBFactory?.prototype, name, 0, prefixed);
  wrapMethod(global.IDBFactory?.prototype, "databases", async (list, factory) => {
    /** @type {{name: string, version: number}[]} */
    const all = await list.call(factory);
    return all.flatMap(({ name, version }) => namesWithin([name], prefix).map((name) => ({ name, version })));
  });
  wrapArgument(global.LockManager?.prototype, "request", 0, prefixed);
  wrapConstructor(global, "BroadcastChannel", (args) => args.map(prefixed));
  for (const kind of [global.IDBDatabase, global.Lock, global.BroadcastChannel])
    wrapAccessor(kind?.prototype, "name", (name) => withoutPrefix(name, prefix));
  wrapMethod(global.StorageManager?.prototype, "getDirectory", async (open, manager) =>
    (await open.call(manager)).getDirectoryHandle(encodeURIComponent(prefix()), { create: true }),
  );
}

/**
 * The Cache API. Its keys are live URLs.
 * @param {Realm} realm
 * @param {() => string} prefix
 */
function installCaches(realm, prefix) {
  const { CacheStorage, Cache, fetch } = realm.global;
  if (!CacheStorage) return;
  const key = (/** @type {any} */ request) => (request.url ? request : new URL(request, realm.base()).href);
  for (const name of ["open", "has", "delete"]) wrapArgument(CacheStorage.prototype, name, 0, (own) => prefix() + own);
  wrapMethod(CacheStorage.prototype, "keys", async (list, caches) => namesWithin(await list.call(caches), prefix));
  const { keys } = CacheStorage.prototype;
  wrapMethod(CacheStorage.prototype, "match", async (match, caches, [request, options]) => {
    for (const name of options?.cacheName === undefined ? await keys.call(caches) : [options.cacheName]) {
      const response = await match.call(caches, key(request), { ...options, cacheName: prefix() + name });
      if (response) return response;
    }
  });

  for (const name of ["put", "match", "matchAll", "delete", "keys"]) wrapArgument(Cache.prototype, name, 0, key);
  const addAll = async (/** @type {Cache} */ cache, /** @type {Iterable<any>} */ requests) => {
    const fetched = [];
    for (const request of requests) fetched.push({ request, response: await fetch(request) });
    if (fetched.some(({ response }) => !response.ok)) throw new TypeError("Request failed");
    for (const { request, response } of fetched) await cache.put(request, response);
  };
  wrapMethod(Cache.prototype, "add", (_, cache, [request]) => addAll(cache, [request]));
  wrapMethod(Cache.prototype, "addAll", (_, cache, [requests]) => addAll(cache, requests));
}

/**
 * The methods of a `Storage`, for the keys that start with a prefix.
 * @param {Realm} realm
 * @param {Storage} real
 * @param {() => string} prefix
 */
function areaWithin(realm, real, prefix) {
  const { getItem, setItem, removeItem } = Object.getPrototypeOf(real);
  return {
    keys: () => namesWithin(Object.keys(real), prefix),
    getItem: (/** @type {string} */ key) => getItem.call(real, prefix() + key),
    removeItem: (/** @type {string} */ key) => removeItem.call(real, prefix() + key),
    setItem(/** @type {string} */ key, /** @type {string} */ value) {
      try {
        setItem.call(real, prefix() + key, value);
      } catch {
        // All crawls share one quota, so the others make room.
        for (const other of Object.keys(real))
          if (!other.startsWith(`${realm.visit.crawl} `)) removeItem.call(real, other);
        setItem.call(real, prefix() + key, value);
      }
    },
  };
}

/**
 * What a page takes for a `Storage`.
 * @param {ReturnType<typeof areaWithin>} area
 * @param {object} prototype
 * @param {Map<object, object>} register it gets the methods of each storage
 * @returns {object}
 */
function siteStorage({ keys, getItem, setItem, removeItem }, prototype, register) {
  /** @type {Record<PropertyKey, any>} */
  const methods = {
    getItem,
    // With modules in store, MediaWiki would ask for a bundle of the others, which no crawl has asked for.
    setItem: (/** @type {string} */ key, /** @type {string} */ value) =>
      String(key).startsWith("MediaWikiModuleStore:") ? undefined : setItem(key, value),
    removeItem,
    clear: () => keys().forEach(removeItem),
    key: (/** @type {number} */ index) => keys()[index] ?? null,
  };
  const item = (/** @type {string | symbol} */ key) =>
    typeof key === "string" ? (getItem(key) ?? undefined) : undefined;
  const storage = proxy(Object.create(prototype), {
    get: (_, key) => (key === "length" ? keys().length : key in prototype ? Reflect.get(prototype, key) : item(key)),
    set: (_, key, value) => (methods.setItem(String(key), value), true),
    has: (_, key) => key in prototype || item(key) !== undefined,
    deleteProperty: (_, key) => (removeItem(String(key)), true),
    ownKeys: keys,
    getOwnPropertyDescriptor: (_, key) =>
      item(key) === undefined ? undefined : { value: item(key), enumerable: true, writable: true, configurable: true },
  });
  register.set(storage, methods);
  return storage;
}
