// Keeps the banner and the address bar true to the frame, as the reader follows links in it.
(() => {
  "use strict";

  /** @param {string} id */
  const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
  const frame = /** @type {HTMLIFrameElement} */ (element("capture"));

  if (location.hash) frame.contentWindow?.location.replace(frame.src + location.hash);
  element("close").addEventListener("click", () => element("banner").remove());

  // Archived scripts can send these messages too, so all that they hold is checked and shown only as text.
  addEventListener("message", ({ source, data }) => {
    if (source !== frame.contentWindow || !/^https?:\/\//.test(data?.url)) return;
    const time = /^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)$/.exec(data.timestamp);
    const date = time?.[0] ?? location.pathname.split("/")[2];
    const address = new URL(
      `/web/${/^[\d-]+$/.test(date) ? date : "9999"}/${data.url}${data.hash ?? ""}`,
      location.href,
    );
    if (!address.pathname.startsWith("/web/")) return;
    if (data.file) return location.replace(address);

    history.replaceState(null, "", address);
    document.title = `${data.title || data.url} · yearbook`;
    if (!document.getElementById("banner")) return;
    element("captured").textContent = time
      ? `Captured ${time.slice(1, 4).join("-")} ${time.slice(4).join(":")} UTC`
      : "Not captured";
    element("address").textContent = data.url;
    element("history").setAttribute("href", `/web/*/${data.url}`);
  });
})();
