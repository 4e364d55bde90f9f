/** A small game to join, on the schema of the wire vectors. */

import { encode } from "../../src/wire/msgpack.js";
import { hex, plain, readVectors } from "./notation.js";
import { Rig } from "./rig.js";

/** The world and our player enter. */
const SEATS = "01 00 00 00  02 00 00 01";
const JOINED = [3];

export const frame = (rows, events = [], lastCall = 0) => [1, 1, lastCall, hex(rows), events];

/** A value or, with `areEdits`, a list of edits, as a row holds it. Under 64 bytes. */
export function packed(value, areEdits = false) {
  const bytes = encode(value);
  return Buffer.from([2 * bytes.length + areEdits, ...bytes]).toString("hex");
}

export async function welcome(rig, file, rows = "", session = "s1", worldUid = "w1") {
  const schema = plain(readVectors(file).schema);
  await rig.receive([0, 1, "main", 10, 1, 2, schema, worldUid, session, 0]);
  await rig.receive(frame(SEATS + rows, [JOINED]));
  rig.takeSent();
}

export async function joined(t, file, rows, options) {
  const rig = await new Rig(t).start(options);
  await welcome(rig, file, rows);
  return rig;
}
