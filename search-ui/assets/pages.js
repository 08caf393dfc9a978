// What scripts add to our own pages: copying, printing, a crawl's page that keeps itself up to date, and a check of
// the sign-in when Back restores a page. Every page works without it.
(() => {
  "use strict";

  const PAUSE_MS = 1500;

  document.documentElement.classList.add("has-scripts");
  addEventListener("click", ({ target }) => {
    if (!(target instanceof HTMLElement)) return;
    if (target.id === "print") print();
    const copied = document.getElementById(target.dataset.copies ?? "");
    if (copied) copy(copied, target);
  });
  const live = document.getElementById("live");
  if (live?.querySelector("input")) setTimeout(() => refresh(live), PAUSE_MS);

  // Browsers may keep a page in the back/forward cache in spite of no-store. It stays hidden until the server has
  // said that its session goes on.
  const root = document.documentElement;
  if (root.dataset.session) {
    addEventListener("pagehide", ({ persisted }) => (root.hidden = persisted));
    addEventListener("pageshow", async ({ persisted }) => {
      if (!persisted) return;
      if ((await fetchPage("/account"))?.documentElement.dataset.session === root.dataset.session) root.hidden = false;
      else location.reload();
    });
  }

  /**
   * @param {HTMLElement} copied
   * @param {HTMLElement} button
   */
  async function copy(copied, button) {
    getSelection()?.selectAllChildren(copied);
    button.ariaLive = "polite";
    // Over plain http there is no clipboard, and the selection is left for the reader to copy.
    const written = navigator.clipboard?.writeText(copied.innerText).then(
      () => true,
      () => false,
    );
    button.textContent = (await written) ? "Copied" : "Selected: now copy it";
  }

  /** @param {HTMLElement} control */
  async function refresh(control) {
    const [box, status] = [control.querySelector("input"), control.querySelector("[role=status]")];
    const began = performance.now();
    if (box?.checked && !document.hidden && status) {
      const latest = await fetchPage(location.href);
      const state = (/** @type {Document} */ page) => page.getElementById("state")?.textContent ?? "";
      if (!latest) status.textContent = "The archive is not responding, or you are signed out. Reload the page.";
      else status.textContent = state(latest) === state(document) ? "" : `Now: ${state(latest)}`;
      if (latest)
        for (const part of document.querySelectorAll("[data-live]")) update(part, latest.getElementById(part.id));
      if (latest && !latest.getElementById("live")) {
        for (const part of [box.parentElement, ...document.querySelectorAll("[data-until-the-end]")]) part?.remove();
        return;
      }
    }
    // A large crawl is slow to describe, and watching must not take the machine from it.
    setTimeout(() => refresh(control), Math.max(PAUSE_MS, 5 * (performance.now() - began)));
  }

  /**
   * @param {string} address
   * @returns {Promise<Document | undefined>}
   */
  async function fetchPage(address) {
    const response = await fetch(address).catch(() => undefined);
    return response?.ok ? new DOMParser().parseFromString(await response.text(), "text/html") : undefined;
  }

  /**
   * Changes only what differs, so that the focus and a selection stay where they are.
   * @param {Node} shown
   * @param {Node | null} latest
   */
  function update(shown, latest) {
    if (!latest || shown.isEqualNode(latest)) return;
    const [children, latestChildren] = [[...shown.childNodes], [...latest.childNodes]];
    if (!shown.cloneNode().isEqualNode(latest.cloneNode())) return void shown.parentNode?.replaceChild(latest, shown);
    children.forEach((child, index) => (latestChildren[index] ? update(child, latestChildren[index]) : child.remove()));
    latestChildren.slice(children.length).forEach((child) => shown.appendChild(child));
  }
})();
