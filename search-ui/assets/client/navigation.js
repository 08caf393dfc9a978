// Wherever a page goes, it stays in the archive and in the banner's frame.
/* global outermost, wrapMethod, wrapArgument, wrapAccessor */
/* exported installNavigation, watchNavigation */

/**
 * @param {any} frame
 * @param {string} name
 * @returns {any} the frame of that name at or below `frame`, if there is one
 */
function frameNamed(frame, name) {
  try {
    return frame.name === name ? frame : Array.from(frame, (child) => frameNamed(child, name)).find(Boolean);
  } catch {
    return undefined;
  }
}

/** @param {Realm} realm */
function installNavigation(realm) {
  const global = realm.global;
  if (outermost(global) === global)
    Object.defineProperty(global, "parent", { value: global, writable: true, configurable: true });

  for (const name of ["pushState", "replaceState"]) {
    wrapArgument(global.History.prototype, name, 2, (url) =>
      realm.archived(url === "" ? realm.address().url : url, realm.address().modifier),
    );
  }
  for (const name of ["oldURL", "newURL"])
    wrapAccessor(global.HashChangeEvent.prototype, name, (url) => realm.live(url));

  // No window can be opened, so what a reader asks for opens in the frame. What a page opens unasked does not open.
  wrapMethod(global, "open", (_, __, [url = "", name = "_blank"]) => {
    const own =
      { _self: global, _parent: global.parent, _top: outermost(global) }[String(name)] ??
      frameNamed(outermost(global), name);
    const target = own ?? (global.navigator.userActivation?.isActive && url ? outermost(global) : null);
    if (url) target?.location.assign(realm.archived(url, "mp_"));
    return target;
  });

  // Between themselves, archived frames see each other's live origins.
  wrapAccessor(global.MessageEvent.prototype, "origin", (origin, event) =>
    origin === realm.origin ? (event.source?.__yb?.realm ?? realm).address().url.origin : origin,
  );
}

/** @param {Realm} realm */
function watchNavigation(realm) {
  const global = realm.global;

  // For what was not rewritten. Where a browser lacks this event, the banner's frame still blocks the way out.
  global.navigation?.addEventListener("navigate", (/** @type {any} */ event) => {
    const archived = realm.archived(event.destination.url, "mp_");
    if (archived === event.destination.url || !event.cancelable) return;
    event.preventDefault();
    global.location[event.navigationType === "replace" ? "replace" : "assign"](archived);
  });

  const keepInFrame = (/** @type {any} */ event) => {
    const link = event.target.closest?.(event.type === "click" ? "a, area" : "form");
    const target =
      link?.getAttribute("target") ?? global.document.querySelector("base[target]")?.getAttribute("target");
    const page = outermost(global);
    if (!link || !target || target === "_self" || (target === "_parent" && page !== global) || frameNamed(page, target))
      return;
    if (page !== global) page.name ||= "yearbook-page";
    link.setAttribute("target", page === global ? "_self" : page.name);
  };
  for (const type of ["click", "submit"]) global.addEventListener(type, keepInFrame, true);
}
