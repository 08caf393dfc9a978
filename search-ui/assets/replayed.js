// Runs first in each replayed page, and tells the banner which capture the frame is showing.
(() => {
  "use strict";

  const script = /** @type {HTMLScriptElement} */ (document.currentScript);
  const { url, timestamp, file } = script.dataset;
  script.remove();

  /**
   * Whether a frame at or below `frame` has the name.
   * @param {Window} frame
   * @param {string} name
   * @returns {boolean}
   */
  const holds = (frame, name) => frame.name === name || Array.from(frame).some((child) => holds(child, name));

  // The banner's frame may open no window and steer none above it, so such a link opens in the frame itself.
  /** @param {Event} event */
  const keepInFrame = (event) => {
    const link = /** @type {Element} */ (event.target).closest?.(event.type === "click" ? "a, area" : "form");
    const target = link?.getAttribute("target") ?? document.querySelector("base[target]")?.getAttribute("target");
    let page = /** @type {Window} */ (window);
    while (page.parent !== top) page = page.parent;
    page.name ||= "yearbook-page";
    if (!target || target === "_self" || (target === "_parent" && page !== window) || holds(page, target)) return;
    link?.setAttribute("target", page.name);
  };
  if (window !== top) for (const type of ["click", "submit"]) addEventListener(type, keepInFrame, true);

  if (window !== top && parent === top) {
    const tell = () =>
      parent.postMessage({ url, timestamp, hash: location.hash, title: document.title, file: file !== undefined }, "*");
    for (const event of ["DOMContentLoaded", "hashchange", "pageshow"]) addEventListener(event, tell);
  } else if (file !== undefined) {
    location.replace(`/web/${timestamp}if_/${url}`);
  }
})();
