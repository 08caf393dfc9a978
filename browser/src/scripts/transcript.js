// Writes out a page as it first stood, and adds each block that it shows later in the place where that appeared.
/* exported keepTranscript */

/** @typedef {ReturnType<typeof keepTranscript>} Transcript */

/** @param {Activity} activity */
function keepTranscript({ unchanged, shadowOf, catchUp }) {
  const MAX_CHARS = 16_000_000;
  const MAX_DEPTH = 500;
  /** A larger element is read part by part. */
  const MAX_BLOCK_ELEMENTS = 50;
  const INVISIBLE = new Set(["script", "noscript", "template", "path"]);
  const VOID = new Set("area base br col embed hr img input link meta source track wbr".split(" "));
  const BLOCKS = new Set("tr li p a img iframe style".split(" "));

  /** @type {string[]} */
  const parts = [];
  /** @type {WeakMap<Node, number>} For each element of the first state, the part that ends its content. */
  const ends = new WeakMap();
  /** @type {Set<string>} The words and addresses of each block. */
  const seen = new Set();
  let length = 0;

  const escaped = (/** @type {string} */ text) => text.replace(/[&<>"]/g, (sign) => `&#${sign.charCodeAt(0)};`);

  /** As they are shown: a shadow tree replaces its host's children. */
  function childrenOf(/** @type {Element} */ element) {
    const assigned = element instanceof HTMLSlotElement ? element.assignedNodes() : [];
    return assigned.length ? assigned : [...(shadowOf(element) ?? element).childNodes];
  }

  /**
   * @param {Node} node
   * @param {string[]} out
   */
  function write(node, out, depth = 0) {
    // A comment keeps what a script has added apart from the text before it, and splits no word.
    if (node instanceof Text)
      return out.push((node.previousSibling instanceof Text ? "<!---->" : "") + escaped(node.data));
    if (!(node instanceof Element) || INVISIBLE.has(node.localName) || depth > MAX_DEPTH) return out.push("<!---->");
    // Only its addresses are kept. Some are asked for only under the pointer, or in a window of another size.
    if (node.localName === "style")
      return out.push(
        `<style>a{background:${node.textContent.match(/url\(["']?(?!["']?(data:|#))[^<)]*\)/g) ?? ""}}</style>`,
      );
    const attributes = [...node.attributes].filter(
      ({ name, value }) => /^[\w:-]+$/.test(name) && !value.startsWith("data:"),
    );
    out.push(`<${node.localName}${attributes.map(({ name, value }) => ` ${name}="${escaped(value)}"`).join("")}>`);
    // Relative links must still lead where they did, if a script has changed the address.
    if (node === document.head) out.push(`<base href="${escaped(document.baseURI)}">`);
    if (VOID.has(node.localName)) return;
    for (const child of childrenOf(node)) write(child, out, depth + 1);
    if (out === parts) ends.set(node, out.push("") - 1);
    out.push(`</${node.localName}>`);
  }

  const hasText = (/** @type {Node} */ node) => node instanceof Text && node.data.trim() !== "";
  const isBlock = (/** @type {Element} */ element) =>
    (BLOCKS.has(element.localName) || childrenOf(element).some(hasText)) &&
    element.getElementsByTagName("*").length <= MAX_BLOCK_ELEMENTS;

  /**
   * @param {Element} parent
   * @param {Element} place the nearest element round its children that the first state had
   * @param {(node: Node, place: Element) => void} take
   */
  function forChangedBlocks(parent, place, take, depth = 0) {
    for (const node of childrenOf(parent)) {
      if (unchanged.has(node) || depth > MAX_DEPTH) continue;
      unchanged.add(node);
      if (!(node instanceof Element)) hasText(node) && take(node, place);
      else if (INVISIBLE.has(node.localName)) continue;
      else if (isBlock(node)) take(node, place);
      else forChangedBlocks(node, ends.has(node) ? node : place, take, depth + 1);
    }
  }

  return {
    /** Adds what the page shows now. Returns the words and addresses of each block that is new. */
    note() {
      const isFirst = !parts.length;
      if (isFirst) write(document.documentElement, parts);
      catchUp();
      /** @type {string[]} */
      const added = [];
      /** @type {(node: Node, place: Element) => void} */
      const take = (node, place) => {
        /** @type {string[]} */
        const own = [];
        write(node, own);
        const html = own.join("");
        const address = (/** @type {string} */ tag) => ` ${tag.match(/ (?:href|src)="([^"#][^"]*)/)?.[1] ?? ""} `;
        const key = html
          .replace(/<[^>]*>/g, address)
          .replace(/\s+/g, " ")
          .trim();
        if (seen.has(key) || length > MAX_CHARS) return;
        seen.add(key);
        if (isFirst || !key) return;
        added.push(key);
        const isRow = node.nodeName === "TR";
        const frame = isRow ? "table" : "div";
        const end = ends.get(place) ?? parts.length - 1;
        parts[end] += isRow && place.matches("table, tbody") ? html : `<${frame}>${html}</${frame}>`;
        length += html.length;
      };
      const body = document.body ?? document.documentElement;
      forChangedBlocks(body, body, take);
      return added;
    },
    isFull: () => length > MAX_CHARS,
    html: () => `<!doctype html>${parts.join("")}`.slice(0, MAX_CHARS).toWellFormed(),
  };
}
