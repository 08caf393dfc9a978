// Cookies are kept in storage, apart for each crawl. They are never real ones: those would be sent to the archive's
// pages origin too, since cookies are shared between ports.
/* global wrapAccessor */
/* exported installCookies */

/** @typedef {{name: string, value: string, domain: string, subdomains: boolean, path: string, expires: number | null}} Cookie */

/**
 * @param {Realm} realm
 * @param {Pick<Storage, "getItem" | "setItem">} jar
 */
function installCookies(realm, jar) {
  /** @type {() => Cookie[]} */
  const all = () =>
    JSON.parse(jar.getItem("cookies") ?? "[]").filter(
      (/** @type {Cookie} */ { expires }) => (expires ?? Infinity) > realm.now(),
    );
  const read = () => {
    const { hostname, pathname } = realm.address().url;
    const applies = (/** @type {Cookie} */ { domain, subdomains, path }) =>
      (hostname === domain || (subdomains && hostname.endsWith(`.${domain}`))) &&
      `${pathname}/`.startsWith(path.replace(/\/?$/, "/"));
    return all().filter(applies).map(({ name, value }) => (name ? `${name}=${value}` : value)).join("; "); // prettier-ignore
  };
  realm.setCookie = (line, url) => {
    const cookie = parseCookie(line, url, realm.now());
    if (!cookie) return;
    const differs = (/** @type {Cookie} */ other) =>
      /** @type {const} */ (["name", "domain", "path"]).some((key) => other[key] !== cookie[key]);
    // A page may have given arrays and objects a `toJSON`.
    const texts = [...all().filter(differs), cookie].map((each) => JSON.stringify({ __proto__: null, ...each }));
    jar.setItem("cookies", `[${texts.join()}]`);
  };
  wrapAccessor(realm.global.Document.prototype, "cookie", read, (line) =>
    realm.setCookie?.(String(line), realm.address().url),
  );
  delete realm.global.cookieStore;
}

/**
 * @param {string} line
 * @param {URL} page
 * @param {number} now
 * @returns {Cookie | null} null if the page may not set it
 */
function parseCookie(line, page, now) {
  const [first, ...rest] = line.split(";").map((part) => /^\s*([^=]*?)\s*(?:=\s*(.*?)\s*)?$/s.exec(part) ?? []);
  const attributes = new Map(rest.map(([, key, value]) => [key?.toLowerCase(), value ?? ""]));
  const [name, value] = first[2] === undefined ? ["", first[1] ?? ""] : [first[1] ?? "", first[2]];
  const stated = attributes.get("domain")?.replace(/^\./, "").toLowerCase();
  const path = attributes.get("path")?.startsWith("/") ? attributes.get("path") : page.pathname.replace(/\/[^/]*$/, "");
  const age = attributes.get("max-age");
  const expires = age ? now + 1000 * Number(age) : Date.parse(attributes.get("expires") ?? "");
  if (stated && !`.${page.hostname}`.endsWith(`.${stated}`)) return null;
  return {
    name,
    value,
    domain: stated || page.hostname,
    subdomains: !!stated,
    path: path || "/",
    expires: isNaN(expires) ? null : expires,
  };
}
