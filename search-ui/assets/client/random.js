// Makes `Math.random` give the same numbers in every visit. The crawl's browser runs this file too, so a page that picks
// something at random replays with what it picked then, and does not seem to change from month to month.
/* exported seedRandom */

/** @param {{ global: any }} realm */
function seedRandom({ global }) {
  const MODULUS = 2 ** 31 - 1;
  let state = 20_070_301;
  // The generator of Park and Miller. One step has too few digits for the names that pages make of them.
  const step = () => (state = (state * 48_271) % MODULUS) - 1;
  global.Math.random = () => (step() + step() / MODULUS) / MODULUS;
}
