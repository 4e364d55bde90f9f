/**
 * Python's arithmetic. A float is a number and an int is a bigint, so each operation can tell them
 * apart. Whatever raises in Python throws here.
 */
// biome-ignore-all lint/complexity/useMathMinMax: Python's keep the type, and treat NaN otherwise

/** @typedef {number | bigint | boolean} Real */

const LARGEST_INT = 2n ** 53n;
const MOST_FACTORS = 16;
const SMALLEST_NORMAL = 2 ** -1022;

/** @type {(problem: string) => never} */
export function fail(problem) {
  throw new RangeError(problem);
}

/** @type {(whole: bigint) => bigint} */
const exact = (whole) =>
  whole > LARGEST_INT || whole < -LARGEST_INT ? fail("an integer is past 2**53") : whole;

/** @type {(value: unknown) => value is number} */
const isFloat = (value) => typeof value === "number";

/** @type {(value: Real) => bigint} */
export const toIndex = (value) => (isFloat(value) ? fail(`${value} is not an int`) : BigInt(value));

/** What a slide returns if nothing was in the way. */
export const NO_CONTACT = Object.freeze({ x: 0n, y: 0n });

/** @type {(value: unknown) => boolean} */
export const isTrue = (value) => (value ? value !== NO_CONTACT : Number.isNaN(value));

/** @type {(a: any, b: any) => boolean} */
const areEqual = (a, b) => (typeof a === typeof b ? a === b : Number(a) === Number(b));

/** @type {(size: number, sign: number) => number} */
const copysign = (size, sign) =>
  sign < 0 || Object.is(sign, -0) ? -Math.abs(size) : Math.abs(size);

/** @type {(number: number) => number} */
export function halfToEven(number) {
  const nearest = Math.round(number);
  return nearest - number === 0.5 && nearest % 2 ? nearest - 1 : nearest;
}

/**
 * An operation that gives a float if any operand is one, and an int otherwise.
 * @param {(...numbers: number[]) => number} onFloats
 * @param {(...wholes: bigint[]) => bigint} [onInts] If it is not written the same.
 * @returns {(...values: Real[]) => Real}
 */
const mixed =
  (onFloats, onInts = /** @type {any} */ (onFloats)) =>
  (...values) =>
    values.some(isFloat) ? onFloats(...values.map(Number)) : exact(onInts(...values.map(BigInt)));

/** @type {(combine: (a: bigint, b: bigint) => bigint) => (a: Real, b: Real) => Real} */
const bitwise = (combine) => (a, b) => {
  const bits = exact(combine(toIndex(a), toIndex(b)));
  return typeof a === "boolean" && typeof b === "boolean" ? Boolean(bits) : bits;
};

/** @type {(rounding: (number: number) => number) => (value: Real) => bigint} */
const toInt = (rounding) => (value) => exact(BigInt(isFloat(value) ? rounding(value) : value));

/** @type {(calculate: (...numbers: number[]) => any) => (...values: Real[]) => any} */
const onFloats =
  (calculate) =>
  (...values) =>
    calculate(...values.map(Number));

/**
 * As in `math`, NaN and infinity may come out only if they went in.
 * @param {(...numbers: number[]) => number} calculate
 */
const inDomain = (calculate) =>
  onFloats((...numbers) => {
    const result = calculate(...numbers);
    const isNew = Number.isNaN(result)
      ? !numbers.some(Number.isNaN)
      : !Number.isFinite(result) && numbers.every(Number.isFinite);
    return isNew ? fail("math domain error") : result;
  });

/** @type {(divisor: number) => number} */
const notZero = (divisor) => (divisor === 0 ? fail("division by zero") : divisor);

/** @type {(a: any, b: any) => any} It has the divisor's sign. For two numbers, or two bigints. */
function modulo(a, b) {
  const rest = a % b;
  return rest && rest < 0 !== b < 0 ? rest + b : rest;
}

/** @type {(a: number, b: number) => number} */
function floorDivide(a, b) {
  const rest = a % notZero(b);
  const quotient = (a - rest) / b - (rest && rest < 0 !== b < 0 ? 1 : 0);
  if (quotient === 0) return copysign(0, a / b);
  const floor = Math.floor(quotient);
  return quotient - floor > 0.5 ? floor + 1 : floor;
}

const pow = inDomain((a, b) => (a === 1 || (a === -1 && Math.abs(b) === Infinity) ? 1 : a ** b));

/** @type {(base: Real, exponent: Real) => Real} The usual powers do without `pow`. */
function power(base, exponent) {
  const [a, b] = [Number(base), Number(exponent)];
  if (!isFloat(base) && !isFloat(exponent) && b >= 0) {
    return exact(BigInt(base) ** BigInt(Math.min(b, 54 + (b % 2))));
  }
  if (b === 0.5 && a > 0) return Math.sqrt(a);
  if (Math.abs(b) <= MOST_FACTORS && Number.isInteger(b)) {
    let product = 1;
    for (let n = Math.abs(b); n; n--) product *= a;
    if (Math.abs(product) >= SMALLEST_NORMAL && Number.isFinite(product)) {
      return b >= 0 ? product : 1 / product;
    }
  }
  return pow(a, b);
}

/** @type {(number: number) => [number, number]} Its square, and what rounding took from that. */
function squared(number) {
  const scaled = number * 134217729;
  const high = scaled - (scaled - number);
  const [low, square] = [number - high, number * number];
  return [square, high * high - square + 2 * high * low + low * low];
}

/**
 * Correctly rounded, as Python's is and `Math.hypot` is not: the root is mended by what is left
 * when its exact square is taken from the exact sum.
 * @type {(a: number, b: number) => number}
 */
function hypot(a, b) {
  const [long, short] = [Math.max, Math.min].map((pick) => pick(Math.abs(a), Math.abs(b)));
  if (!(short && long < Infinity)) return Math.hypot(a, b);
  const scale = long > 2 ** 300 ? 2 ** -700 : long < 2 ** -300 ? 2 ** 700 : 1;
  const [[big, bigError], [small, smallError]] = [squared(long * scale), squared(short * scale)];
  const root = Math.sqrt(big + small);
  const [square, error] = squared(root);
  const sum = big + small;
  const rest = sum - square + (big - sum + small + bigError + smallError - error);
  return (root + rest / (2 * root)) / scale;
}

/** @type {(number: number, digits: number) => number} `toFixed` is exact, but for its ties. */
function roundTo(number, digits) {
  if (!number) return number;
  if (Math.abs(number * 2 ** (digits + 1)) % 2 === 1) {
    const cut = number.toFixed(digits + 1).slice(0, -1);
    if (/[02468]\.?$/.test(cut)) return Number(cut);
  }
  return Number(number.toFixed(digits));
}

/** @type {Record<string, (...values: any[]) => any>} By the name of their operation. */
export const FUNCTIONS = {
  "+": mixed((a, b) => a + b),
  "-": mixed((a, b) => a - b),
  "*": mixed((a, b) => a * b),
  "/": onFloats((a, b) => a / notZero(b)),
  "//": mixed(floorDivide, (a, b) => (a - modulo(a, b)) / b),
  "%": mixed((a, b) => (a % notZero(b) === 0 ? copysign(0, b) : modulo(a, b)), modulo),
  "**": power,
  "&": bitwise((a, b) => a & b),
  "|": bitwise((a, b) => a | b),
  "^": bitwise((a, b) => a ^ b),
  "~": (a) => exact(~toIndex(a)),
  neg: mixed((a) => -a),
  pos: mixed((a) => a),
  not: (a) => !isTrue(a),
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
  "==": areEqual,
  is_none: (a) => a === null,
  in: (a, among) => among.some((/** @type {unknown} */ each) => areEqual(a, each)),
  tuple: (...items) => items,
  item(items, index) {
    const item = items.at(Number(toIndex(index)));
    return item === undefined ? fail(`a tuple has no item ${index}`) : item;
  },
  min: (...values) => values.reduce((least, each) => (each < least ? each : least)),
  max: (...values) => values.reduce((most, each) => (each > most ? each : most)),
  abs: mixed(Math.abs, (a) => (a < 0 ? -a : a)),
  round: (a, digits) =>
    isFloat(a) && digits !== undefined ? roundTo(a, Number(digits)) : toInt(halfToEven)(a),
  int: toInt(Math.trunc),
  trunc: toInt(Math.trunc),
  floor: toInt(Math.floor),
  ceil: toInt(Math.ceil),
  float: Number,
  bool: isTrue,
  fabs: onFloats(Math.abs),
  copysign: onFloats(copysign),
  hypot: onFloats(hypot),
  radians: onFloats((a) => a * (Math.PI / 180)),
  degrees: onFloats((a) => a * (180 / Math.PI)),
  isfinite: onFloats(Number.isFinite),
  isinf: onFloats((a) => Math.abs(a) === Infinity),
  isnan: onFloats(Number.isNaN),
  fmod: inDomain((a, b) => a % b),
};
for (const name of /** @type {const} */ ([
  "sqrt",
  "sin",
  "cos",
  "tan",
  "asin",
  "acos",
  "atan",
  "atan2",
  "exp",
  "log",
])) {
  FUNCTIONS[name] = inDomain(Math[name]);
}
