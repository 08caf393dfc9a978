// Rewrites the attributes and HTML that scripts make. As on the server, a value that is changed is kept in an attribute
// of its own, from which scripts read it back.
/* global PDF_TYPE */
/* exported Markup, originalAttribute */

/** The modifier for each attribute that holds a URL, by element. */
const URL_ATTRIBUTES = new Map(
  Object.entries({
    mp_: "a href, a xlink:href, area href, base href, form action, button formaction, input formaction",
    if_: "iframe src, frame src",
    js_: "script src",
    im_: "img src, input src, video poster, image href, image xlink:href, use href, use xlink:href, body background, table background, td background",
    oe_: "link href, audio src, video src, source src, track src, embed src, object data",
  }).flatMap(([modifier, pairs]) => pairs.split(", ").map((pair) => [pair, modifier])),
);

/**
 * A comment, or a start tag with any raw text that follows it. A quote counts only after an equals sign. The last group
 * ends in `|` because `?` would not match an empty text.
 */
const TAG =
  /<!--[^]*?-->|<([a-z][^\s/>]*)((?:[^>=]|=\s*"[^"]*"|=\s*'[^']*'|=(?!\s*["']))*)>(?:(?<=<(script|style|textarea)\b[^>]*>)([^]*?)(?=<\/\3)|)/gi;
const ATTRIBUTE = /([^\s=/]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))/g;

/**
 * @param {string} name
 * @returns {string}
 */
function originalAttribute(name) {
  return `data-yb-${String(name).toLowerCase().replace(":", "-")}`;
}

/**
 * @param {string} value
 * @returns {string} as it stands in an attribute
 */
function escaped(value) {
  return value.replaceAll("&", "&amp;").replaceAll('"', "&quot;");
}

class Markup {
  /** @param {Realm} realm */
  constructor(realm) {
    this.realm = realm;
    this.decoder = new realm.global.DOMParser();
    this.parse = this.decoder.parseFromString;
  }

  /**
   * The value that an attribute should have in the archive.
   * @param {string} tag
   * @param {string} name
   * @param {string} value
   * @returns {string}
   */
  attribute(tag, name, value) {
    const modifier = URL_ATTRIBUTES.get(`${tag} ${name}`);
    const code = this.realm.global.__yb.code;
    if (modifier && /^\s*javascript:/i.test(value)) return `javascript:${code(value.slice(value.indexOf(":") + 1))}`;
    // A link to a blob saves it.
    if (modifier === "mp_" && value.startsWith("blob:")) return value;
    if (modifier) return (tag === "use" && this.realm.ownFragment(value)) || this.realm.archived(value, modifier);
    if (name === "srcset" || name === "imagesrcset") return this.realm.srcset(value);
    if (/^(style|fill|stroke|clip-path|mask|filter|marker(-\w+)?)$/.test(name)) return this.realm.css(value);
    if (name === "srcdoc") return `<script src="/_yearbook/client.js"></script>${this.html(value)}`;
    if (name === "type" && /^(object|embed)$/.test(tag) && PDF_TYPE.test(value)) return "text/html";
    if (name === "integrity") return "";
    if (name === "sandbox") return `${value} allow-same-origin`;
    if (name === "rel" && tag === "link") return value.replace(/preconnect|dns-prefetch/gi, "");
    if (tag === "meta" && name === "content") {
      return value.replace(
        /^(\s*[\d.]+\s*[;,]\s*url\s*=\s*['"]?)([^'"]+)/i,
        (_, lead, url) => lead + this.realm.archived(url, "mp_"),
      );
    }
    return name.startsWith("on") ? code(value) : value;
  }

  /**
   * @param {string} tag
   * @param {string} text of a script or style element
   * @param {string} type
   * @returns {string}
   */
  content(tag, text, type) {
    if (tag === "style") return this.realm.css(text);
    if (tag !== "script") return text;
    if (type === "importmap")
      return text.replace(/"((?:\.{0,2}\/|https?:)[^"]*)"/g, (_, url) => `"${this.realm.archived(url, "js_")}"`);
    return /^$|script|module/i.test(type) ? this.realm.global.__yb.code(text) : text;
  }

  /**
   * Works on the text, and not on a parsed tree, because a script may write half an element.
   * @param {unknown} html
   * @returns {string}
   */
  html(html) {
    return String(html).replace(TAG, (whole, name, attributes, _, text = "") => {
      if (!name) return whole;
      const tag = name.toLowerCase();
      const rewrite = (
        /** @type {string} */ pair,
        /** @type {string} */ written,
        /** @type {string[]} */ ...quoted
      ) => {
        const [attribute, value] = [written.toLowerCase(), this.unescaped(quoted[0] ?? quoted[1] ?? quoted[2])];
        const changed = attributes.includes(originalAttribute(attribute))
          ? value
          : this.attribute(tag, attribute, value);
        const original = ` ${originalAttribute(attribute)}="${escaped(value)}"`;
        return changed === value ? pair : `${written}="${escaped(changed)}"${original}`;
      };
      const type = /\btype\s*=\s*["']?([^\s"'>]*)/i.exec(attributes)?.[1] ?? "";
      return `<${name}${attributes.replace(ATTRIBUTE, rewrite)}>${this.content(tag, text, type)}`;
    });
  }

  /**
   * A whole document that has no URL in the archive, with the client after its doctype.
   * @param {string} html
   * @returns {string}
   */
  document(html) {
    const creator = escaped(this.realm.archiveUrl());
    const client = `<script src="${this.realm.origin}/_yearbook/client.js" data-creator="${creator}"></script>`;
    return this.html(html).replace(/^\s*(<!doctype[^>]*>)?/i, (doctype) => doctype + client);
  }

  /**
   * Where a tag or script begins that the text does not finish, or else the text's length.
   * @param {string} html
   * @returns {number}
   */
  finishedLength(html) {
    let end = 0;
    for (const { 0: whole, 1: name, 4: text, index } of html.matchAll(TAG)) {
      if (/<[a-z]/i.test(html.slice(end, index))) break;
      if (/^(script|style)$/i.test(name ?? "") && text === undefined) return index;
      end = index + whole.length;
    }
    const open = html.slice(end).search(/<[a-z]/i);
    return open < 0 ? html.length : end + open;
  }

  /**
   * Serialised HTML as it would have been live.
   * @param {string} html
   * @returns {string}
   */
  liveHtml(html) {
    // A script may have changed a style since its original was saved.
    const style = (/** @type {string} */ now, /** @type {string} */ saved) => {
      const [css, written] = [this.unescaped(now), this.unescaped(saved)];
      const live = this.realm.liveCss(css, written);
      return live === this.realm.liveCss(this.realm.css(written), written) ? saved : escaped(live);
    };
    const restore = (/** @type {string} */ tag) => {
      for (const [original, name, value] of tag.matchAll(/ data-yb-([a-z-]+)="([^"]*)"/g)) {
        tag = tag
          .replace(original, "")
          .replace(
            new RegExp(`( ${name.replace("-", ":")}=")([^"]*)`),
            (_, lead, now) => lead + (name === "style" ? style(now, value) : value),
          );
      }
      return tag;
    };
    return this.realm.withoutPrefixes(
      html.includes(" data-yb-") ? html.replace(/<[a-z](?:[^>"]|"[^"]*")*>/gi, restore) : html,
    );
  }

  /**
   * A selector that tests URL attributes tests their live values. One that is invalid stays so: libraries count on that.
   * @param {unknown} selector
   * @returns {string}
   */
  selector(selector) {
    const tests =
      /\[\s*(href|src|action|srcset|poster|data|onclick)\s*([~|^$*]?=\s*(?:"[^"]*"|'[^']*'|[a-z_][\w-]*)\s*[is]?)\]/gi;
    return String(selector).replace(
      tests,
      (test, name, rest) =>
        `:is([${originalAttribute(name)}${rest}],${test}:where(:not([${originalAttribute(name)}])))`,
    );
  }

  /**
   * @param {string} value
   * @returns {string}
   */
  unescaped(value) {
    if (!value.includes("&")) return value;
    return this.parse.call(this.decoder, `<p title="${value.replaceAll('"', "&quot;")}">`, "text/html").body.firstChild
      .title;
  }
}
