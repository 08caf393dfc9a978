// Elements load from the archive, and their attributes read as they did live.
/* global Markup, Styles, loadPdfAsPage, URL_PARTS, originalAttribute, wrapMethod, wrapArgument, wrapAccessor, wrapConstructor */
/* exported installDom, watchDocument */

/** The properties that reflect an attribute, by the element's interface. */
const REFLECTED = {
  Anchor: "href", Area: "href", Base: "href", Link: "href imageSrcset integrity rel", Form: "action", Button: "formAction",
  Input: "src formAction", IFrame: "src srcdoc", Frame: "src", Script: "src integrity", Image: "src srcset", Media: "src",
  Video: "poster", Source: "src srcset", Track: "src", Embed: "src type", Object: "data type", Meta: "content",
}; // prettier-ignore

/**
 * @param {Realm} realm
 * @param {(frame: any) => void} adopt
 */
function installDom(realm, adopt) {
  const markup = (realm.markup = new Markup(realm));
  (realm.styles = new Styles(realm)).install();
  installAttributes(realm, markup);
  installHtml(realm, markup);

  const global = realm.global;
  const live = (/** @type {string} */ url) => realm.live(url);
  for (const name of ["URL", "documentURI"]) wrapAccessor(global.Document.prototype, name, live);
  wrapAccessor(global.Document.prototype, "referrer", (url) =>
    url.startsWith(`${realm.origin}/web/`) ? live(url) : "",
  );
  wrapAccessor(global.Document.prototype, "domain", () => realm.address().url.hostname, () => {}); // prettier-ignore
  wrapAccessor(global.Node.prototype, "baseURI", live);
  wrapAccessor(global.StyleSheet.prototype, "href", live);
  for (const kind of ["Image", "Media"]) wrapAccessor(global[`HTML${kind}Element`].prototype, "currentSrc", live);
  wrapConstructor(global, "Audio", (args) => args.map((url) => realm.archived(url, "oe_")));

  for (const owner of [global.Document, global.DocumentFragment, global.Element]) {
    for (const name of ["querySelector", "querySelectorAll", "matches", "closest"])
      wrapArgument(owner.prototype, name, 0, markup.selector);
  }
  wrapMethod(global.Element.prototype, "attachShadow", (attach, element, args) =>
    watchDocument(realm, attach.apply(element, args), adopt),
  );
  for (const frame of [global.HTMLIFrameElement, global.HTMLFrameElement, global.HTMLObjectElement]) {
    wrapAccessor(frame.prototype, "contentWindow", (inner) => (adopt(inner), inner));
    wrapAccessor(frame.prototype, "contentDocument", (inner) => (adopt(inner?.defaultView), inner));
  }
}

/**
 * @param {Realm} realm
 * @param {Markup} markup
 */
function installAttributes(realm, markup) {
  const global = realm.global;
  const element = global.Element.prototype;
  const { getAttribute, setAttribute, removeAttribute } = element;

  /** Saves the original value, and returns the one to set. */
  const keep = (/** @type {Element} */ owner, /** @type {string} */ name, /** @type {unknown} */ given) => {
    const value = String(given);
    const changed = markup.attribute(owner.localName, String(name).toLowerCase(), value);
    if (changed !== value) setAttribute.call(owner, originalAttribute(name), value);
    else if (!String(name).startsWith("data-")) removeAttribute.call(owner, originalAttribute(name));
    return changed;
  };
  const originalValue = (/** @type {Element?} */ owner, /** @type {string} */ name, /** @type {string?} */ value) => {
    if (value === null || !owner) return value;
    return name === "style"
      ? (realm.styles?.liveAttribute(owner, value) ?? value)
      : (getAttribute.call(owner, originalAttribute(name)) ?? value);
  };

  wrapMethod(element, "setAttribute", (set, owner, [name, value]) => set.call(owner, name, keep(owner, name, value)));
  wrapMethod(element, "setAttributeNS", (set, owner, [space, name, value]) =>
    set.call(owner, space, name, keep(owner, name, value)),
  );
  wrapMethod(element, "getAttribute", (get, owner, [name]) => originalValue(owner, name, get.call(owner, name)));
  wrapMethod(element, "removeAttribute", (remove, owner, [name]) =>
    [name, originalAttribute(name)].forEach((each) => remove.call(owner, each)),
  );
  wrapArgument(element, "setAttributeNode", 0, (node, owner) =>
    Object.assign(node, { value: keep(owner, node.name, node.value) }),
  );
  wrapAccessor(global.Node.prototype, "nodeValue", (value, node) => (node.nodeType === 2 ? node.value : value));
  wrapAccessor(global.Attr.prototype, "value", (value, attribute) =>
    originalValue(attribute.ownerElement, attribute.name, value),
  );

  for (const [kind, names] of Object.entries(REFLECTED)) {
    for (const name of names.split(" ")) {
      const isText = /srcset|srcdoc|integrity|content|rel|type/i.test(name);
      wrapAccessor(
        global[`HTML${kind}Element`].prototype,
        name,
        (value, owner) =>
          isText || value.startsWith("javascript:") ? originalValue(owner, name, value) : realm.live(value),
        (value, owner, set) => set(keep(owner, name.toLowerCase(), value)),
      );
    }
  }
  for (const link of [global.HTMLAnchorElement.prototype, global.HTMLAreaElement.prototype]) {
    wrapMethod(link, "toString", (_, owner) => owner.href);
    for (const part of URL_PARTS) {
      if (part === "href") continue;
      const set = (/** @type {string} */ value, /** @type {HTMLAnchorElement} */ owner) => {
        const url = URL.parse(owner.href);
        if (url && part !== "origin") owner.href = Object.assign(url, { [part]: value }).href;
      };
      wrapAccessor(link, part, (value, owner) => URL.parse(owner.href)?.[part] ?? value, set);
    }
  }
}

/**
 * @param {Realm} realm
 * @param {Markup} markup
 */
function installHtml(realm, markup) {
  const global = realm.global;
  const html = (/** @type {unknown} */ text) => markup.html(text);
  const inside = (/** @type {unknown} */ text, /** @type {any} */ owner) =>
    /^(script|style|textarea)$/.test(owner.localName)
      ? markup.content(owner.localName, String(text), owner.type ?? "")
      : html(text);

  for (const owner of [global.Element.prototype, global.ShadowRoot.prototype]) {
    wrapAccessor(owner, "innerHTML", (text) => markup.liveHtml(text), (text, element, set) => set(inside(text ?? "", element))); // prettier-ignore
    wrapArgument(owner, "setHTMLUnsafe", 0, html);
  }
  wrapAccessor(global.Element.prototype, "outerHTML", (text) => markup.liveHtml(text), (text, _, set) => set(html(text))); // prettier-ignore
  wrapArgument(global.Element.prototype, "insertAdjacentHTML", 1, html);
  wrapArgument(global.Range.prototype, "createContextualFragment", 0, html);
  wrapMethod(global.DOMParser.prototype, "parseFromString", (parse, parser, [text, type]) =>
    parse.call(parser, type === "text/html" ? html(text) : text, type),
  );
  for (const name of ["text", "textContent", "innerText"]) {
    const owner = global.HTMLScriptElement.prototype;
    const inherited = [owner, global.HTMLElement.prototype, global.Node.prototype].map((each) =>
      Object.getOwnPropertyDescriptor(each, name),
    );
    Object.defineProperty(owner, name, inherited.find(Boolean) ?? {});
    wrapAccessor(owner, name, null, (text, script, set) => set(inside(text ?? "", script)));
  }

  const filling = (/** @type {any} */ node, /** @type {any} */ script) =>
    node.nodeType === 3
      ? Object.assign(node, { data: inside(node.data, script) })
      : typeof node === "string"
        ? inside(node, script)
        : node;
  for (const name of ["appendChild", "append"]) wrapArgument(global.HTMLScriptElement.prototype, name, 0, filling);

  // A tag that one call leaves unfinished waits for the call that ends it.
  let unfinished = "";
  const write = global.Document.prototype.write;
  for (const [name, suffix] of [["write", ""], ["writeln", "\n"]] /* prettier-ignore */) {
    wrapMethod(global.Document.prototype, name, (_, document, parts) => {
      const text = unfinished + parts.join("") + suffix;
      const cut = markup.finishedLength(text);
      unfinished = text.slice(cut);
      write.call(document, html(text.slice(0, cut)));
    });
  }
}

/**
 * Rewrites what reaches a document by ways that cannot be wrapped, such as the text of a style element. The observer runs
 * before the browser next draws, which is when styles load what they name.
 * @template {Document | ShadowRoot} Root
 * @param {Realm} realm
 * @param {Root} root
 * @param {(frame: any) => void} adopt
 * @returns {Root}
 */
function watchDocument(realm, root, adopt) {
  const rewriteNode = (/** @type {any} */ node) => {
    const sheet = node.parentNode?.localName === "style" ? node : null;
    for (const text of node.localName === "style" ? node.childNodes : sheet ? [sheet] : []) {
      if (text.data && realm.css(text.data) !== text.data) text.data = realm.css(text.data);
    }
    realm.styles?.rewrite(node);
    if (/^(object|embed)$/.test(node.localName)) loadPdfAsPage(node);
    if (/^i?frame$/.test(node.localName)) adopt(node.contentWindow);
  };
  const observer = new MutationObserver((/** @type {MutationRecord[]} */ changes) => {
    for (const change of changes) {
      if (change.type !== "childList") rewriteNode(change.target);
      for (const node of /** @type {Iterable<any>} */ (change.addedNodes)) {
        rewriteNode(node);
        if (node.firstElementChild)
          node.querySelectorAll("style, iframe, object, embed, [style*='url(']").forEach(rewriteNode);
      }
    }
  });
  observer.observe(root, {
    subtree: true,
    childList: true,
    characterData: true,
    attributeFilter: ["style", "data", "src"],
  });
  return root;
}
