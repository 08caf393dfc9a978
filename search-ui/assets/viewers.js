// Lays the browser's PDF viewer over each place in the replayed page that asks for one. A viewer cannot run in that
// page's sandbox. Archived scripts can send these messages too, so a viewer only ever loads a `pdf_` address, stays
// within the page's area, and is in a closed shadow root, where no script of the page can reach it.
(() => {
  "use strict";

  /** Each takes a process's worth of memory. The one that was out of sight longest makes room. */
  const MAX_VIEWERS = 8;
  /** A frame that is removed need not say so. */
  const SWEEP_MILLISECONDS = 250;
  const frame = /** @type {HTMLIFrameElement | null} */ (document.getElementById("capture"));
  if (!frame) return;
  const replay = new URL(frame.src).origin;
  const layer = Object.assign(document.createElement("div"), { id: "viewers" });
  const root = layer.attachShadow({ mode: "closed" });
  /** By their ids, in the order of their last messages. @type {Map<unknown, {element: HTMLIFrameElement, source: any}>} */
  const viewers = new Map();

  addEventListener("message", ({ origin, source, data }) => {
    if (origin !== replay || !data?.viewer) return;
    const { viewer, place } = data;
    const element = viewers.get(viewer.id)?.element ?? (place && open(viewer.timestamp, viewer.url));
    if (!element) return;
    viewers.delete(viewer.id);
    viewers.set(viewer.id, { element, source });
    element.style.visibility = place ? "visible" : "hidden";
    if (!place) return;
    for (const name of ["left", "top", "width", "height"]) element.style.setProperty(name, `${Number(place[name])}px`);
    element.style.clipPath = `inset(${Number(place.from)}px 0 ${place.height - place.to}px)`;
  });

  /**
   * @param {unknown} timestamp
   * @param {unknown} address
   * @returns {HTMLIFrameElement | undefined}
   */
  function open(timestamp, address) {
    const url = URL.parse(String(address));
    if (!url || !/^https?:$/.test(url.protocol) || !/^\d{14}$/.test(String(timestamp))) return;
    // Thumbnails would leave little room for the page.
    url.hash ||= "navpanes=0&view=FitH";
    const start = `${replay}/web/${timestamp}pdf_/`;
    const source = new URL(start + url.href);
    if (viewers.size >= MAX_VIEWERS)
      close([...viewers].find(([, { element }]) => element.style.visibility === "hidden")?.[0]);
    if (viewers.size >= MAX_VIEWERS || !source.href.startsWith(start)) return;

    const element = Object.assign(document.createElement("iframe"), { src: source.href, title: `PDF: ${address}` });
    element.style.cssText = "position: absolute; border: 0; background: #fff; pointer-events: auto";
    if (!layer.isConnected) {
      frame?.after(layer);
      setInterval(() => viewers.forEach(({ source }, id) => (source?.closed ?? true) && close(id)), SWEEP_MILLISECONDS);
    }
    return root.appendChild(element);
  }

  /** @param {unknown} id */
  function close(id) {
    viewers.get(id)?.element.remove();
    viewers.delete(id);
  }
})();
