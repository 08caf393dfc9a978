// Tells the controls that reveal content from all others. Nothing else is ever clicked.
/* exported classifyControl, labelOf, listingOf */

/**
 * A disclosure opens an accordion. `more` and `next` can be clicked again and again. `page` is a pager's number, and
 * `previous` is a calendar's.
 * @typedef {"disclosure" | "more" | "previous" | "next" | "page" | "tab"} ControlKind
 */

const MORE_LABEL = new RegExp(
  "^(load|show|view|see|display)( \\S+){0,2}? (more|all|older|next)\\b|^more( \\S+)?$|^older |" +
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
const TEXT_FIELDS = "textarea, input:not([type=hidden], [type=search], [type=button], [type=submit])";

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
    /tab|accordion|collaps|more|next|pag/i.test(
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
    (element.form && element.type !== "button") ||
    element.getAttributeNames().some((/** @type {string} */ name) => ASKS_OR_SENDS.test(name)) ||
    /submit\(|postback/i.test(`${element.getAttribute("onclick")} ${element.getAttribute("href")}`) ||
    element.matches(":disabled, [download], [target=_blank]") ||
    element.closest(".disabled, [aria-disabled=true], [inert], dialog, [role=dialog], [role=alertdialog]") ||
    !element.checkVisibility({ visibilityProperty: true })
  );
}

/** Whether what it opens is in the page already. */
function opensWhatIsThere(/** @type {Element} */ element) {
  /** A placeholder, such as "Loading…", is shorter. */
  const MIN_CONTENT_CHARS = 40;
  const names = ["aria-controls", "data-bs-target", "data-target", "href"].map((name) => element.getAttribute(name));
  const named = names.map((name) => name && document.getElementById(name.replace(/^#/, ""))).find(Boolean);
  const [panel, own] = element.localName === "summary" ? [element.parentElement, element.textContent] : [named, ""];
  return !!panel && panel.textContent.replace(own, "").replace(/\s+/g, " ").length >= MIN_CONTENT_CHARS;
}

/**
 * @param {any} element
 * @returns {ControlKind | undefined}
 */
function kindOf(element) {
  const label = labelOf(element);
  const words = label.replace(/^[^\p{L}\p{N}]+|[^\p{L}\p{N}]+$|\s*\(\d+[^)]*\)$/gu, "");
  const [own, near, around] = [0, 2, 4].map((ancestors) => namesOf(element, ancestors));
  const href = element.localName === "a" ? (element.getAttribute("href") ?? "") : "";
  if (/cookie|consent|carousel|slider|slideshow|swiper|slick|wizard|quiz|survey/.test(around) || /^#[/!]./.test(href))
    return;
  const isMore = /\b(load|show) ?more\b/.test(namesOf(element, 1)) || /^(load|show) more/i.test(words);
  // Any other link leads to a page of its own.
  if (!/^(#|javascript:|$)/i.test(href) && !isMore) {
    if (element.host !== location.host || listingOf(element.pathname) !== listingOf(location.pathname)) return;
  }
  const isInPager =
    /\bpag(er|ing|inat\w+|es|e (numbers?|links?|nav))\b/.test(around) || element.closest("[aria-label*=pagina i]");
  // In a form, "Next" saves a step. Some sites wrap each whole page in one.
  const isAStep = !isInPager && element.closest("form")?.querySelector(TEXT_FIELDS);
  const isInAMenu = element.closest(
    "header, [role=banner], [role=menubar], [role=menu], [aria-haspopup]:not([aria-haspopup=false])",
  );
  const toggles = ["data-toggle", "data-bs-toggle"].map((name) => element.getAttribute(name)).join("");

  if (element.matches("[role=tab], [data-tab], [data-tab-id]") || /tab|pill/.test(toggles)) return "tab";
  if (isMore || (MORE_LABEL.test(words) && !isInAMenu && !element.hasAttribute("aria-expanded"))) return "more";
  if (/\bprev(ious)?\b/.test(`${own} ${label}`.toLowerCase()))
    return /\b(calendar|fc)\b/.test(around) || /month/i.test(label) ? "previous" : undefined;
  if (
    NEXT_LABEL.test(words) ||
    /\bnext\b/.test(own) ||
    (isInPager && (/^[›>»→]$/.test(label) || /\bnext\b/.test(namesOf(element, 1))))
  )
    return isAStep ? undefined : "next";
  if (isInPager) return /^(\S+ ){0,3}\d+$/.test(label) ? "page" : undefined;
  if (isInAMenu) return;
  if (/\btab(s|list|bar)?\b/.test(near) && !/\b(pane|panel|content)s?\b/.test(near)) return "tab";
  if (element.closest("nav, [role=navigation]") || element.matches("[aria-expanded=true], [open] > summary")) return;
  const isDisclosure =
    element.matches("summary, [aria-expanded]") ||
    toggles === "collapse" ||
    /^(read more|details|(show|view) details|expand)\b/i.test(words) ||
    (/\b(accordion|collaps\w+|expander)\b/.test(namesOf(element, 1)) &&
      !/\b(body|panel|content)\b/.test(namesOf(element, 1)));
  return isDisclosure ? "disclosure" : undefined;
}

/**
 * What clicking an element would reveal, if it is such a control and can be used now.
 * @param {Element} element
 */
function classifyControl(element) {
  const kind = canBeClicked(element) ? kindOf(element) : undefined;
  const isPointless = () => (kind === "tab" || kind === "disclosure") && opensWhatIsThere(element);
  return kind && !isOffLimits(element) && !isPointless() ? kind : undefined;
}
