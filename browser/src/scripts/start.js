// Runs before a page's own scripts. The helper joins these files into one function, and calls `__yearbook`.
/* global seedRandom, restrain, watchActivity, keepTranscript, actAsReader */

seedRandom({ global: window });
restrain();
if (window === top) {
  const activity = watchActivity();
  const transcript = keepTranscript(activity);

  /** What a reader can see, by which a replay is compared with its capture. */
  function appearance() {
    const all = /** @type {any[]} */ (activity.elements());
    const roots = [document, ...all.map(activity.shadowOf).filter((root) => !!root)];
    const texts = roots.flatMap((root) => [...root.children].map((/** @type {any} */ own) => own.innerText ?? ""));
    const hasRules = (/** @type {CSSStyleSheet | null} */ sheet) => {
      try {
        return !!sheet?.cssRules.length;
      } catch {
        // It is from another origin, and may be an error page.
        return false;
      }
    };
    return {
      text: texts.join("\n").slice(0, 1_000_000).toWellFormed(),
      pictures: all.filter((own) => own.naturalWidth > 1 && own.checkVisibility()).length,
      style_sheets: all.filter((own) => own.localName === "link" && hasRules(own.sheet)).length,
    };
  }

  /** So that two screenshots of one page are alike. */
  async function holdStill() {
    for (const animation of document.getAnimations())
      animation[animation.effect?.getComputedTiming().endTime === Infinity ? "cancel" : "finish"]();
    await activity.painted();
  }

  const state = () => ({ changes: activity.counts.changes, is_busy: activity.isBusy() });
  const value = { state, appearance, holdStill, ...transcript, ...actAsReader(activity, transcript) };
  Object.defineProperty(window, "__yearbook", { value });
}
