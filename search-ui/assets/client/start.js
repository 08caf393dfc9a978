// The client runs first in each replayed page and worker. The server joins these files into one function.
/* global Realm, installLocation, installTime, installBlobs, installNetwork, installResponses, installStorage */
/* global installDom, installNavigation, watchDocument, watchNavigation, reportToBanner, outermost, seedRandom */

/**
 * A frame that starts empty and then loads a page can keep its window, so a window may be met twice.
 * @param {any} global
 * @param {() => string} creator
 * @param {Visit} visit
 * @returns {Realm}
 */
function install(global, creator, visit) {
  /** @type {Realm} */
  const realm = global.__yb?.realm ?? new Realm(global, creator, visit);

  /** Installs the client in a frame that a script has made, which no server has put the client into. */
  const adopt = (/** @type {any} */ frame) => {
    try {
      if (frame && !frame.__yb) install(frame, () => realm.archiveUrl(), realm.visit);
    } catch {
      // It is sandboxed away from this page, and the Content-Security-Policy confines it all the same.
    }
  };
  if (!global.__yb) {
    for (const part of [installLocation, installTime, installBlobs, installNetwork, installResponses, installStorage])
      part(realm);
    seedRandom(realm);
    if (global.document) for (const part of [installDom, installNavigation]) part(realm, adopt);
  }
  if (global.document) {
    watchDocument(realm, global.document, adopt);
    watchNavigation(realm);
  }
  return realm;
}

/**
 * A worker's name holds what its creator has to tell it, and the name that the page gave.
 * @param {any} global
 */
function startWorker(global) {
  const {
    shift = 0,
    zone = "UTC",
    crawl = "",
    creator = "",
    name = "",
  } = Object.fromEntries(new URLSearchParams(global.name));
  if (global.__yb) return;
  install(global, () => creator, { shift: Number(shift), zone, crawl });
  Object.defineProperty(global, "name", { value: name, writable: true, configurable: true });
}

/**
 * @param {any} global
 * @param {HTMLScriptElement} script whose attributes say what the server knows of the capture
 */
function startPage(global, script) {
  const { timestamp = "", zone = "UTC", crawl = "", modified, cookies, redirect, creator } = script.dataset;
  const captured = Date.parse(timestamp.replace(/(....)(..)(..)(..)(..)(..)/, "$1-$2-$3T$4:$5:$6Z"));
  // A frame is part of its page's visit, whenever it was captured itself.
  const visit = outermost(global).__yb?.realm.visit ?? { shift: captured - Date.now() || 0, zone, crawl };
  const parent = global.frameElement?.ownerDocument.defaultView;
  const realm = install(global, () => creator ?? parent.__yb.realm.archiveUrl(), visit);
  script.remove();
  realm.modified = modified;
  for (const [, url = "", cookie = ""] of cookies?.matchAll(/^(\S+) (.*)$/gm) ?? [])
    realm.setCookie?.(cookie, new URL(url));
  if (redirect) global.location.replace(redirect + (redirect.includes("#") ? "" : global.location.hash));
  else reportToBanner(realm, script.dataset);
}

{
  const global = /** @type {any} */ (globalThis);
  if (global.document) startPage(global, global.document.currentScript);
  else startWorker(global);
}
