// Chooses a reader's next step in a page, takes it, and judges whether it brought anything new.
/* global classifyControl, labelOf, listingOf, opensWhatIsThere */
/* exported actAsReader */

/**
 * @typedef {object} Step
 * @property {ControlKind | "route"} kind
 * @property {boolean} [isGuess] as for a {@link Control}
 * @property {HTMLElement} element
 * @property {string} key the same for a control that the page has drawn again
 */

/**
 * @param {Activity} activity
 * @param {Transcript} transcript
 */
function actAsReader(activity, transcript) {
  /** What is inside a page of a list comes before the next page, and a tab's pages come before the next tab. */
  const ORDER = ["disclosure", "more", "previous", "next", "page", "tab", "route"];
  /** A pager is given up after this many clicks in a row that bring nothing. A calendar can be empty for a summer. */
  const PATIENCE = 3;
  /** Earlier crawls have seen a calendar's earlier months. */
  const MAX_STEPS_BACK = 12;
  const MAX_SCROLL_STEPS = 40;
  /** After so many that brought nothing, an accordion is opened only if it looks empty. A page can have a thousand. */
  const MAX_IDLE_DISCLOSURES = 20;
  const MAX_CLOCK_CHARS = 60;

  /** @type {Map<string, number>} For each control that has been clicked, how many more clicks it may waste. */
  const chances = new Map();
  /** @type {Map<string, HTMLElement>} A link to each route after a `#`. */
  const routes = new Map();
  /** @type {Set<string>} What a calendar has shown, without its dates. */
  const entries = new Set();
  /** @type {Step | undefined} */
  let step;
  let [view, stepsBack, path, changes, idleDisclosures] = [0, 0, "", 0, 0];

  /** The names of months and days, in the page's language and in English. */
  function dateWords() {
    const dates = [...Array(12).keys()].map((month) => new Date(2024, month, 1));
    const locales = [document.documentElement.lang.match(/^[a-z]{2,3}\b/)?.[0] ?? "en", "en"];
    const names = (/** @type {string} */ unit) =>
      locales.flatMap((locale) =>
        ["long", "short"].flatMap((form) => dates.map(new Intl.DateTimeFormat(locale, { [unit]: form }).format)),
      );
    return new Set([...names("month"), ...names("weekday")].flatMap(wordsOf));
  }
  const wordsOf = (/** @type {string} */ text) => text.toLowerCase().match(/\p{L}+/gu) ?? [];

  /** Whether it has the time now, to the second in any zone, or as a number. */
  function isAClock(/** @type {string} */ block) {
    const [[, minutes] = [], [number] = []] = [block.match(/\d:(\d\d):\d\d/) ?? [], block.match(/\d{10}/) ?? []];
    const isNow = Number(minutes) === new Date().getMinutes() || Math.abs(Number(number) - Date.now() / 1000) < 60;
    return isNow && block.length <= MAX_CLOCK_CHARS;
  }

  /** An empty month has new dates, and a clock a new time, and neither is news. */
  function isNews(/** @type {string[]} */ added) {
    const blocks = added.filter((block) => !isAClock(block));
    if (step?.kind !== "next" && step?.kind !== "previous") return blocks.length > 0;
    const dates = dateWords();
    const withoutDates = (/** @type {string} */ block) =>
      wordsOf(block)
        .filter((word) => !dates.has(word))
        .join(" ");
    const isAMonth = (/** @type {string} */ block) =>
      /\d{4}/.test(block) && wordsOf(block).length && !withoutDates(block);
    if (!blocks.some(isAMonth)) return blocks.length > 0;
    const before = entries.add("").size;
    for (const block of blocks) entries.add(withoutDates(block));
    return entries.size > before;
  }

  /**
   * @param {ControlKind} kind
   * @param {Element} element
   */
  function keyOf(kind, element) {
    const label = labelOf(element);
    if (kind === "disclosure")
      return `${label} ${(element.closest("tr, li, article, details") ?? element.parentElement)?.textContent.slice(0, 200)}`;
    // Each of several lists has its own pager. One of "load more" moves down as its list grows.
    let place = "";
    for (let own = element.parentElement; own; own = own.parentElement) {
      const siblings = kind === "more" || own.matches("li") ? [] : [...(own.parentElement?.children ?? [])];
      place += ` ${own.id || siblings.indexOf(own)}`;
    }
    return `${kind} ${kind === "tab" ? "" : view} ${kind === "tab" || kind === "page" ? label : label.replace(/\d+/g, "")} ${place}`;
  }

  /** @param {boolean} mayClick */
  function possibleSteps(mayClick) {
    /** @type {Step[]} */
    const steps = [];
    for (const element of /** @type {any[]} */ (activity.elements())) {
      const isRoute = /^#[/!]/.test(element.hash) && element.href.split("#")[0] === location.href.split("#")[0];
      if (isRoute && !routes.has(element.hash)) routes.set(element.hash, element.cloneNode(true));
      const control = mayClick && classifyControl(element);
      if (!control) continue;
      const isPointless =
        control.kind === "disclosure" && idleDisclosures >= MAX_IDLE_DISCLOSURES && opensWhatIsThere(element);
      if (!isPointless) steps.push({ ...control, element, key: keyOf(control.kind, element) });
    }
    chances.set(location.hash || "#/", 0);
    for (const [key, element] of routes) steps.push({ kind: "route", element, key });
    const hasNext = steps.some(({ kind, key }) => kind === "next" && chances.get(key) !== 0);
    return steps.filter(({ kind, key }) => chances.get(key) !== 0 && (kind !== "page" || !hasNext));
  }

  /** Returns whether a script took the click. A link that none takes is followed by the crawl. */
  function click(/** @type {HTMLElement} */ element) {
    const link = element.closest("a[href]:not([href^='#'], [href^='javascript:' i])");
    let isTaken = true;
    const stay = (/** @type {Event} */ event) => {
      isTaken = !link || event.defaultPrevented;
      if (link) event.preventDefault();
    };
    const options = { bubbles: true, cancelable: true, composed: true, view: window, pointerType: "mouse" };
    addEventListener("click", stay);
    for (const type of ["pointerdown", "mousedown", "pointerup", "mouseup", "click"])
      element.dispatchEvent(new PointerEvent(type, options));
    removeEventListener("click", stay);
    return isTaken;
  }

  return {
    /** Towards the end, if the page could notice. Returns whether anything moved. */
    async scroll() {
      const scrolls = (/** @type {Element} */ element) =>
        element.clientHeight > 100 &&
        element.scrollHeight > element.clientHeight &&
        (element === document.scrollingElement || /auto|scroll/.test(getComputedStyle(element).overflowY));
      const [boxes, before] = [
        activity.noticesScrolling() ? activity.elements().filter(scrolls) : [],
        activity.counts.removals,
      ];
      let count = 0;
      for (; count < MAX_SCROLL_STEPS; count++) {
        transcript.note();
        const moved = boxes.filter((box) => {
          const from = box.scrollTop;
          // A list that only has the rows in view must be read at each screen.
          const isReadClosely = count < 2 || activity.counts.removals > before;
          const leap = isReadClosely ? 0 : (box.scrollHeight - from) / (MAX_SCROLL_STEPS - count);
          box.scrollBy({ top: Math.max(0.9 * box.clientHeight, leap), behavior: "instant" });
          return box.scrollTop > from;
        });
        if (!moved.length) break;
        await activity.painted();
      }
      return count > 0;
    },

    /** Chooses the next step, and describes its control. Nothing if none is left. */
    choose(/** @type {boolean} */ mayClick) {
      const steps = possibleSteps(mayClick);
      step = ORDER.map((wanted) => steps.find(({ kind }) => kind === wanted)).find(Boolean);
      if (!step) return;
      const { kind, element, key } = step;
      const labels =
        kind === "route"
          ? key.split(/[/?#!]/)
          : [labelOf(element), element.getAttribute("aria-label") ?? "", element.title];
      return {
        labels: labels.map((label) => label.slice(0, 200).toWellFormed()),
        is_a_view: ["tab", "disclosure", "route"].includes(kind) && !step.isGuess,
        is_a_guess: !!step.isGuess,
      };
    },

    /** Takes the chosen step, or drops it. Returns whether the page may now be at work. */
    take(/** @type {boolean} */ isAllowed) {
      if (!step) return false;
      const { kind, element, key } = step;
      [path, changes] = [listingOf(location.pathname), activity.counts.changes];
      if (isAllowed && kind === "route") {
        location.hash = key;
        scrollTo(0, 0);
      } else if (!isAllowed || !click(element)) {
        chances.set(key, 0);
        return false;
      }
      return true;
    },

    /**
     * Once the page has settled after a step. A step that led to another page is undone, and that is not read here.
     * @returns {"news" | "nothing" | "left"}
     */
    judge() {
      if (!step) return "nothing";
      const { kind, element, key } = step;
      if (listingOf(location.pathname) !== path) {
        chances.set(key, 0);
        history.back();
        return "left";
      }
      const hasNews = isNews(transcript.note());
      const repeats = ["more", "next", "previous"].includes(kind) && activity.counts.changes > changes;
      stepsBack += Number(kind === "previous");
      // The way forward first leads through the months that the way back has shown.
      const left = hasNews ? PATIENCE : (chances.get(key) ?? PATIENCE + (kind === "next" ? stepsBack : 0)) - 1;
      chances.set(key, repeats && !(kind === "previous" && stepsBack >= MAX_STEPS_BACK) ? left : 0);
      if (kind === "disclosure") {
        // Opening it has changed the words round it.
        chances.set(keyOf(kind, element), 0);
        idleDisclosures = hasNews ? 0 : idleDisclosures + 1;
      }
      // Its pagers look like those that have ended.
      if ((kind === "tab" || kind === "route") && hasNews) [view, stepsBack] = [view + 1, 0];
      return hasNews ? "news" : "nothing";
    },
    isBack: () => listingOf(location.pathname) === path,
  };
}
