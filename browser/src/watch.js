// Runs before a page's own scripts. It reports when the page has settled, scrolls it, and writes out what it shows.
(() => {
  "use strict";
  if (window !== top) return;

  /** A longer timer is not waited for, nor is one that so many others have led to. */
  const MAX_DELAY_MS = 2500;
  const MAX_NESTING = 3;
  const MAX_STEPS = 40;
  const MAX_CHARS = 16_000_000;
  const MAX_DEPTH = 500;
  const INVISIBLE = new Set(["script", "style", "noscript", "template", "path"]);
  const VOID = new Set("area base br col embed hr img input link meta source track wbr".split(" "));

  const [later, cancel, nextFrame] = [
    setTimeout.bind(window),
    clearTimeout.bind(window),
    requestAnimationFrame.bind(window),
  ];
  /** @type {Set<number | undefined>} */
  const timers = new Set();
  /** @type {WeakMap<Element, ShadowRoot>} */
  const shadows = new WeakMap();
  /** @type {Map<string, boolean>} Each route after a `#`, and whether it has been shown. */
  const routes = new Map();
  /** @type {Map<string, string>} The markup of what was in view while scrolling, by its text. */
  const rows = new Map();
  let [changes, removals, nesting, isWatchingScrolls, savedHtml] = [0, 0, 0, false, ""];

  const observer = new MutationObserver((records) => {
    changes++;
    removals += records.filter(({ removedNodes, type }) => removedNodes.length || type === "characterData").length;
  });
  const observe = (/** @type {Node} */ root) =>
    observer.observe(root, { subtree: true, childList: true, characterData: true });
  observe(document);

  /**
   * @param {any} owner
   * @param {string} name
   * @param {(original: Function, self: any, args: any[]) => any} apply
   */
  const wrap = (owner, name, apply) => (owner[name] = new Proxy(owner[name], { apply }));
  wrap(window, "setTimeout", (_, __, [run, delay, ...args]) => {
    if (typeof run !== "function" || delay > MAX_DELAY_MS) return later(run, delay, ...args);
    const own = nesting + 1;
    const id = later(() => {
      timers.delete(id);
      nesting = own;
      try {
        run.apply(window, args);
      } finally {
        nesting = 0;
      }
    }, delay);
    if (own <= MAX_NESTING) timers.add(id);
    return id;
  });
  // When these will have done their work cannot be known.
  const allowFor = (/** @type {number} */ delay) => setTimeout(() => {}, Math.max(1000, delay + 50));
  wrap(window, "setInterval", (start, _, args) => (allowFor(Number(args[1]) || 0), start.apply(window, args)));
  wrap(Worker.prototype, "postMessage", (post, own, args) => (allowFor(0), post.apply(own, args)));
  window.Worker = new Proxy(Worker, {
    construct: (made, args, target) => (allowFor(0), Reflect.construct(made, args, target)),
  });
  wrap(window, "clearTimeout", (_, __, [id]) => (timers.delete(id), cancel(id)));
  wrap(Element.prototype, "attachShadow", (attach, host, args) => {
    const root = attach.apply(host, args);
    shadows.set(host, root);
    observe(root);
    return root;
  });
  wrap(
    IntersectionObserver.prototype,
    "observe",
    (watch, own, args) => ((isWatchingScrolls = true), watch.apply(own, args)),
  );
  wrap(
    EventTarget.prototype,
    "addEventListener",
    (add, own, args) => ((isWatchingScrolls ||= args[0] === "scroll"), add.apply(own, args)),
  );
  // It has no network, and an application that knows so asks for nothing.
  Object.defineProperty(Navigator.prototype, "onLine", { get: () => true });
  // A service worker would fetch all that it keeps for later, and replay runs none.
  if (window.ServiceWorkerContainer) ServiceWorkerContainer.prototype.register = () => new Promise(() => {});

  /**
   * @param {ParentNode} root
   * @returns {Element[]}
   */
  const elements = (root) =>
    [...root.querySelectorAll("*")].flatMap((element) => {
      const shadow = shadows.get(element) ?? element.shadowRoot;
      return shadow ? [element, ...elements(shadow)] : [element];
    });
  const scrollers = () =>
    elements(document).filter(
      (element) =>
        element.clientHeight > 100 &&
        element.scrollHeight > element.clientHeight &&
        (element === document.scrollingElement || /auto|scroll/.test(getComputedStyle(element).overflowY)),
    );
  const escaped = (/** @type {string} */ text) => text.replace(/[&<>"]/g, (sign) => `&#${sign.charCodeAt(0)};`);

  /**
   * As it is shown: a shadow tree replaces its host's children.
   * @param {Node} node
   * @returns {string}
   */
  function serialise(node, depth = 0) {
    // A comment keeps what a script has added apart from the text before it, and splits no word.
    if (node instanceof Text) return (node.previousSibling instanceof Text ? "<!---->" : "") + escaped(node.data);
    // Only its addresses are kept. Some are asked for only under the pointer, or in a window of another size.
    if (node instanceof HTMLStyleElement)
      return `<style>a{background:${node.textContent.match(/url\(["']?(?!["']?(data:|#))[^<)]*\)/g) ?? ""}}</style>`;
    if (!(node instanceof Element) || INVISIBLE.has(node.localName) || depth > MAX_DEPTH) return "<!---->";
    const assigned = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
    const children = assigned.length ? assigned : [...(shadows.get(node) ?? node.shadowRoot ?? node).childNodes];
    const attributes = [...node.attributes].filter(
      ({ name, value }) => /^[\w:-]+$/.test(name) && !value.startsWith("data:"),
    );
    const start = `<${node.localName}${attributes.map(({ name, value }) => ` ${name}="${escaped(value)}"`).join("")}>`;
    return VOID.has(node.localName)
      ? start
      : `${start}${children.map((child) => serialise(child, depth + 1)).join("")}</${node.localName}>`;
  }

  const hasText = (/** @type {Element} */ own) =>
    [...own.childNodes].some((child) => child instanceof Text && child.data.trim());

  /** @param {Element} box */
  function noteRows(box) {
    for (const own of elements(box))
      if (
        !INVISIBLE.has(own.localName) &&
        (own.localName === "a" || hasText(own)) &&
        own.childElementCount < 10 &&
        !rows.has(own.textContent)
      )
        rows.set(own.textContent, serialise(own));
  }

  /** Those that scrolling has shown, and has taken away again. */
  function pastRows() {
    const present = new Set(rows.size ? elements(document).map((own) => own.textContent) : []);
    const past = [...rows].filter(([text]) => !present.has(text)).map(([, html]) => `<div>${html}</div>`);
    rows.clear();
    return past.join("");
  }

  const value = {
    state: () => ({ changes, is_busy: document.readyState !== "complete" || timers.size > 0 }),

    /** Towards the end, if the page could notice. Returns whether anything moved. */
    async scroll() {
      isWatchingScrolls ||=
        !!onscroll ||
        elements(document).some((own) => own instanceof HTMLElement && (own.onscroll || own.matches("[loading=lazy]")));
      const [boxes, before] = [isWatchingScrolls ? scrollers() : [], removals];
      let step = 0;
      for (; step < MAX_STEPS; step++) {
        // A list that only has the rows in view must be read at each screen.
        if (step === 0 || removals > before) boxes.forEach(noteRows);
        const moved = boxes.filter((box) => {
          const from = box.scrollTop;
          const leap = step < 2 || removals > before ? 0 : (box.scrollHeight - from) / (MAX_STEPS - step);
          box.scrollBy({ top: Math.max(0.9 * box.clientHeight, leap), behavior: "instant" });
          return box.scrollTop > from;
        });
        if (!moved.length) break;
        await new Promise((done) => (nextFrame(() => later(done)), later(done, 200)));
      }
      return step > 0;
    },

    /** Saves what is shown, and goes to the next route if there is one. */
    saveAndAdvance() {
      // Relative links must still lead where they did, if a script has changed the address.
      savedHtml += savedHtml
        ? serialise(document.body)
        : `<!doctype html>${serialise(document.documentElement).replace(/<head[ >][^<]*/, (head) => `${head}<base href="${escaped(document.baseURI)}">`)}`;
      savedHtml += pastRows();
      routes.set(location.hash || "#/", true);
      for (const link of elements(document))
        if (
          link instanceof HTMLAnchorElement &&
          /^#[/!]/.test(link.hash) &&
          link.href.split("#")[0] === location.href.split("#")[0]
        )
          routes.set(link.hash, routes.get(link.hash) ?? false);
      const [next] = [...routes].find(([, isShown]) => !isShown) ?? [];
      if (!next || savedHtml.length > MAX_CHARS) return false;
      routes.set(next, true);
      location.hash = next;
      scrollTo(0, 0);
      return true;
    },
    html: () => savedHtml.slice(0, MAX_CHARS).toWellFormed(),
  };
  Object.defineProperty(window, "__yearbook", { value });
})();
