// A time zone. A *wall time* is what its clocks show, counted in milliseconds as if it were UTC.
/* exported Zone */

const { DateTimeFormat } = Intl;
const SECOND = 1000;
const MINUTE = 60 * SECOND;
const DAY = 24 * 60 * MINUTE;
/** The range of a `Date`, on either side of 1970. */
const MAX_TIME = 1e8 * DAY;

class Zone {
  /** @param {string} name as IANA has it */
  constructor(name) {
    this.stated = name;
    /** @type {string | undefined} */
    this.known = undefined;
    /** The offset at the start of each day that was asked about. `Intl` is too slow to ask each time. */
    this.days = new Map();
    /** @type {Map<string, Intl.DateTimeFormat>} */
    this.formats = new Map();
  }

  /** @returns {string} UTC if the browser does not know the zone */
  name() {
    return (this.known ??= this.format("longOffset").resolvedOptions().timeZone);
  }

  /**
   * @param {"long" | "longOffset"} timeZoneName
   * @returns {Intl.DateTimeFormat}
   */
  format(timeZoneName) {
    const made = (/** @type {string} */ timeZone) => new DateTimeFormat("en-US", { timeZone, timeZoneName });
    let format = this.formats.get(timeZoneName);
    try {
      format ??= made(this.stated);
    } catch {
      format = made("UTC");
    }
    this.formats.set(timeZoneName, format);
    return format;
  }

  /**
   * How far the zone is ahead of UTC at a time, in milliseconds.
   * @param {number} time
   * @returns {number}
   */
  offset(time) {
    if (this.stated === "UTC" || isNaN(time)) return 0;
    const exact = (/** @type {number} */ at) => {
      const text = this.format("longOffset").format(Math.max(-MAX_TIME, Math.min(at, MAX_TIME)));
      const [, sign, hours = 0, minutes = 0, seconds = 0] = /([+-])(\d\d):(\d\d)(?::(\d\d))?$/.exec(text) ?? [];
      return (sign === "-" ? -SECOND : SECOND) * (3600 * +hours + 60 * +minutes + +seconds);
    };
    const atStart = (/** @type {number} */ day) => this.days.get(day) ?? this.days.set(day, exact(day * DAY)).get(day);
    const day = Math.floor(time / DAY);
    return atStart(day) === atStart(day + 1) ? atStart(day) : exact(time);
  }

  /**
   * @param {number} time
   * @returns {Date} whose UTC fields are the zone's local ones
   */
  wall(time) {
    return new Date(time + this.offset(time));
  }

  /**
   * The time that a wall time stands for. One that is repeated or skipped is read with the offset before the change.
   * @param {number} wall
   * @returns {number}
   */
  time(wall) {
    const [before, after] = [this.offset(wall - DAY), this.offset(wall + DAY)];
    return wall - (this.offset(wall - before) !== before && this.offset(wall - after) === after ? after : before);
  }

  /**
   * A valid time as `toDateString` and `toTimeString` write it.
   * @param {number} time
   * @returns {string[]}
   */
  texts(time) {
    const [weekday, day, month, year, clock] = this.wall(time).toUTCString().split(/,? /);
    const offset = this.offset(time);
    const distance = new Date(Math.abs(offset)).toISOString().slice(11, 16).replace(":", "");
    const name = this.format("long")
      .format(time)
      .replace(/^.*?, /, "");
    return [`${weekday} ${month} ${day} ${year}`, `${clock} GMT${offset < 0 ? "-" : "+"}${distance} (${name})`];
  }
}
