/**
 * Plain JavaScript would let a misspelt option pass, and the client would join another world.
 * @param {string} title The function that takes them.
 * @param {unknown} options
 * @param {string} names Those that it takes, with spaces between.
 */
export function checkOptions(title, options, names) {
  if (typeof options !== "object" || options === null) {
    throw new TypeError(`${title} takes an object of options, such as { world: "Arena" }`);
  }
  const known = names.split(" ");
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown) throw new TypeError(`${title} has no option ${unknown}; it has ${known.join(", ")}`);
}
