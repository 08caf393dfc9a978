// Runs first in each replayed page, and tells the banner which capture the frame is showing.
(() => {
  "use strict";

  const script = /** @type {HTMLScriptElement} */ (document.currentScript);
  const { url, timestamp, file } = script.dataset;
  script.remove();

  if (window !== top && parent === top) {
    const tell = () =>
      parent.postMessage({ url, timestamp, hash: location.hash, title: document.title, file: file !== undefined }, "*");
    for (const event of ["DOMContentLoaded", "hashchange", "pageshow"]) addEventListener(event, tell);
  } else if (file !== undefined) {
    location.replace(`/web/${timestamp}if_/${url}`);
  }
})();
