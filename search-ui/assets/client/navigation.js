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
    let found = frame.name === name ? frame : undefined;
    // A page may have a variable called `length`.
    for (let index = 0; !found && frame[index]; index++) found = frameNamed(frame[index], name);
    return found;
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
      { _self: global, _parent: global.frameElement?.ownerDocument.defaultView ?? global, _top: outermost(global) }[
        String(name)
      ] ?? frameNamed(outermost(global), name);
    const requested = () => (url && url !== "about:blank" ? outermost(global) : popUp(global.document));
    const target = own ?? (global.navigator.userActivation?.isActive ? requested() : null);
    if (url && url !== "about:blank") target?.location.assign(realm.archived(url, "mp_"));
    return target;
  });

  wrapMethod(
    global.HTMLFormElement.prototype,
    "submit",
    (submit, form) => (keepInFrame(global, form), submit.call(form)),
  );

  // Between themselves, archived frames see each other's live origins.
  wrapAccessor(global.MessageEvent.prototype, "origin", (origin, event) =>
    origin === realm.origin ? (event.source?.__yb?.realm ?? realm).address().url.origin : origin,
  );
}

/** @param {Realm} realm */
function watchNavigation(realm) {
  const global = realm.global;
  const { fetch } = global;

  // For what was not rewritten. Where a browser lacks this event, the banner's frame still blocks the way out.
  global.navigation?.addEventListener("navigate", (/** @type {any} */ event) => {
    if (event.destination.url.startsWith("blob:") && event.downloadRequest !== null) return;
    const archived = realm.archived(event.destination.url, "mp_");
    if (archived === event.destination.url || !event.cancelable) return;
    event.preventDefault();
    global.location[event.navigationType === "replace" ? "replace" : "assign"](archived);
  });

  for (const [type, selector] of Object.entries({ click: "a, area", submit: "form" })) {
    global.addEventListener(
      type,
      (/** @type {any} */ event) => keepInFrame(global, event.target.closest?.(selector)),
      true,
    );
  }

  global.addEventListener("click", (/** @type {any} */ event) => {
    const link = event.target.closest?.("a[download], area[download]");
    if (!link || event.defaultPrevented || !/^https?:/.test(link.href)) return;
    event.preventDefault();
    save(realm, fetch(link.href), link.href, link.download);
  });
}

/**
 * A browser's own download does not send the replay cookie if the frame is of another site, so the page fetches the file.
 * @param {Realm} realm
 * @param {Promise<Response>} fetched
 * @param {string} url
 * @param {string} name
 */
async function save(realm, fetched, url, name) {
  const global = realm.global;
  const response = await fetched;
  // Navigating there shows why the file is missing, or saves it under the name that its server gave.
  if (!response.ok || /^attachment/i.test(response.headers.get("Content-Disposition") ?? "")) {
    await response.body?.cancel();
    return global.location.assign(realm.archived(url, response.ok ? "xhr_" : "mp_"));
  }
  const link = global.document.createElement("a");
  link.href = URL.createObjectURL(await response.blob());
  const own = new URL(response.url).pathname.replace(/.*\//, "");
  // Unlike decodeURIComponent, this takes escapes that are not UTF-8.
  link.download = name || new URLSearchParams(`name=${own.replace(/[+&]/g, encodeURIComponent)}`).get("name");
  link.click();
}

/**
 * Points a link or form that would open a window, or navigate one above the page, at the page's own frame.
 * @param {any} global
 * @param {Element | undefined} link
 */
function keepInFrame(global, link) {
  const target = link?.getAttribute("target") ?? global.document.querySelector("base[target]")?.getAttribute("target");
  const page = outermost(global);
  if (!link || !target || target === "_self" || (target === "_parent" && page !== global) || frameNamed(page, target))
    return;
  if (page !== global) page.name ||= "yearbook-page";
  link.setAttribute("target", page === global ? "_self" : page.name);
}

/**
 * An empty window for a script to write into, which is a dialog over the page.
 * @param {Document} document
 * @returns {Window | null}
 */
function popUp(document) {
  const dialog = document.documentElement.appendChild(document.createElement("dialog"));
  dialog.innerHTML = `<form method="dialog"><button>Close</button></form><iframe style="width: 80vw; height: 75vh; border: 0"></iframe>`;
  dialog.addEventListener("close", () => dialog.remove());
  dialog.showModal();
  return dialog.querySelector("iframe")?.contentWindow ?? null;
}
