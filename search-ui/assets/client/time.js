// A page's clock starts at its capture, and is in the crawler's time zone. This part runs in workers too.
/* global Zone, MINUTE, wrapMethod, wrapAccessor, wrapConstructor */
/* exported installTime */

const DATE_FIELDS = ["FullYear", "Month", "Date", "Day", "Hours", "Minutes", "Seconds", "Milliseconds"];
/** The standard reads this form as UTC. */
const ISO_DAY = /^([+-]\d\d)?\d{4}(-\d\d){0,2}$/;
const NAMES_A_ZONE = /(?<![a-z])(GMT|UTC?|Z|[ECMP][SD]T)(?![a-z])|:\d\d(\.\d+)?\s*([ap]m\s*)?[+-]\d/i;

/** @param {Realm} realm */
function installTime(realm) {
  const global = realm.global;
  const zone = new Zone(realm.visit.zone);
  installDate(realm, zone);
  installFormats(realm, zone);
  installTemporal(realm, zone);

  const shifted = (/** @type {number} */ time) => time && time + realm.visit.shift;
  wrapAccessor(global.Performance.prototype, "timeOrigin", shifted);
  const timing = global.PerformanceTiming?.prototype ?? {};
  for (const name of Object.keys(timing)) wrapAccessor(timing, name, shifted);
  wrapConstructor(global, "File", (args) =>
    args.length < 2 ? args : [args[0], args[1], { ...args[2], lastModified: args[2]?.lastModified ?? realm.now() }],
  );
  wrapAccessor(global.Document?.prototype, "lastModified", () => {
    const wall = zone.wall(Date.parse(realm.modified ?? "") || realm.now());
    return wall.toISOString().replace(/(.*)-(..)-(..)T(.{8}).*/, "$2/$3/$1 $4");
  });
}

/**
 * @param {Realm} realm
 * @param {Zone} zone
 */
function installDate(realm, zone) {
  const owner = realm.global.Date;
  const dates = owner.prototype;
  const { getTime, setTime } = dates;

  const parse = (/** @type {unknown} */ given) => {
    const text = String(given);
    const [time, bare] = [Date.parse(text), text.replace(/\(.*\)/, "").trim()];
    if (isNaN(time) || ISO_DAY.test(text) || NAMES_A_ZONE.test(bare)) return time;
    const wall = Date.parse(bare + (/\dT\d/i.test(bare) ? "Z" : " UTC"));
    // The browser takes some forms only without a zone, and has then read them in the reader's.
    return zone.time(isNaN(wall) ? time - new Date(time).getTimezoneOffset() * MINUTE : wall);
  };
  const timeFor = (/** @type {any[]} */ args) => {
    if (args.length === 0) return realm.now();
    if (args.length > 1) return zone.time(Date.UTC(args[0], ...args.slice(1)));
    // An object with no number for its value is read as its text.
    const [given, value] = [args[0], args[0]?.valueOf?.()];
    return typeof value === "string" || (given && typeof value === "object") ? parse(String(given)) : given;
  };
  wrapMethod(owner, "now", () => realm.now());
  wrapMethod(owner, "parse", (_, __, [text]) => parse(text));
  wrapConstructor(realm.global, "Date", (args) => [timeFor(args)], () => zone.texts(realm.now()).join(" ")); // prettier-ignore

  for (const field of DATE_FIELDS) {
    const [get, set] = [dates[`getUTC${field}`], dates[`setUTC${field}`]];
    wrapMethod(dates, `get${field}`, (_, date) => get.call(zone.wall(getTime.call(date))));
    wrapMethod(dates, `set${field}`, (_, date, args) => {
      const time = getTime.call(date);
      // Only a year makes an invalid date valid.
      const wall = isNaN(time) && field === "FullYear" ? new Date(0) : zone.wall(time);
      return setTime.call(date, zone.time(set.apply(wall, args)));
    });
  }
  const { getFullYear, setFullYear } = dates;
  wrapMethod(dates, "getYear", (_, date) => getFullYear.call(date) - 1900);
  wrapMethod(dates, "setYear", (_, date, [year]) => setFullYear.call(date, new Date(Date.UTC(year)).getUTCFullYear()));
  wrapMethod(dates, "getTimezoneOffset", (_, date) => {
    const time = getTime.call(date);
    return (time - zone.wall(time).getTime()) / MINUTE;
  });
  for (const [name, parts] of Object.entries({ toString: [0, 2], toDateString: [0, 1], toTimeString: [1, 2] })) {
    wrapMethod(dates, name, (original, date) => {
      const time = getTime.call(date);
      return isNaN(time) ? original.call(date) : zone.texts(time).slice(...parts).join(" "); // prettier-ignore
    });
  }
}

/**
 * @param {Realm} realm
 * @param {Zone} zone
 */
function installFormats(realm, zone) {
  const global = realm.global;
  const inZone = (/** @type {any[]} */ [locales, options = {}]) => [
    locales,
    options?.timeZone === undefined ? Object.create(Object(options), { timeZone: { value: zone.name() } }) : options,
  ];
  for (const owner of [global.Date.prototype, global.Temporal?.Instant.prototype]) {
    for (const name of ["toLocaleString", "toLocaleDateString", "toLocaleTimeString"])
      wrapMethod(owner, name, (original, date, args) => original.apply(date, inZone(args)));
  }
  const formats = global.Intl.DateTimeFormat.prototype;
  wrapAccessor(
    formats,
    "format",
    (format) =>
      (/** @type {unknown} */ date = realm.now()) =>
        format(date),
  );
  wrapMethod(formats, "formatToParts", (original, format, [date = realm.now()]) => original.call(format, date));
  wrapConstructor(global.Intl, "DateTimeFormat", inZone);
}

/**
 * @param {Realm} realm
 * @param {Zone} zone
 */
function installTemporal(realm, zone) {
  const { Now, Instant } = realm.global.Temporal ?? {};
  const instant = () => Instant.fromEpochMilliseconds(realm.now());
  const zoned = (/** @type {any[]} */ [name = zone.name()]) => instant().toZonedDateTimeISO(name);
  wrapMethod(Now, "instant", instant);
  wrapMethod(Now, "timeZoneId", () => zone.name());
  wrapMethod(Now, "zonedDateTimeISO", (_, __, args) => zoned(args));
  for (const kind of ["DateTime", "Date", "Time"])
    wrapMethod(Now, `plain${kind}ISO`, (_, __, args) => zoned(args)[`toPlain${kind}`]());
}
