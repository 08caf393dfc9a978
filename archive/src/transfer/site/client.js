// Runs first in each page of a static copy or a retired host. The page's own markup is rewritten already. This gives
// the URLs that its scripts make the same treatment, and answers the forms that no server takes any more.
(() => {
  const scope = /** @type {Window & { yearbookFiles?: Record<string, string>, yearbookClient?: boolean }} */ (window);
  const settings = document.currentScript?.dataset;
  if (scope.yearbookClient || !settings?.url) return;
  scope.yearbookClient = true;

  const original = new URL(settings.url);
  /** For a static copy: what leads from this page to its top. A retired host has none. */
  const up = settings.top;
  const top = new URL(up ?? "/", location.href).href;
  const home = top + (settings.home ?? "");
  const files = new Map(Object.entries(scope.yearbookFiles ?? {}));
  /** @param {URL} url */
  const hostOf = (url) => url.host.replace(/^www\./, "");
  /** @param {URL} url */
  const addressOf = (url) => hostOf(url) + url.pathname + url.search;

  /**
   * A key of the table, without the times, counters and tokens that differ from one visit to the next.
   * @param {string} key
   */
  const loosened = (key) =>
    key
      .replace(/(["?& ](?:_|v|ver|t|ts|time|timestamp|rand|random|cb|draw|\w*nonce|\w*csrf\w*)"?[=:])[^&,} ]*/gi, "")
      .replace(/[?&]\d{10,}|[?&]+(?= |$)/g, "")
      .replace(/^([^?&]*)&/, "$1?");
  /** @type {Map<string, string> | undefined} */
  let looseFiles;
  /** @param {string} key */
  const lookUp = (key) => {
    if (files.has(key)) return files.get(key);
    looseFiles ??= new Map([...files].map(([own, link]) => [loosened(own), link]));
    return looseFiles.get(loosened(key));
  };

  /**
   * The URL on the live site that a script means. There is none if it has taken an address from the rewritten page.
   * @param {string} text
   */
  function meant(text) {
    const base = document.querySelector("base[data-href]")?.getAttribute("data-href") ?? original;
    if (text.trim() === "" || text.startsWith("#") || !URL.canParse(text, base)) return;
    const here = new URL(text, location.href);
    if (here.pathname.includes("/yearbook-files/") || here.pathname.startsWith("/_yearbook/")) return;
    const url = new URL(text, base);
    if (url.origin !== location.origin || url.origin === original.origin) {
      if (up?.startsWith("../") && text.startsWith(up)) return;
      return url.protocol.startsWith("http") ? url : undefined;
    }
    const path = url.href.startsWith(home) ? url.href.slice(home.length) : url.href.slice(url.origin.length + 1);
    return new URL(`${original.origin}/${path}`);
  }

  /**
   * @param {unknown} value
   * @param {"link" | "load" | "GET" | "POST"} use
   * @param {string} [body]
   * @returns {string}
   */
  function local(value, use, body = "") {
    const text = String(value);
    const url = meant(text);
    if (!url) return text;
    const own = hostOf(url) === hostOf(original) ? home + url.pathname.slice(1) + url.search + url.hash : undefined;
    if (up === undefined) {
      const foreign = `${top}_yearbook/from/${url.protocol.slice(0, -1)}/${url.host}${url.pathname}${url.search}${url.hash}`;
      return own ?? (use === "link" ? text : foreign);
    }
    const address = addressOf(url);
    const link = use === "POST" ? lookUp(`POST ${address} ${body}`) : (lookUp(`${use} ${address}`) ?? lookUp(address));
    if (link === undefined) return use === "POST" ? `${top}yearbook-files/missing` : (own ?? text);
    return new URL(link, top).href + url.hash;
  }

  // A plain web server ignores the query of an old link, so the page for that query is looked up here.
  const asked =
    up !== undefined && !original.search && location.search && files.get(addressOf(original) + location.search);
  if (asked) location.replace(new URL(asked, top).href + location.hash);

  /**
   * A plain web server takes no POST, so its recorded answer is a file.
   * @param {string} method
   */
  const isRecordedPost = (method) => up !== undefined && method.toUpperCase() === "POST";

  const nativeFetch = fetch;
  window.fetch = async (input, options) => {
    const request = input instanceof Request ? new Request(input, options) : new Request(top, options);
    const named = input instanceof Request ? input.url : input;
    if (isRecordedPost(request.method)) return nativeFetch(local(named, "POST", await request.text()));
    const address = local(named, "GET");
    const body = request.body && (await request.arrayBuffer());
    const { method, headers, signal } = request;
    return nativeFetch(address, { method, headers, signal, body });
  };

  const { open, send } = XMLHttpRequest.prototype;
  /** @type {WeakMap<XMLHttpRequest, [unknown, boolean]>} */
  const posts = new WeakMap();
  /**
   * @param {string} method
   * @param {string | URL} url
   * @param {boolean} [isAsync]
   */
  XMLHttpRequest.prototype.open = function (method, url, isAsync = true) {
    if (isRecordedPost(method)) posts.set(this, [url, isAsync]);
    else posts.delete(this);
    open.call(this, method, local(url, "GET"), isAsync);
  };
  /** @param {Document | XMLHttpRequestBodyInit | null} [body] */
  XMLHttpRequest.prototype.send = function (body) {
    const post = posts.get(this);
    if (!post) return send.call(this, body);
    open.call(this, "GET", local(post[0], "POST", String(body ?? "")), post[1]);
    send.call(this);
  };

  /**
   * @param {Element} element
   * @param {string} name
   * @param {unknown} value
   * @returns {unknown}
   */
  function attribute(element, name, value) {
    if (name === "srcset")
      return String(value).replace(/(^\s*|,\s+)(\S*[^\s,])/g, (_, lead, url) => lead + local(url, "load"));
    if (name === "style")
      return String(value).replace(/(url\(\s*["']?)([^"')]+)/g, (_, lead, url) => lead + local(url, "load"));
    if (name === "href") return local(value, element.matches("a, area") ? "link" : "load");
    return ["src", "poster"].includes(name) ? local(value, "load") : value;
  }

  const { setAttribute } = Element.prototype;
  /**
   * @param {string} name
   * @param {string} value
   */
  Element.prototype.setAttribute = function (name, value) {
    // A link is looked up when it is followed, so that scripts find in it what they put there.
    const isKept = this.matches("a, area") && name === "href";
    setAttribute.call(this, name, /** @type {string} */ (isKept ? value : attribute(this, name.toLowerCase(), value)));
  };
  const loaders = [HTMLImageElement, HTMLScriptElement, HTMLLinkElement, HTMLIFrameElement, HTMLSourceElement];
  for (const { prototype } of [...loaders, HTMLMediaElement, HTMLVideoElement, HTMLTrackElement, HTMLEmbedElement]) {
    for (const name of ["src", "srcset", "href", "poster"]) {
      const { get, set } = Object.getOwnPropertyDescriptor(prototype, name) ?? {};
      if (!set) continue;
      Object.defineProperty(prototype, name, {
        configurable: true,
        get,
        set(value) {
          set.call(this, attribute(this, name, value));
        },
      });
    }
  }

  // Markup that a script inserts has its first requests blocked by the page's policy, and is corrected here.
  /** @param {Element} element */
  function correct(element) {
    for (const name of ["src", "srcset", "poster", "style", ...(element.matches("link") ? ["href"] : [])]) {
      const old = element.getAttribute(name);
      const changed = old === null || old.includes(top) ? old : String(attribute(element, name, old));
      if (changed === null || changed === old) continue;
      const isTheSame = name !== "style" && name !== "srcset" && URL.parse(old ?? "", location.href)?.href === changed;
      if (!isTheSame) setAttribute.call(element, name, changed);
    }
  }
  new MutationObserver((changes) => {
    for (const { type, target, addedNodes } of changes) {
      for (const node of type === "attributes" ? [target] : addedNodes) {
        if (!(node instanceof Element)) continue;
        correct(node);
        if (type !== "attributes") node.querySelectorAll("[src], [srcset], [poster], [style], link").forEach(correct);
      }
    }
  }).observe(document, { childList: true, subtree: true, attributeFilter: ["style"] });

  for (const event of ["click", "auxclick", "contextmenu"]) {
    addEventListener(event, ({ target, defaultPrevented }) => {
      const link = target instanceof Element && !defaultPrevented ? target.closest("a[href], area[href]") : null;
      if (link) setAttribute.call(link, "href", local(link.getAttribute("href"), "link"));
    });
  }

  addEventListener("submit", (event) => {
    const form = /** @type {HTMLFormElement} */ (event.target);
    const method = form.getAttribute("method")?.toLowerCase() ?? "get";
    const isForScripts = method === "get" && /\.html?$/.test(form.getAttribute("action")?.split(/[?#]/)[0] ?? "");
    if (event.defaultPrevented || isForScripts || method === "dialog") return;
    event.preventDefault();
    alert("This site is archived, so its forms and its search no longer work. Nothing was sent.");
  });
})();
