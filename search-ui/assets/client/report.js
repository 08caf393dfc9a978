// Reports to the banner which capture the frame is showing, where it has moved to, and what it has loaded.
/* global askForViewer, outermost, wrapMethod */
/* exported reportToBanner */

/**
 * @param {Realm} realm
 * @param {DOMStringMap} capture what the server says of the page: its `timestamp`, the `stamp` for the address bar,
 *   and the kind of any `file` that it stands in for
 */
function reportToBanner(realm, { timestamp, stamp, file }) {
  const global = realm.global;
  const notify = (/** @type {object} */ message) =>
    global.top !== outermost(global) && global.top.postMessage(message, "*");

  new global.PerformanceObserver((/** @type {PerformanceObserverEntryList} */ list) => {
    const entries = /** @type {PerformanceResourceTiming[]} */ (list.getEntries());
    const resources = entries.flatMap(({ name, serverTiming, redirectEnd }) => {
      const date = serverTiming.find((timing) => timing.name === "capture")?.description;
      if (!date) return [];
      const notes = serverTiming.map((timing) => timing.name);
      // The timing is the last response's, and the first may have been the substitute.
      const first = redirectEnd ? realm.request("HEAD", name, { "Yearbook-Redirect": "manual" }) : undefined;
      if (first?.getResponseHeader("Server-Timing")?.includes("closest")) notes.push("closest");
      return [{ url: realm.live(name), date, notes }];
    });
    notify({ resources });
  }).observe({ type: "resource", buffered: true });

  const loaded = realm.address().url.href;
  if (global.top !== global && outermost(global) === global) {
    const describe = () =>
      notify({
        loaded,
        stamp,
        file: file !== undefined,
        url: realm.address().url.href,
        title: global.document.title,
      });
    for (const event of ["DOMContentLoaded", "hashchange", "popstate", "pageshow"])
      global.addEventListener(event, describe);
    for (const name of ["pushState", "replaceState"]) {
      wrapMethod(
        global.History.prototype,
        name,
        (change, history, args) => void (change.apply(history, args), describe()),
      );
    }
    describe();
  } else if (file === "pdf") {
    askForViewer(realm, timestamp ?? "");
  } else if (file !== undefined) {
    global.location.replace(`/web/${timestamp}if_/${loaded}`);
  }
}
