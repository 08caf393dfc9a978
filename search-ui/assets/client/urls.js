// Turns live URLs into the archive's and back, for one window or worker.
/* exported Realm */

const ARCHIVED = /^\/web\/((?:[\d-]|asof|crawl)*)([a-z]{2,3}_)?\/(https?:\/\/.*)$/s;

class Realm {
  /**
   * @param {any} global the window or worker scope
   * @param {() => string} creator the archive URL to use for a document with none of its own, such as about:blank
   */
  constructor(global, creator) {
    this.global = global;
    this.creator = creator;
    /** The replay origin. */
    this.origin = new URL(this.archiveUrl()).origin;
    this.baseURI = Object.getOwnPropertyDescriptor(global.Node?.prototype ?? {}, "baseURI")?.get;
  }

  /** @returns {string} the archive URL that is showing */
  archiveUrl() {
    const href = this.global.location.href;
    return href.startsWith("http") ? href : this.creator();
  }

  /** @returns {{date: string, modifier: string, url: URL}} */
  address() {
    const [, date = "", modifier = "mp_", url = this.archiveUrl()] =
      ARCHIVED.exec(this.archiveUrl().slice(this.origin.length)) ?? [];
    return { date, modifier, url: new URL(url) };
  }

  /** @returns {string} the live URL that relative ones are resolved against */
  base() {
    const base = this.baseURI?.call(this.global.document) ?? "";
    return this.live(base.startsWith("http") ? base : this.archiveUrl());
  }

  /**
   * The live URL that an absolute one stands for. Any other is given back as it is.
   * @param {string} url
   * @returns {string}
   */
  live(url) {
    if (typeof url !== "string" || !url.startsWith(`${this.origin}/`)) return url;
    const path = url.slice(this.origin.length);
    return ARCHIVED.exec(path)?.[3] ?? this.address().url.origin + path;
  }

  /**
   * The archive URL for a reference. One that needs no request, or is the archive's already, is given back as it is.
   * @param {unknown} reference
   * @param {string} modifier
   * @param {string} [base]
   * @returns {string}
   */
  archived(reference, modifier, base) {
    const text = String(reference);
    const path = text.trim().replace(this.origin, "");
    if (!text.trim() || text.trim().startsWith("#") || ARCHIVED.test(path) || path.startsWith("/_yearbook/"))
      return text;
    const url = URL.parse(text, base ?? this.base());
    if (!url || !/^https?:$/.test(url.protocol)) return text;
    return `${this.origin}/web/${this.address().date}${modifier}/${this.live(url.href)}`;
  }

  /**
   * @param {string} srcset
   * @returns {string}
   */
  srcset(srcset) {
    return srcset.replace(/([^\s,]\S*[^\s,]|[^\s,])([^,]*)/g, (_, url, rest) => this.archived(url, "im_") + rest);
  }

  /**
   * @param {string} css
   * @returns {string}
   */
  css(css) {
    const urls = /(@namespace[^;]*;)|(url\(\s*|@import\s*(?=["']))(?:"([^"]*)"|'([^']*)'|([^\s"')]+))/gi;
    return css.replace(urls, (whole, namespace, lead, double, single, bare) => {
      const url = double ?? single ?? bare;
      const archived = namespace ? url : this.archived(url, "oe_");
      return archived === url ? whole : `${lead}"${archived}"`;
    });
  }

  /**
   * Takes the archive's prefixes out of text, such as a style.
   * @param {string} text
   * @returns {string}
   */
  withoutPrefixes(text) {
    return text
      .replaceAll(`${this.origin}/web/`, "/web/")
      .replace(/\/web\/(?:[\d-]|asof|crawl)*[a-z]{2,3}_\/(?=https?:)/g, "");
  }
}
