// A PDF within a page. Browsers run no viewer in a sandbox, so the server sends a placeholder with the file's text. The
// placeholder tells the banner where it is, and the banner lays a viewer over it, outside the sandbox.
/* exported PDF_TYPE, loadPdfAsPage, askForViewer */

const PDF_TYPE = /^\s*application\/(x-)?pdf\b/i;
/** Menus and dialogs can cover the placeholder without any event, so it looks this often. */
const LOOK_MILLISECONDS = 200;
/** The distance between the rows that are tested for cover. A menu or a fixed header is higher. */
const ROW_PIXELS = 24;

/**
 * Makes an `object` or `embed` that names a PDF load it as a page, which is the placeholder.
 * @param {any} element
 */
function loadPdfAsPage(element) {
  const source = URL.parse(element.data ?? element.src);
  const isPdf = element.type ? PDF_TYPE.test(element.type) : /\.pdf$/i.test(source?.pathname ?? "");
  // The type is changed already if a script has set it.
  if (!isPdf || !source || !element.parentNode || element.hasAttribute("data-yb-type")) return;
  // An element that has once fallen back to its content loads nothing more.
  const fresh = element.cloneNode(true);
  fresh.setAttribute("type", "application/pdf");
  element.replaceWith(fresh);
}

/**
 * Where a frame's content is in the outermost page, and the tallest band of it that nothing covers.
 * @param {any} global
 * @returns {{left: number, top: number, width: number, height: number, from: number, to: number} | null} null if unseen
 */
function placeOf(global) {
  const [width, height] = [global.frameElement?.clientWidth ?? 0, global.frameElement?.clientHeight ?? 0];
  /** @type {{frame: any, left: number, top: number}[]} */
  const frames = [];
  let [left, top, page] = [0, 0, global];
  for (let frame; (frame = page.frameElement); page = frame.ownerDocument.defaultView) {
    const box = frame.getBoundingClientRect();
    [left, top] = [left + box.left + frame.clientLeft, top + box.top + frame.clientTop];
    frames.push({ frame, left, top });
  }
  const view = page.visualViewport;
  const [first, last] = [Math.ceil(Math.max(0, -top)), Math.floor(Math.min(height, view.height - top)) - 1];
  const [start, end] = [Math.max(0, -left), Math.min(width, view.width - left)];
  const isFree = (/** @type {number} */ row) =>
    row >= first &&
    row <= last &&
    [0.1, 0.5, 0.9].every((share) =>
      frames.every(
        ({ frame, left, top }) =>
          frame.getRootNode().elementFromPoint(left + start + share * (end - start), top + row) === frame,
      ),
    );
  let [from, to] = [0, -1];
  for (let row = first, since = first; row <= last && start < end; row += ROW_PIXELS) {
    if (!isFree(row)) since = row + ROW_PIXELS;
    else if (row - since > to - from) [from, to] = [since, row];
  }
  if (to < from) return null;
  while (isFree(from - 1)) from--;
  while (isFree(to + 1)) to++;
  // The banner clips a viewer at the window's edges.
  return { left, top, width, height, from: from <= first + 1 ? 0 : from, to: to >= last - 1 ? height : to + 1 };
}

/**
 * Runs in the placeholder, and keeps the banner informed of its place.
 * @param {Realm} realm
 * @param {string} timestamp of the PDF's capture
 */
function askForViewer(realm, timestamp) {
  const global = realm.global;
  if (!global.navigator.pdfViewerEnabled) return;
  const viewer = { id: Math.random(), timestamp, url: realm.address().url.href };
  let reported = "null";
  const report = (/** @type {object?} */ place) => {
    if (JSON.stringify(place) === reported) return;
    reported = JSON.stringify(place);
    global.top.postMessage({ viewer, place }, "*");
  };
  const look = () => report(placeOf(global));
  const watching = new AbortController();
  for (let page = global; page.frameElement;) {
    page = page.frameElement.ownerDocument.defaultView;
    page.addEventListener("scroll", look, { capture: true, passive: true, signal: watching.signal });
  }
  global.setInterval(look, LOOK_MILLISECONDS);
  global.addEventListener("pagehide", () => (watching.abort(), report(null)));
}
