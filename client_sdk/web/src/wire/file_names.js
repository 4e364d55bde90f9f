/** The name of a download. The server makes it plain, and a client does so again. */

const MAX_BYTES = 200; // file systems take 255, and a client may add a number
/** By some system, or able to disguise the name's ending. */
const FORBIDDEN =
  /[<>:"/\\|?*\p{Cc}\p{Cs}\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f\ufeff]/gu;
const DEVICE = /^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\.|$)/i;

/** @param {string} given One that names a new, visible file in a folder on every system. */
export function plainFileName(given) {
  const encoder = new TextEncoder();
  let name = given.replace(FORBIDDEN, "_").replace(/^[. ]+|[. ]+$/g, "");
  if (encoder.encode(name).length > MAX_BYTES) {
    const ending = /\.[^.]{1,16}$/u.exec(name)?.[0] ?? "";
    const room = new Uint8Array(MAX_BYTES - 1 - encoder.encode(ending).length);
    name = (name.slice(0, encoder.encodeInto(name, room).read) + ending).replace(/[. ]+$/, "");
  }
  return DEVICE.test(name) ? `_${name}` : name || "download";
}
