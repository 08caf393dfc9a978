// Styles load from the archive, and read as they were written.
/* global originalAttribute, wrapMethod, wrapArgument, wrapAccessor */
/* exported Styles */

/** The properties whose values can hold a URL. */
const URL_PROPERTIES =
  `background background-image border-image border-image-source clip-path content cursor fill filter
  list-style list-style-image mask mask-image offset-path shape-outside stroke -webkit-border-image -webkit-mask
  -webkit-mask-image`.split(/\s+/);

class Styles {
  /** @param {Realm} realm */
  constructor(realm) {
    this.realm = realm;
    /** The element of each declaration that a script has taken. @type {WeakMap<object, Element>} */
    this.owners = new WeakMap();
    /** The values with URLs that scripts have set, by property. @type {WeakMap<object, Map<string, string>>} */
    this.values = new WeakMap();
    this.getAttribute = realm.global.Element.prototype.getAttribute;
    this.cssText = Object.getOwnPropertyDescriptor(realm.global.CSSStyleDeclaration.prototype, "cssText");
  }

  install() {
    const { realm } = this;
    const global = realm.global;
    const declarations = global.CSSStyleDeclaration.prototype;
    for (const kind of [global.HTMLElement, global.SVGElement])
      wrapAccessor(kind.prototype, "style", (style, element) => (this.owners.set(style, element), style));
    wrapMethod(declarations, "getPropertyValue", (get, style, args) => this.live(style, get.apply(style, args)));
    wrapMethod(declarations, "setProperty", (set, style, args) => {
      if (args[1] != null) args[1] = this.archived(style, args[0], args[1]);
      set.apply(style, args);
    });
    wrapAccessor(
      declarations,
      "cssText",
      (css, style) => this.live(style, css),
      (css, style, set) => set(this.archived(style, "", css ?? "")),
    );

    // Chromium has no accessors to wrap, but uses those that it is given.
    const { getPropertyValue, setProperty } = declarations;
    const sample = global.document.createElementNS("http://www.w3.org/1999/xhtml", "p").style;
    for (const property of URL_PROPERTIES) {
      const camel = property.replace(/-(.)/g, (_, letter) => letter.toUpperCase());
      for (const name of new Set([property, camel, camel.replace("Webkit", "webkit")])) {
        if (!(name in sample)) continue;
        Object.defineProperty(Object.getPrototypeOf(sample), name, {
          configurable: true,
          enumerable: true,
          get() {
            return getPropertyValue.call(this, property);
          },
          set(value) {
            setProperty.call(this, property, value);
          },
        });
      }
    }

    for (const name of ["insertRule", "replace", "replaceSync"])
      wrapArgument(global.CSSStyleSheet.prototype, name, 0, (css) => realm.css(String(css)));
    wrapArgument(global.CSSStyleSheet.prototype, "addRule", 1, (css) => realm.css(String(css)));
    wrapAccessor(global.CSSRule.prototype, "cssText", (css) => realm.liveCss(css));
  }

  /**
   * Notes how a script wrote a value, and returns the one to set.
   * @param {object} style
   * @param {string} property
   * @param {unknown} given
   * @returns {string}
   */
  archived(style, property, given) {
    const value = String(given);
    const changed = this.realm.css(value);
    if (changed !== value) this.values.set(style, (this.values.get(style) ?? new Map()).set(property, value));
    return changed;
  }

  /**
   * A declaration's text, with its URLs as the page wrote them. A computed style has absolute ones.
   * @param {object} style
   * @param {string} css
   * @returns {string}
   */
  live(style, css) {
    if (!css.includes("/web/")) return css;
    const owner = this.owners.get(style);
    const attribute = (owner && this.getAttribute.call(owner, originalAttribute("style"))) ?? "";
    return this.realm.liveCss(css, [attribute, ...(this.values.get(style)?.values() ?? [])].join(";"));
  }

  /**
   * The `style` attribute as it would be live. What was saved of it counts only until a script changes a property.
   * @param {any} element
   * @param {string} css
   * @returns {string}
   */
  liveAttribute(element, css) {
    const [live, saved] = [this.live(element.style, css), this.getAttribute.call(element, originalAttribute("style"))];
    return saved && live === this.realm.liveCss(this.realm.css(saved), saved) ? saved : live;
  }

  /**
   * Rewrites an element's style, if a URL has reached it in another way, such as `attributeStyleMap`.
   * @param {any} element
   */
  rewrite(element) {
    if (element.nodeType !== 1 || !element.style || !this.getAttribute.call(element, "style")?.includes("url(")) return;
    const css = this.cssText?.get?.call(element.style);
    if (this.realm.css(css) !== css) element.style.cssText = css;
  }
}
