import { BadValue, ErrorCode, HandlerError, messageOf } from "./errors.js";
import { fingerprint } from "./values/equality.js";
import { entriesOf, fromJson, SENT_AS, toCanonical, toJson } from "./values/plain.js";
import { decode, encode } from "./wire/msgpack.js";

const PLAIN_NAMES = ["target_class", "function", "parameters", "target"];

/** A call as data: a class, a method's name, parameter values, and optionally an entity's id. */
export class FunctionHandler {
  /**
   * Throws HandlerError for a parameter that cannot be sent.
   * @param {string} targetClass
   * @param {string} name
   * @param {Readonly<Record<string, unknown>> | Map<string, unknown>} [parameters]
   * @param {number | null} [target]
   */
  constructor(targetClass, name, parameters = {}, target = null) {
    if (typeof targetClass !== "string" || typeof name !== "string") {
      throw malformed("its names must be text");
    }
    if (target !== null && !(Number.isSafeInteger(target) && target > 0)) {
      throw malformed("its target must be an entity id");
    }
    /** @readonly */
    this.targetClass = targetClass;
    /** @readonly */
    this.function = name;
    /** @readonly */
    this.target = target;
    /**
     * In canonical form: an entity is its id, bytes are base64, and an object is a Map.
     * @readonly
     * @type {Readonly<Record<string, any>>}
     */
    this.parameters = canonicalParameters(`${targetClass}.${name}`, parameters);
    Object.freeze(this);
  }

  /** @param {string} text */
  static fromJson(text) {
    return FunctionHandler.fromPlain(parsed(() => fromJson(text)));
  }

  /** @param {Uint8Array} bytes */
  static fromMsgpack(bytes) {
    return FunctionHandler.fromPlain(parsed(() => decode(bytes)));
  }

  /**
   * @internal
   * @param {unknown} plain An object or a Map, with the names that Python gives the fields.
   * @returns {FunctionHandler}
   */
  static fromPlain(plain) {
    /** @type {Map<string, any>} */
    const fields = new Map(parsed(() => entriesOf(plain)));
    const unknown = [...fields.keys()].find((name) => !PLAIN_NAMES.includes(name));
    if (unknown !== undefined) throw malformed(`it has no field ${JSON.stringify(unknown)}`);
    const [targetClass, name, parameters, target] = PLAIN_NAMES.map((key) => fields.get(key));
    return new FunctionHandler(targetClass, name, parameters, target);
  }

  /** @internal */
  get title() {
    return `${this.targetClass}.${this.function}`;
  }

  /** @param {string} name */
  getParameter(name) {
    if (Object.hasOwn(this.parameters, name)) return this.getParameters()[name];
    throw new HandlerError(ErrorCode.MISSING_PARAMETER, this.title, `does not set ${name}`, name);
  }

  /** @returns {Record<string, any>} A copy. */
  getParameters() {
    return structuredClone(this.parameters);
  }

  /**
   * A copy with these parameters set.
   * @param {Record<string, unknown>} parameters
   * @returns {FunctionHandler}
   */
  withParameters(parameters) {
    const merged = { ...this.parameters, ...parameters };
    return new FunctionHandler(this.targetClass, this.function, merged, this.target);
  }

  /**
   * Call the method of this name on an object, with the parameters as its one argument.
   * @param {object} target
   */
  execute(target) {
    const method = publicMethod(target, this.function);
    if (!method) throw new HandlerError(ErrorCode.UNKNOWN_FUNCTION, this.title, "no such function");
    return method(this.getParameters());
  }

  /**
   * @param {unknown} other
   * @returns {boolean}
   */
  equals(other) {
    return other instanceof FunctionHandler && fingerprint(this) === fingerprint(other);
  }

  toJson() {
    return toJson(this.#plain());
  }

  toMsgpack() {
    return encode(this.#plain());
  }

  /** @internal */
  [SENT_AS]() {
    return this.#plain();
  }

  #plain() {
    const parameters = new Map(Object.entries(this.parameters));
    /** @type {Map<string, unknown>} */
    const plain = new Map().set("target_class", this.targetClass).set("function", this.function);
    if (parameters.size) plain.set("parameters", parameters);
    if (this.target !== null) plain.set("target", this.target);
    return plain;
  }
}

/**
 * An object's method, bound, if data may name it: it is not private, and not every object has it.
 * @param {any} target
 * @param {string} name
 * @returns {((parameters: Record<string, any>, ...more: unknown[]) => any) | undefined}
 */
export function publicMethod(target, name) {
  if (name.startsWith("_") || name in Object.prototype) return undefined;
  return typeof target?.[name] === "function" ? target[name].bind(target) : undefined;
}

/**
 * @param {string} title
 * @param {unknown} given
 */
function canonicalParameters(title, given) {
  const pairs = parsed(() => entriesOf(given)).map(([name, value]) => {
    try {
      return [name, toCanonical(value)];
    } catch (error) {
      if (!(error instanceof BadValue)) throw error;
      const problem = `parameter ${name}: ${error.message}`;
      throw new HandlerError(ErrorCode.INVALID_PARAMETER, title, problem, name);
    }
  });
  return Object.freeze(Object.fromEntries(pairs));
}

/**
 * @template T
 * @param {() => T} parse
 */
function parsed(parse) {
  try {
    return parse();
  } catch (error) {
    throw malformed(messageOf(error));
  }
}

/** @param {string} problem */
function malformed(problem) {
  return new HandlerError(ErrorCode.MALFORMED, "handler", problem);
}
