// Turns live URLs into the archive's and back, for one window or worker.
/* global archivedBlob, liveBlob */
/* exported Realm */

const ARCHIVED = /^\/web\/((?:[\d-]|asof|crawl)*)([a-z]{2,3}_)?\/(https?:\/\/.*)$/s;

const CSS_URL = /(@namespace[^;]*;)|(url\(\s*|@import\s*(?=["']))(?:"([^"]*)"|'([^']*)'|([^\s"')]+))/gi;
const plainRequests = Object.getOwnPropertyDescriptors(XMLHttpRequest.prototype);

/**
 * What a page shares with its frames and workers.
 * @typedef {object} Visit
 * @property {number} shift how many milliseconds its clock is ahead of the reader's
 * @property {string} zone the crawler's time zone
 * @property {string} crawl names the storage that it uses
 */

class Realm {
  /**
   * @param {any} global the window or worker scope
   * @param {() => string} creator the archive URL to use for a document with none of its own, such as about:blank
   * @param {Visit} visit
   */
  constructor(global, creator, visit) {
    this.global = global;
    this.creator = creator;
    this.visit = visit;
    /** The replay origin. */
    this.origin = new URL(this.archiveUrl()).origin;
    this.baseURI = Object.getOwnPropertyDescriptor(global.Node?.prototype ?? {}, "baseURI")?.get;
    /** The page's `Last-Modified` header. @type {string | undefined} */
    this.modified = undefined;
    /** A worker has none of these three. @type {Markup | undefined} */
    this.markup = undefined;
    /** @type {Styles | undefined} */
    this.styles = undefined;
    /** @type {((line: string, url: URL) => void) | undefined} */
    this.setCookie = undefined;
  }

  /** @returns {number} the time by the page's clock */
  now() {
    return Date.now() + this.visit.shift;
  }

  /**
   * A request of the client's own, for a result that a page needs at once.
   * @param {string} method
   * @param {string} url
   * @param {Record<string, string>} [headers]
   * @param {string} [body]
   * @returns {XMLHttpRequest | undefined} undefined if it failed
   */
  request(method, url, headers = {}, body) {
    const request = Object.defineProperties(new XMLHttpRequest(), plainRequests);
    try {
      request.open(method, url, false);
      for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
      request.send(body);
      return request.status < 300 ? request : undefined;
    } catch {
      return undefined;
    }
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
    if (typeof url === "string" && url.startsWith("blob:")) return liveBlob(url);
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
    if (text.startsWith("blob:")) return archivedBlob(this, text, modifier);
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
    return withCssUrls(css, (url) => this.ownFragment(url) ?? this.archived(url, "oe_"));
  }

  /**
   * A page with a `base` element names its own SVG parts by its whole URL. Under any other URL it is another document.
   * @param {string} reference
   * @returns {string | undefined} the fragment, if that is all that it adds to the page's URL
   */
  ownFragment(reference) {
    const url = reference.includes("#") ? URL.parse(reference, this.base()) : null;
    return url?.href.split("#")[0] === this.address().url.href.split("#")[0] ? url.hash : undefined;
  }

  /**
   * CSS with live URLs in the place of the archive's.
   * @param {string} css
   * @param {string} [written] CSS that shows how the page spelt them. Any other is absolute.
   * @returns {string}
   */
  liveCss(css, written = "") {
    const spellings = new Map();
    withCssUrls(written, (url) => (spellings.set(URL.parse(url, this.base())?.href, url), url));
    return withCssUrls(css, (url) => {
      const live = this.withoutPrefixes(url);
      return live === url ? url : (spellings.get(live) ?? live);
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

/**
 * @param {string} css
 * @param {(url: string) => string} change
 * @returns {string}
 */
function withCssUrls(css, change) {
  return css.replace(CSS_URL, (whole, namespace, lead, double, single, bare) => {
    const url = double ?? single ?? bare;
    const changed = namespace ? url : change(url);
    return changed === url ? whole : `${lead}"${changed}"`;
  });
}
