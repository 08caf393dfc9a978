// Markup, styles and scripts that a page keeps in blobs. The browser is given a rewritten copy when it is to show or
// run one, so a blob that the page reads or saves stays as it was.
/* global wrapMethod, wrapArgument */
/* exported installBlobs, archivedBlob, liveBlob, textBlob */

/** By their URLs. @type {Map<string, {type: string, source?: string, copy?: string}>} */
const blobs = new Map();
/** The URL that each copy stands for. @type {Map<string, string>} */
const copiedBlobs = new Map();

/** @param {Realm} realm */
function installBlobs(realm) {
  /** @type {WeakMap<Blob, string>} The URL that each was fetched from. */
  const sources = new WeakMap();
  wrapMethod(realm.global.Response.prototype, "blob", async (read, response) => {
    const blob = await read.call(response);
    sources.set(blob, response.url);
    return blob;
  });
  wrapMethod(realm.global.URL, "createObjectURL", (create, owner, args) => {
    const url = create.apply(owner, args);
    if (typeof args[0].type === "string") blobs.set(url, { type: args[0].type, source: sources.get(args[0]) });
    return url;
  });
  wrapArgument(realm.global.URL, "revokeObjectURL", 0, (url) => {
    const copy = blobs.get(url)?.copy;
    if (copy && copiedBlobs.delete(copy)) URL.revokeObjectURL(copy);
    blobs.delete(url);
    return url;
  });
}

/**
 * @param {string} text
 * @param {string} type
 * @returns {string} its URL
 */
function textBlob(text, type) {
  return URL.createObjectURL(new Blob([text], { type: `${type}; charset=utf-8` }));
}

/**
 * The URL to load in the place of a blob's.
 * @param {Realm} realm
 * @param {string} url
 * @param {string} modifier what it is loaded as
 * @returns {string}
 */
function archivedBlob(realm, url, modifier) {
  const [, own = "", fragment = ""] = /^([^#]*)(.*)$/s.exec(url) ?? [];
  const blob = blobs.get(own);
  const type = modifier === "js_" ? "text/javascript" : (blob?.type.split(";")[0] ?? "");
  // No viewer runs in a replayed page, so the capture is shown as any embedded PDF is.
  if (type === "application/pdf" && blob?.source && modifier !== "xhr_")
    return realm.archived(realm.live(blob.source), modifier) + fragment;
  /** @type {Map<string, ((text: string) => string) | undefined>} */
  const rewriters = new Map([
    ["text/javascript", modifier === "js_" ? realm.global.__yb.code : undefined],
    ["text/css", (/** @type {string} */ css) => realm.css(css)],
    ["text/html", realm.markup?.document.bind(realm.markup)],
  ]);
  const rewrite = rewriters.get(type);
  if (!blob || !rewrite || modifier === "xhr_") return url;
  if (!blob.copy) {
    const text = realm.request("GET", own)?.responseText ?? "";
    const changed = rewrite(text);
    blob.copy = changed === text ? own : textBlob(changed, type);
    copiedBlobs.set(blob.copy, own);
  }
  return blob.copy + fragment;
}

/**
 * @param {string} url of a blob, or of its copy
 * @returns {string} the URL that the page knows
 */
function liveBlob(url) {
  return url.replace(/^[^#]*/, (own) => copiedBlobs.get(own) ?? own);
}
