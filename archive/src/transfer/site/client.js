// Runs first in each page and worker of a static copy or a retired host. The page's own markup is rewritten already. This
// gives the URLs that its scripts make the same treatment, and answers the forms that no server takes any more.
(() => {
  /** @typedef {Record<string, string | undefined>} Settings */
  /** @type {{ yearbookFiles?: Record<string, string>, yearbookWorker?: Settings, yearbookClient?: boolean }} */
  const scope = /** @type {{}} */ (self);
  const settings = scope.yearbookWorker ?? document.currentScript?.dataset;
  if (scope.yearbookClient || !settings?.url) return;
  scope.yearbookClient = true;

  // A worker starts from a blob, and finds its files by the address of its script.
  if (settings.script) Object.defineProperty(self, "location", { value: new URL(settings.script) });
  const original = new URL(settings.url);
  /** For a static copy: what leads from this page to its top. A retired host has none. */
  const up = settings.top;
  const top = new URL(up ?? "/", location.href).href;
  const home = top + (settings.home ?? "");
  const missing = `${top}yearbook-files/missing`;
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
      .replace(
        /(["?& ](?:_|v|ver|t|ts|time|timestamp|rand|random|cb|draw|sEcho|\w*nonce|\w*csrf\w*)"?[=:])[^&,} ]*/gi,
        "",
      )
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
    const base = self.document?.querySelector("base[data-href]")?.getAttribute("data-href") ?? original;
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
    if (link === undefined) return use === "POST" ? missing : (own ?? (use === "link" ? text : missing));
    return new URL(url.hash ? link.split("#")[0] + url.hash : link, top).href;
  }

  /**
   * A plain web server takes no POST, so its recorded answer is a file.
   * @param {string} method
   */
  const isRecordedPost = (method) => up !== undefined && method.toUpperCase() === "POST";

  /**
   * A table numbers its requests, and drops an answer that repeats another number. This gives what corrects the answer.
   * @param {string} sent
   * @returns {((answer: string) => string) | undefined}
   */
  function echoOf(sent) {
    const [, name, number] = /[?&" ](draw|sEcho)"?[=:]"?(\d+)/.exec(sent) ?? [];
    return name ? (answer) => answer.replace(RegExp(`(?<="${name}"\\s*:\\s*"?)\\d+`), number) : undefined;
  }

  const nativeFetch = fetch;
  self.fetch = async (input, options) => {
    const request = input instanceof Request ? new Request(input, options) : new Request(top, options);
    const named = input instanceof Request ? input.url : input;
    const { method, headers, signal } = request;
    const body = request.body && (await request.arrayBuffer());
    const text = new TextDecoder().decode(body ?? undefined);
    const answer = await (isRecordedPost(method)
      ? nativeFetch(local(named, "POST", text))
      : nativeFetch(local(named, "GET"), { method, headers, signal, body }));
    const echo = echoOf(`${named} ${text}`);
    return echo && answer.status === 200 ? new Response(echo(await answer.text()), answer) : answer;
  };

  /** @type {WeakMap<XMLHttpRequest, ReturnType<typeof echoOf>>} */
  const echoes = new WeakMap();
  for (const name of ["responseText", "response"]) {
    const { get } = Object.getOwnPropertyDescriptor(XMLHttpRequest.prototype, name) ?? {};
    Object.defineProperty(XMLHttpRequest.prototype, name, {
      configurable: true,
      get() {
        const [answer, echo] = [get?.call(this), echoes.get(this)];
        if (echo && this.responseType === "json") return JSON.parse(echo(JSON.stringify(answer)));
        return echo && typeof answer === "string" ? echo(answer) : answer;
      },
    });
  }

  const { open, send } = XMLHttpRequest.prototype;
  /** @type {WeakMap<XMLHttpRequest, [unknown, boolean]>} */
  const posts = new WeakMap();
  /**
   * @param {string} method
   * @param {string | URL} url
   * @param {boolean} [isAsync]
   */
  XMLHttpRequest.prototype.open = function (method, url, isAsync = true) {
    echoes.set(this, echoOf(String(url)));
    if (isRecordedPost(method)) posts.set(this, [url, isAsync]);
    else posts.delete(this);
    open.call(this, method, local(url, "GET"), isAsync);
  };
  /** @param {Document | XMLHttpRequestBodyInit | null} [body] */
  XMLHttpRequest.prototype.send = function (body) {
    const post = posts.get(this);
    echoes.set(this, echoOf(` ${body}`) ?? echoes.get(this));
    if (!post) return send.call(this, body);
    open.call(this, "GET", local(post[0], "POST", String(body ?? "")), post[1]);
    send.call(this);
  };

  // A worker from a blob inherits its page's policy, and can be given this script first.
  for (const name of /** @type {const} */ (["Worker", "SharedWorker"])) {
    if (!self[name]) continue;
    /** @param {string} text */
    const blob = (text) => URL.createObjectURL(new Blob([text], { type: "text/javascript" }));
    /** @type {ProxyHandler<typeof Worker>} */
    const handler = {
      construct(target, [url, options], derived) {
        const [script, meantUrl] = [new URL(local(url, "load"), location.href).href, meant(String(url)) ?? original];
        const own = { url: meantUrl.href, script, top: up && top, home: settings.home };
        const ours = up ? ["yearbook-files/files.js", "yearbook-files/client.js"] : ["_yearbook/site.js"];
        const parts = [blob(`self.yearbookWorker = ${JSON.stringify(own)}`), ...ours.map((path) => top + path), script];
        const list = parts.map((part) => JSON.stringify(part));
        const start = options?.type === "module" ? list.map((part) => `import ${part};`) : [`importScripts(${list})`];
        return Reflect.construct(target, [blob(start.join("")), options], derived);
      },
    };
    Reflect.set(self, name, new Proxy(/** @type {typeof Worker} */ (self[name]), handler));
  }
  if (scope.yearbookWorker) {
    const native = Reflect.get(self, "importScripts");
    /** @param {unknown[]} urls */
    const importScripts = (...urls) => native(...urls.map((url) => local(url, "load")));
    return void Reflect.set(self, "importScripts", importScripts);
  }
  // No policy would hold a service worker.
  if (navigator.serviceWorker) navigator.serviceWorker.register = () => new Promise(() => {});

  /**
   * An address with its parameters decoded and in order, and without those that only track.
   * @param {string} address
   * @param {boolean} [withValues]
   */
  function plain(address, withValues = true) {
    const [path, query] = address.split(/\?(.*)/);
    const fields = [...new URLSearchParams(query)].filter(([name]) => !/^(utm_|mc_|\w+clid$|_ga$)/.test(name));
    return JSON.stringify([decoded(path), ...fields.map((field) => (withValues ? field : field[0])).sort()]);
  }

  /** @param {string} path */
  const decoded = (path) => path.replace(/%([\da-f]{2})/gi, (_, hex) => String.fromCharCode(parseInt(hex, 16)));

  /** Where an old link leads, if a plain web server has ignored its query, or has answered with 404.html. */
  function onward() {
    const isTheErrorPage = up === "/";
    // A folder and its index.html may have been two pages.
    const isItsIndex = !original.search && original.pathname.endsWith("/") && location.pathname.endsWith("/index.html");
    if (isItsIndex && !isTheErrorPage && !location.search) return files.get(`${addressOf(original)}index.html`);
    if (!isTheErrorPage && (up === undefined || original.search || !location.search)) return;
    // A copy of several hosts goes by the name under which it is asked.
    const host = hostOf(original.hostname === "several.invalid" ? new URL(location.href) : original);
    const asked = host + (isTheErrorPage ? location : original).pathname + location.search;
    const known = [...files.keys()].filter((own) => decoded(own.split("?")[0]) === decoded(asked.split("?")[0]));
    const same = known.find((own) => plain(own) === plain(asked));
    if (same || isTheErrorPage) return files.get(same ?? known.find((own) => !own.includes("?")) ?? "");
    const hasPagesByQuery = known.some((own) => plain(own, false) === plain(asked, false));
    return hasPagesByQuery && !/\.html?$/.test(original.pathname) ? "yearbook-files/none.html" : undefined;
  }
  const next = onward();
  if (next !== undefined && new URL(next, top).pathname !== location.pathname) {
    location.replace(new URL(location.hash ? next.split("#")[0] + location.hash : next, top));
  }

  // A script that sets the location means the old site, or the folder that its page was in there.
  const folder = new URL(".", location.href).href;
  const hasMoved = up !== undefined && !original.pathname.endsWith("/") && location.pathname.endsWith("/");
  /** @typedef {Event & { destination: { url: string, sameDocument: boolean }, sourceElement?: Element }} Going */
  Reflect.get(self, "navigation")?.addEventListener("navigate", (/** @type {Going} */ event) => {
    const { url, sameDocument } = event.destination;
    if (sameDocument || event.sourceElement || !event.cancelable || url === location.href) return;
    const isOurs = () => [...files.values()].some((link) => top + link === url.split("#")[0]);
    const isBeside = hasMoved && url.startsWith(folder) && !isOurs();
    if (!isBeside && (url.startsWith(location.origin) || hostOf(new URL(url)) !== hostOf(original))) return;
    const to = local(isBeside ? url.slice(folder.length).replace(/^(?=[^?#])/, "./") : url, "link");
    if (to === url || to === "") return;
    event.preventDefault();
    location.assign(to);
  });

  // A module whose name is computed is found under its new name. A page's own import map comes first.
  document.addEventListener("readystatechange", () => {
    const renamed = [...files].filter(([own]) => own.startsWith(`${hostOf(original)}/`) && own.endsWith(".mjs"));
    if (document.readyState !== "interactive" || renamed.length === 0) return;
    const imports = renamed.map(([own, link]) => [home + own.slice(own.indexOf("/") + 1), top + link]);
    const textContent = JSON.stringify({ imports: Object.fromEntries(imports) });
    document.head?.append(Object.assign(document.createElement("script"), { type: "importmap", textContent }));
  });

  // A script that is written starts at once, before anything could correct it.
  for (const name of /** @type {const} */ (["write", "writeln"])) {
    const native = Reflect.get(Document.prototype, name);
    const source = /(<(?:script\b[^>]*?\ssrc|link\b[^>]*?\shref)\s*=\s*["']?)([^"'\s>]+)/gi;
    /** @type {(whole: string, lead: string, url: string) => string} */
    const corrected = (_, lead, url) => lead + local(url.replaceAll("&amp;", "&"), "load");
    /** @param {string[]} parts */
    Document.prototype[name] = function (...parts) {
      native.call(this, parts.join("").replace(source, corrected));
    };
  }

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

  const { setAttribute, getAttribute } = Element.prototype;

  // A bundler may know a script by the very text of its address.
  const STATED = "data-yearbook-src";
  /** @param {string} name */
  HTMLScriptElement.prototype.getAttribute = function (name) {
    return (name === "src" && getAttribute.call(this, STATED)) || getAttribute.call(this, name);
  };

  /** @type {typeof attribute} */
  function assigned(element, name, value) {
    if (name === "src" && element instanceof HTMLScriptElement) setAttribute.call(element, STATED, String(value));
    return attribute(element, name, value);
  }

  /**
   * @param {string} name
   * @param {string} value
   */
  Element.prototype.setAttribute = function (name, value) {
    // A link is looked up when it is followed, so that scripts find in it what they put there.
    const isKept = this.matches("a, area") && name === "href";
    setAttribute.call(this, name, /** @type {string} */ (isKept ? value : assigned(this, name.toLowerCase(), value)));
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
          set.call(this, assigned(this, name, value));
        },
      });
    }
  }

  // Markup that a script inserts has its first requests blocked by the page's policy, and is corrected here.
  /** @param {Element} element */
  function correct(element) {
    for (const name of ["src", "srcset", "poster", "style", ...(element.matches("link") ? ["href"] : [])]) {
      const old = getAttribute.call(element, name);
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
