// Ways to wrap the browser's own methods, accessors and constructors. What a browser lacks is skipped.
/* exported wrapMethod, wrapArgument, wrapAccessor, wrapConstructor */

/**
 * @param {any} owner
 * @param {string} name
 * @param {(original: Function, self: any, args: any[]) => any} apply
 */
function wrapMethod(owner, name, apply) {
  if (typeof owner?.[name] === "function") owner[name] = new Proxy(owner[name], { apply });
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
  Object.defineProperty(owner, name, wrapped);
}

/**
 * @param {any} global
 * @param {string} name
 * @param {(args: any[]) => any[]} change
 */
function wrapConstructor(global, name, change) {
  if (!global[name]) return;
  global[name] = new Proxy(global[name], {
    construct: (original, args, target) => Reflect.construct(original, change(args), target),
    apply: (original, self, args) => Reflect.apply(original, self, change(args)),
  });
  if (global[name].prototype.constructor.name === name) global[name].prototype.constructor = global[name];
}
