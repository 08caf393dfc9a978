// Tells the controls that reveal content from all others. Nothing else is ever clicked.
/* exported classifyControl, labelOf, listingOf, opensWhatIsThere */

/**
 * A disclosure opens an accordion. `more` and `next` can be clicked again and again. `page` is a pager's number, and
 * `previous` is a calendar's.
 * @typedef {"disclosure" | "more" | "previous" | "next" | "page" | "tab"} ControlKind
 */

/**
 * @typedef {object} Control
 * @property {ControlKind} kind
 * @property {boolean} [isGuess] only its place or its look suggests that, so it may do anything
 */

const MORE_LABEL = new RegExp(
  "^(load|show|view|see|display)( \\S+){0,2}? (more|all|older|next)\\b|^more( (?!info|detail)\\S+)?$|^older |" +
    "^(mehr|weitere)\\b|^alle anzeigen|^(voir|afficher|charger) (plus|tout)|^plus d|^(ver|mostrar|cargar|carregar) (más|mais)|" +
    "^(mostra|carica|vedi) (altr|di più)|^(toon|laad) meer|^meer\\b|^(visa|vis|ladda) (fler|mer)|lisää$|więcej$|" +
    "περισσ[οό]τερ|ещ[её]$|daha fazla|المزيد|更多|もっと|さらに|더 ?보기",
  "i",
);
const NEXT_LABEL = new RegExp(
  "^(go to (the )?)?(next|weiter|nächste|suivante?|siguiente|seguinte|próxim[ao]|successiv[ao]|avanti|volgende|nästa|neste|" +
    "næste|seuraava|następna|další|επόμεν\\S+|следующая|далее|sonraki)( \\S+)?$|^(page|página|pagina) (suiv|sig|seg|succ)|" +
    "^(التالي|下一[页頁]|次へ|次のページ|다음)",
  "i",
);
const FIELDS = "textarea, input:not([type=hidden], [type=search], [type=button], [type=submit], [role=searchbox])";
/** In the names of a control or of its icon. */
const ACTION_NAME =
  /\b(trash|delete|remove|danger|like|fav(ou?rite)?|heart|(up|down)?vote|thumbs?|bookmark|subscribe|follow|cart|rsvp|submit|save|rat(e|ing)|log ?out)\b/;

/** @param {Element} element */
function labelOf(element) {
  const names = [element.textContent, ...["aria-label", "title", "value"].map((name) => element.getAttribute(name))];
  const texts = [...names, element.querySelector("img")?.alt].map((text) => text?.replace(/\s+/g, " ").trim() ?? "");
  return (texts.find((text) => /[\p{L}\p{N}]/u.test(text)) ?? texts[0]).slice(0, 200);
}

/** A path without the number of its page. */
const listingOf = (/** @type {string} */ path) => path.replace(/\/(page|seite|pagina|p)[/-]?\d+\/?$|\/$/, "");

/** The words of its id, classes and `rel`, and of those of so many elements round it. */
function namesOf(/** @type {Element | null} */ element, ancestors = 0) {
  let names = "";
  for (; element && element !== document.body && ancestors-- >= 0; element = element.parentElement)
    for (const name of ["id", "class", "rel"]) names += ` ${element.getAttribute(name) ?? ""}`;
  return names
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .replace(/[-_]+/g, " ")
    .toLowerCase();
}

/** @param {any} element */
function canBeClicked(element) {
  if (element.localName === "input") return element.type === "button";
  if (element.matches("a, button, summary, [role=tab], [role=button], [onclick], [aria-expanded]")) return true;
  // Frameworks listen at the root, so only its look shows that a plain element is a control.
  return (
    /tab|accordion|collaps|more|next|pag|letter|alpha/i.test(
      `${element.id} ${element.className} ${element.parentElement?.className}`,
    ) &&
    !element.querySelector("a, button") &&
    !element.parentElement?.closest("a, button, summary, [role=tab], [role=button]") &&
    (element.onclick || getComputedStyle(element).cursor === "pointer")
  );
}

/** Whether its markup shows that it would send something, or cannot be used now. */
function isOffLimits(/** @type {any} */ element) {
  const ASKS_OR_SENDS = /confirm|^(data-)?((turbo-)?method|hx-(put|patch|delete))$/;
  return (
    (element.form && element.type !== "button" && !/return false/.test(element.getAttribute("onclick"))) ||
    [element, ...element.querySelectorAll("i, svg, span:empty")].some((own) => ACTION_NAME.test(namesOf(own))) ||
    element.getAttributeNames().some((/** @type {string} */ name) => ASKS_OR_SENDS.test(name)) ||
    /submit\(|postback/i.test(`${element.getAttribute("onclick")} ${element.getAttribute("href")}`) ||
    element.matches(":disabled, [download], [target=_blank]") ||
    element.closest(".disabled, [aria-disabled=true], [inert], dialog, [role=dialog], [role=alertdialog]") ||
    !element.checkVisibility({ visibilityProperty: true })
  );
}

/** Whether what it opens seems to be in the page already. */
function opensWhatIsThere(/** @type {Element} */ element) {
  /** A placeholder, such as "Loading…", is shorter. */
  const MIN_CONTENT_CHARS = 40;
  const names = ["aria-controls", "data-bs-target", "data-target", "href"].map((name) => element.getAttribute(name));
  const named = names.map((name) => name && document.getElementById(name.replace(/^#/, ""))).find(Boolean);
  const [panel, own] = element.localName === "summary" ? [element.parentElement, element.textContent] : [named, ""];
  return !!panel && panel.textContent.replace(own, "").replace(/\s+/g, " ").length >= MIN_CONTENT_CHARS;
}

/** The controls that stand in a row with it, itself among them. */
function rowOf(/** @type {Element} */ element) {
  /** A longer row is a list of things, each with a button. */
  const MAX_CONTROLS = 40;
  const isWrapped = element.parentElement?.childElementCount === 1;
  const items = (isWrapped ? element.parentElement?.parentElement : element.parentElement)?.children ?? [];
  if (items.length > MAX_CONTROLS) return [];
  return [...items].map((item) => (isWrapped ? (item.firstElementChild ?? item) : item));
}

/** Whether it is one of several alike, of which one is marked as chosen. Utility classes say no more of tabs. */
function isInASwitch(/** @type {Element} */ element) {
  const row = rowOf(element);
  const looks = row.map((own) => `${own.className} ${own.ariaSelected} ${own.ariaCurrent} ${own.ariaPressed}`);
  const isAlike = row.every((own) => own.localName === element.localName && labelOf(own).length <= 40);
  const alone = looks.filter((look) => looks.indexOf(look) === looks.lastIndexOf(look));
  return isAlike && row.length >= 3 && new Set(looks).size === 2 && alone.length === 1;
}

/**
 * @param {any} element
 * @param {string} label
 * @returns {Control | undefined}
 */
function asPager(element, label) {
  const words = wordsOfLabel(label);
  const [own, around] = [0, 4].map((ancestors) => namesOf(element, ancestors));
  if (/carousel|slider|slideshow|swiper|slick|wizard|quiz/.test(namesOf(element, 2))) return;
  const isInPager =
    /\bpag(er|ing|inat\w+|es|e (numbers?|links?|nav))\b/.test(around) || element.closest("[aria-label*=pagina i]");
  if (/\bprev(ious)?\b/.test(`${own} ${label}`.toLowerCase()))
    return /\b(calendar|fc)\b/.test(around) || /month/i.test(label) ? { kind: "previous" } : undefined;
  const row = () => rowOf(element).map(labelOf);
  const counts = () => row().join(" ").includes("1 2");
  const isAnArrow = /^[›>»→]$/.test(label) && (isInPager || counts());
  if (NEXT_LABEL.test(words) || /\bnext\b/.test(isInPager ? namesOf(element, 1) : own) || isAnArrow) {
    // Beside fields, "Next" saves a step. Some sites wrap each whole page in a form.
    const isAStep =
      element.closest("form")?.querySelector(FIELDS) || element.parentElement.querySelector("textarea, [type=radio]");
    return isInPager || !isAStep ? { kind: "next" } : undefined;
  }
  if (/^([\p{L} ]+ )?\d+$/u.test(label) && (isInPager || counts())) return { kind: "page", isGuess: !isInPager };
  if (/^\p{L}$/u.test(label) && row().filter((other) => other.length === 1).length >= 3) return { kind: "tab" };
}

/**
 * @param {any} element
 * @param {string} label
 * @returns {Control | undefined}
 */
function asTabOrDisclosure(element, label) {
  const [own, parent, near] = [0, 1, 2].map((ancestors) => namesOf(element, ancestors));
  const toggles = ["data-toggle", "data-bs-toggle"].map((name) => element.getAttribute(name)).join("");
  const isOpen = element.matches("[aria-expanded=true], [open] > summary");
  const isInAMenu = element.closest("nav, [role=navigation], header:not(:is(main, article, section) *)");
  const isAHeading = element.closest("h2, h3, h4, h5, h6, dt, [role=heading]") || /accordion|collaps/.test(parent);
  const isDeclared = element.matches("summary, [aria-expanded][aria-controls]") || toggles === "collapse";
  if (isDeclared) return isOpen || isInAMenu ? undefined : { kind: "disclosure" };
  // An icon or a figure alone says nothing of what it does.
  if (!/\p{L}/u.test(label) && !/^\d{4}/.test(label)) return;
  const isNamedATab = /\btab(s|list|bar)?\b/.test(near) && !/\b(pane|panel|content)s?\b/.test(parent);
  if (isNamedATab || isInASwitch(element)) return { kind: "tab", isGuess: true };
  if (isOpen || isInAMenu) return;
  if (element.matches("[aria-expanded]")) return { kind: "disclosure", isGuess: !isAHeading };
  const isInAnAccordion =
    /\b(accordion|collaps\w+|expander)\b/.test(parent) && !/\b(body|panel|content)\b/.test(parent);
  if (isInAnAccordion || /^((read|show|view|see)( \S+){1,2}|more \S+|details|expand\b.*)$/i.test(wordsOfLabel(label)))
    return { kind: "disclosure", isGuess: !/\baccordion\b/.test(own) };
}

const wordsOfLabel = (/** @type {string} */ label) =>
  label.replace(/^[^\p{L}\p{N}]+|[^\p{L}\p{N}]+$|\s*\(\d+[^)]*\)$/gu, "");

/**
 * @param {any} element
 * @returns {Control | undefined}
 */
function asControl(element) {
  const label = labelOf(element);
  const href = element.localName === "a" ? (element.getAttribute("href") ?? "") : "";
  if (/cookie|consent/.test(namesOf(element, 4)) || /^#!?\/./.test(href)) return;
  const toggles = ["data-toggle", "data-bs-toggle"].map((name) => element.getAttribute(name)).join("");
  // A tab's handler may be on the link within it.
  const tab = element.closest("[role=tab], [data-tab]:not(:has(p, div)), [data-tab-id]:not(:has(p, div))");
  if (tab || /tab|pill/.test(toggles))
    return (tab?.querySelector("a, button") ?? tab ?? element) === element ? { kind: "tab" } : undefined;

  const isMore = /\b(load|show) ?more\b/.test(namesOf(element, 1)) || /^(load|show) more/i.test(wordsOfLabel(label));
  // Any other link leads to a page of its own.
  if (!/^(#|javascript:|$)/i.test(href) && !isMore) {
    if (element.host !== location.host || listingOf(element.pathname) !== listingOf(location.pathname)) return;
  }
  if (isMore) return { kind: "more" };
  if (
    element.closest("[role=menubar], [role=menu], [aria-haspopup]:not([aria-haspopup=false], [aria-haspopup=dialog])")
  )
    return;
  if (MORE_LABEL.test(wordsOfLabel(label)) && !element.hasAttribute("aria-expanded")) return { kind: "more" };
  return asPager(element, label) ?? asTabOrDisclosure(element, label);
}

/**
 * What clicking an element would reveal, if it is such a control and can be used now.
 * @param {Element} element
 */
function classifyControl(element) {
  const control = canBeClicked(element) ? asControl(element) : undefined;
  return control && !isOffLimits(element) ? control : undefined;
}
