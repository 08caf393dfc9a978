// The client runs first in each replayed page and worker. The server joins these files into one function.
/* global Realm, installLocation, installNetwork, installStorage, installDom, installNavigation */
/* global watchDocument, watchNavigation, reportToBanner */

/**
 * A frame that starts empty and then loads a page can keep its window, so a window may be met twice.
 * @param {any} global
 * @param {() => string} creator
 * @returns {Realm}
 */
function install(global, creator) {
  /** @type {Realm} */
  const realm = global.__yb?.realm ?? new Realm(global, creator);

  /** Installs the client in a frame that a script has made, which no server has put the client into. */
  const adopt = (/** @type {any} */ frame) => {
    try {
      if (frame && !frame.__yb) install(frame, () => realm.archiveUrl());
    } catch {
      // It is sandboxed away from this page, and the Content-Security-Policy confines it all the same.
    }
  };
  if (!global.__yb) {
    for (const part of [installLocation, installNetwork, installStorage]) part(realm);
    if (global.document) for (const part of [installDom, installNavigation]) part(realm, adopt);
  }
  if (global.document) {
    watchDocument(realm, global.document, adopt);
    watchNavigation(realm);
  }
  return realm;
}

{
  const global = /** @type {any} */ (globalThis);
  const script = global.document?.currentScript;
  const realm = install(global, () => global.__ybCreator ?? global.parent.__yb.realm.archiveUrl());
  script?.remove();
  // They were set when the page was captured, so their dates of expiry do not count.
  for (const cookie of script?.dataset.cookies?.split("\n") ?? [])
    global.document.cookie = cookie.replace(/;\s*expires=[^;]*/i, "");
  if (script) reportToBanner(realm, script.dataset);
}
