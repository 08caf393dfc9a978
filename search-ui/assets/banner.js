// Keeps the banner and the address bar in step with the frame, as the reader follows links in it.
// Archived scripts can send these messages too, so all that they hold is checked and shown only as text.
(() => {
  "use strict";

  const MAX_RESOURCES = 1000;
  /** The date in an address: that of a capture, or the date or crawl that the reader keeps to. */
  const STAMP = /^([\d-]|asof|crawl)+$/;
  const frame = /** @type {HTMLIFrameElement | null} */ (document.getElementById("capture"));
  /**
   * `date` is a timestamp, or "none".
   * @type {Map<string, {url: string, date: string, isPost: boolean, isClosest: boolean}>}
   */
  const resources = new Map();
  /** The address of the capture that the banner is about. */
  let shown = location.pathname + location.search;

  if (location.hash && frame?.hasAttribute("sandbox")) frame.contentWindow?.location.replace(frame.src + location.hash);
  // A PDF viewer that has started may ignore a new fragment, so its frame is loaded afresh.
  else if (location.hash) frame?.replaceWith(Object.assign(frame.cloneNode(), { src: frame.src + location.hash }));
  if (/^#page=\d+$/.test(location.hash) && navigator.pdfViewerEnabled) showViewer();
  addEventListener("click", ({ target }) => {
    if (target instanceof Element && target.id === "close") document.getElementById("banner")?.remove();
  });

  addEventListener("message", ({ origin, data }) => {
    if (!frame || origin !== new URL(frame.src).origin) return;
    if (Array.isArray(data?.resources)) return list(data.resources);
    const date = STAMP.test(data?.stamp) ? data.stamp : location.pathname.split("/")[2];
    const [loaded, current] = [addressOf(date, data?.loaded), addressOf(date, data?.url)];
    if (!loaded || !current) return;
    if (data.file) return location.replace(loaded);
    history.replaceState(null, "", current);
    document.title = `${data.title || data.url} · ${document.body.dataset.archive}`;
    if (loaded.split("#")[0] !== shown) describe(loaded.split("#")[0]);
  });

  /** A PDF that was served as a download is shown as its text, unless the reader asks for one of its pages. */
  function showViewer() {
    const template = /** @type {HTMLTemplateElement | null} */ (document.getElementById("viewer"));
    const viewer = template?.content.querySelector("iframe");
    if (!template || !viewer) return;
    viewer.src += location.hash;
    document.querySelector("main")?.replaceWith(template.content);
  }

  /**
   * @param {string} date
   * @param {unknown} url
   * @returns {string | undefined}
   */
  function addressOf(date, url) {
    const parsed = typeof url === "string" ? URL.parse(url) : null;
    return parsed && /^https?:$/.test(parsed.protocol)
      ? `/web/${STAMP.test(date) ? date : "9999"}/${parsed.href}`
      : undefined;
  }

  /** @param {string} address */
  async function describe(address) {
    shown = address;
    resources.clear();
    const page = new DOMParser().parseFromString(
      await (await fetch(address.replace("/web/", "/banner/"))).text(),
      "text/html",
    );
    const banner = page.getElementById("banner");
    if (shown === address && banner) document.getElementById("banner")?.replaceWith(banner);
    list([]);
  }

  /** @param {any[]} loaded */
  function list(loaded) {
    for (const entry of loaded) {
      if (resources.size >= MAX_RESOURCES || !addressOf("9999", entry?.url)) continue;
      const notes = Array.isArray(entry.notes) ? entry.notes : [];
      const [url, date, isPost] = [entry.url, String(entry.date), notes.includes("post")];
      const resource = { url, date, isPost, isClosest: notes.includes("closest") };
      // The POSTs to one URL can fare differently.
      resources.set(isPost ? JSON.stringify(resource) : url, resource);
    }
    const details = document.getElementById("resources");
    if (!details) return;
    const rows = [...resources.values()].map((resource) => ({
      ...resource,
      time: /^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)\d\d$/.exec(resource.date),
    }));
    const missing = rows.filter(({ time }) => !time);
    const closest = rows.filter(({ time, isClosest }) => time && isClosest);
    const item = (/** @type {(typeof rows)[number]} */ { url, time, isPost, isClosest }) => {
      const when = Object.assign(document.createElement("span"), {
        textContent: time ? `${time.slice(1, 4).join("-")} ${time[4]}:${time[5]}` : "Missing",
      });
      const row = Object.assign(document.createElement("li"), { className: time ? "" : "missing" });
      const what = document.createElement("div");
      // The history of a URL has no POSTs.
      const link = Object.assign(document.createElement("a"), { href: `/web/*/${url}`, textContent: url });
      what.append(isPost ? `POST ${url}` : link);
      if (time && isClosest) {
        const title = "It was captured with another screen size, time or random value.";
        const note = { className: "note", textContent: "Closest capture", title };
        what.append(" ", Object.assign(document.createElement("span"), note));
      }
      row.append(when, what);
      return row;
    };
    const form = document.getElementById("missing");
    const fetchable = missing.filter(({ isPost }) => !isPost);
    form?.classList.toggle("needed", fetchable.length > 0);
    form?.querySelectorAll("[name=resource]").forEach((field) => field.remove());
    form?.append(
      ...fetchable.map(({ url }) =>
        Object.assign(document.createElement("input"), { type: "hidden", name: "resource", value: url }),
      ),
    );
    details.hidden = rows.length === 0;
    details.children[0].textContent = [
      `${rows.length} resource${rows.length === 1 ? "" : "s"}`,
      ...(missing.length ? [`${missing.length} missing`] : []),
      ...(closest.length ? [`${closest.length} approximate`] : []),
    ].join(", ");
    const exact = rows.filter(({ time, isClosest }) => time && !isClosest);
    details.children[1].replaceChildren(...[...missing, ...closest, ...exact].map(item));
  }
})();
