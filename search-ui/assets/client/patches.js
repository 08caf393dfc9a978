// Ways to wrap the browser's own methods, accessors and constructors. What a browser lacks is skipped.
/* exported proxy, wrapMethod, wrapArgument, wrapAccessor, wrapConstructor */

/**
 * A proxy that takes nothing for a trap that a page has added to `Object.prototype`.
 * @param {any} target
 * @param {ProxyHandler<any>} traps
 * @returns {any}
 */
function proxy(target, traps) {
  return new Proxy(target, Object.setPrototypeOf(traps, null));
}

/**
 * @param {any} owner
 * @param {string} name
 * @param {(original: Function, self: any, args: any[]) => any} apply
 */
function wrapMethod(owner, name, apply) {
  if (typeof owner?.[name] === "function") owner[name] = proxy(owner[name], { apply });
}

/**
 * Changes one argument of a method, if it is given.
 * @param {any} owner
 * @param {string} name
 * @param {number} position
 * @param {(value: any, self: any) => any} change
 */
function wrapArgument(owner, name, position, change) {
  wrapMethod(owner, name, (original, self, args) => {
    if (args[position] != null) args[position] = change(args[position], self);
    return Reflect.apply(original, self, args);
  });
}

/**
 * @param {any} owner
 * @param {string} name
 * @param {((value: any, self: any) => any) | null} get changes what is read
 * @param {(value: any, self: any, original: (value: any) => void) => void} [set] does the writing
 */
function wrapAccessor(owner, name, get, set) {
  const original = owner && Object.getOwnPropertyDescriptor(owner, name);
  if (!original?.get || !original.configurable) return;
  const wrapped = { ...original };
  if (get) {
    wrapped.get = function () {
      return get(original.get.call(this), this);
    };
  }
  if (set) {
    wrapped.set = function (/** @type {any} */ value) {
      set(value, this, (changed) => original.set.call(this, changed));
    };
  }
  Object.defineProperty(owner, name, Object.setPrototypeOf(wrapped, null));
}

/**
 * @param {any} global
 * @param {string} name
 * @param {(args: any[]) => any[]} change
 * @param {() => any} [call] what it does without `new`, if that differs
 */
function wrapConstructor(global, name, change, call) {
  if (!global[name]) return;
  global[name] = proxy(global[name], {
    construct: (original, args, target) => Reflect.construct(original, change(args), target),
    apply: (original, self, args) => (call ? call() : Reflect.apply(original, self, change(args))),
  });
  if (global[name].prototype.constructor.name === name) global[name].prototype.constructor = global[name];
}
