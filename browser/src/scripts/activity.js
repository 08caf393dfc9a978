// Knows whether a page is still at work, what has changed in it, and what it listens to.
/* exported watchActivity, intercept */

/**
 * @param {any} owner
 * @param {string} name
 * @param {(original: Function, self: any, args: any[]) => any} apply
 */
function intercept(owner, name, apply) {
  owner[name] = new Proxy(owner[name], { apply });
}

/** @typedef {ReturnType<typeof watchActivity>} Activity */

function watchActivity() {
  /** A longer timer is not waited for, nor is one that so many others have led to. */
  const MAX_DELAY_MS = 2500;
  const MAX_NESTING = 3;

  const [later, cancel, nextFrame] = [
    setTimeout.bind(window),
    clearTimeout.bind(window),
    requestAnimationFrame.bind(window),
  ];
  /** @type {Set<number | undefined>} */
  const timers = new Set();
  /** @type {WeakMap<Node, ShadowRoot>} */
  const shadows = new WeakMap();
  /** @type {WeakSet<Node>} The nodes in which nothing has changed since they were added here. */
  const unchanged = new WeakSet();
  const counts = { changes: 0, removals: 0 };
  let [nesting, hasScrollListeners] = [0, false];

  /** @param {MutationRecord[]} records */
  function noteChanges(records) {
    for (const { target, removedNodes, type } of records) {
      counts.changes += Number(type !== "attributes");
      counts.removals += Number(removedNodes.length > 0 || type === "characterData");
      for (let node = /** @type {any} */ (target); node; node = node.assignedSlot ?? node.parentNode ?? node.host)
        unchanged.delete(node);
    }
  }
  const observer = new MutationObserver(noteChanges);
  const observe = (/** @type {Node} */ root) =>
    observer.observe(root, { subtree: true, childList: true, characterData: true, attributeFilter: ["src", "href"] });
  observe(document);

  intercept(window, "setTimeout", (_, __, [run, delay, ...args]) => {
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
  intercept(window, "setInterval", (start, _, args) => (allowFor(Number(args[1]) || 0), start.apply(window, args)));
  intercept(Worker.prototype, "postMessage", (post, own, args) => (allowFor(0), post.apply(own, args)));
  window.Worker = new Proxy(Worker, {
    construct: (made, args, target) => (allowFor(0), Reflect.construct(made, args, target)),
  });
  intercept(window, "clearTimeout", (_, __, [id]) => (timers.delete(id), cancel(id)));
  intercept(Element.prototype, "attachShadow", (attach, host, args) => {
    const root = attach.apply(host, args);
    shadows.set(host, root);
    observe(root);
    return root;
  });
  intercept(
    IntersectionObserver.prototype,
    "observe",
    (watch, own, args) => ((hasScrollListeners = true), watch.apply(own, args)),
  );
  intercept(
    EventTarget.prototype,
    "addEventListener",
    (add, own, args) => ((hasScrollListeners ||= args[0] === "scroll"), add.apply(own, args)),
  );

  const shadowOf = (/** @type {Element} */ element) => shadows.get(element) ?? element.shadowRoot;
  /**
   * With those in shadow trees.
   * @param {ParentNode} root
   * @returns {Element[]}
   */
  const elements = (root = document) =>
    [...root.querySelectorAll("*")].flatMap((element) => {
      const shadow = shadowOf(element);
      return shadow ? [element, ...elements(shadow)] : [element];
    });

  return {
    counts,
    unchanged,
    shadowOf,
    elements,
    catchUp: () => noteChanges(observer.takeRecords()),
    isBusy: () => document.readyState !== "complete" || timers.size > 0,
    noticesScrolling: () =>
      (hasScrollListeners ||=
        !!onscroll || elements().some((/** @type {any} */ own) => own.onscroll || own.matches("[loading=lazy]"))),
    painted: () => new Promise((done) => (nextFrame(() => later(done)), later(done, 200))),
  };
}
