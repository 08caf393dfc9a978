// The language's own methods, as they were before the page's scripts ran. Libraries such as Prototype and MooTools
// replace them with others that behave differently.
//
// No other file needs to mind this. The server rewrites each `value.name(…)` in them to `pristine(value, "name").name(…)`,
// and binds each global that they name once, at the start.
/* exported pristine */

/**
 * What to call a method on: a proxy that has the original methods of the value's kind, or else the value itself.
 * @type {(value: any, name: string) => any}
 */
const pristine = (() => {
  const { apply } = Reflect;
  const { getPrototypeOf } = Object;
  const kinds = [Array, Date, Function, Map, Number, Promise, RegExp, Set, String, URLSearchParams, WeakMap, WeakSet];
  const owners = [Array, Date, JSON, Math, Number, Object, Reflect, URL, ...kinds.map((kind) => kind.prototype)];
  const receivers = new Map();
  const receiverFor = receivers.get.bind(receivers);

  for (const owner of owners) {
    class Receiver {
      /** @param {unknown} value */
      constructor(value) {
        this.value = value;
      }
    }
    const methods = Object.setPrototypeOf(Receiver.prototype, null);
    for (const [name, { value: method }] of Object.entries(Object.getOwnPropertyDescriptors(owner))) {
      if (typeof method !== "function") continue;
      methods[name] = function (/** @type {unknown[]} */ ...args) {
        return apply(method, this.value, args);
      };
    }
    receivers.set(owner, Receiver);
  }

  return (value, name) => {
    if (value == null) return value;
    const Receiver = (typeof value !== "string" && receiverFor(value)) || receiverFor(getPrototypeOf(value));
    return Receiver?.prototype[name] ? new Receiver(value) : value;
  };
})();
