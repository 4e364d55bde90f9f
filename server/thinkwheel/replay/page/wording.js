/** @import { Player } from "./types.js" */

const FIRST_REAL_TIME = 1e9; // a Simulation's clock starts at 0

/** @param {number} seconds As 1:02.5, or 1:01:02. */
export function clock(seconds) {
  const tenths = Math.floor(seconds * 10 + 1e-3);
  const [hours, minutes] = [Math.floor(tenths / 36000), Math.floor(tenths / 600) % 60];
  const two = (/** @type {number} */ number) => String(number).padStart(2, "0");
  const whole = two(Math.floor(tenths / 10) % 60);
  return hours ? `${hours}:${two(minutes)}:${whole}` : `${minutes}:${whole}.${tenths % 10}`;
}

/** @param {number} time When it really happened, or nothing if that was in virtual time. */
export function date(time) {
  if (time < FIRST_REAL_TIME) return "";
  return new Date(time * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
}

/** @param {Player} player A guest's identity is a digest, which would tell nobody anything. */
export function nameOf({ id, name, identity, isBot }) {
  const known = name || (isBot || identity.startsWith("guest:") ? "" : identity.slice(0, 40));
  const plain = known.replace(/\p{Bidi_Control}/gu, ""); // or #21 could be made to read as #12
  return `${plain || (isBot ? "Bot" : "Guest")} #${id}${known && isBot ? " (bot)" : ""}`;
}
