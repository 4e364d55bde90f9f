/**
 * The numbers of the wire protocol. A message is an array that starts with its tag, and may grow at
 * the end. docs/wire-protocol.md has the layouts.
 */

export const PROTOCOL_VERSION = 1;
/** What the protocol has gained since its version was set, and this client has. */
export const FEATURES = Object.freeze([
  "pieces",
  "sheets",
  "sound",
  "wrapping",
  "controls",
  "actions",
  "hints",
  "lazy",
  "withdraw",
  "tiles",
  "riders",
  "prediction",
  "emit",
  "time",
  "charts",
  "heat_maps",
  "downloads",
  "swarms",
]);

export const PING_SECONDS = 3;
/** After this many intervals of silence, either end takes the connection for lost. */
export const MISSED_PINGS = 3;
export const ACK_EVERY = 64;
export const STALE_SOUND_SECONDS = 0.5;
/** How long a step waits for its input, before it runs with a resting one. */
export const OVERDUE_SECONDS = 0.25;
/** How much faster or slower a client steps while it follows a PACE. */
export const PACE_SLEW = 0.1;
export const TICK_PARTS = 256;

/** The class of a call that uses a grant. Its function is the token. */
export const GRANT = "";
/** Starts the token of a grant of a `latest` rpc. */
export const LATEST_MARK = "~";

export const ToServer = Object.freeze({ HELLO: 0, CALL: 1, ANSWER: 2, ACK: 3, STEP: 4 });
export const ToClient = Object.freeze({
  WELCOME: 0,
  FRAME: 1,
  SCHEMA: 2,
  GOODBYE: 3,
  PING: 4,
  REDIRECT: 5,
  LISTING: 6,
  PIECE: 7,
});
export const EventTag = Object.freeze({
  REPLY: 0,
  FAILURE: 1,
  REQUEST: 2,
  JOINED: 3,
  SHOW: 4,
  AMEND: 5,
  HIDE: 6,
  PLAY: 7,
  WITHDRAW: 8,
  WATCHING: 9,
  STEPPED: 10,
  PACE: 11,
  PREDICTING: 12,
  FILE_PART: 20,
});

export const Op = Object.freeze({
  ENTER: 0,
  LEAVE: 1,
  DIE: 2,
  CONCEAL: 3,
  TELEPORT: 4,
  CHUNK: 5,
  DIFF: 6,
  FORGET: 7,
  ATTACH: 8,
  EMIT: 9,
  BLOCK: 10,
});
export const Edit = Object.freeze({ SPLICE: 0, ADD: 1, PUT: 2, REMOVE: 3 });

/**
 * @typedef {object} Hello The first message of a connection. Its values are in canonical form.
 * @property {string | null} [world]
 * @property {string | null} [name]
 * @property {string | null} [token]
 * @property {unknown} [options]
 * @property {string | null} [guestKey]
 * @property {unknown[] | null} [resume]
 * @property {unknown} [labels]
 * @property {unknown} [create]
 * @property {string | null} [ticket]
 * @property {[string | null, number] | null} [browse]
 * @property {string | null} [transfer]
 * @property {boolean} [spectate]
 */

/** @param {Hello} hello */
export function helloMessage(hello) {
  const { world, name, token, options = new Map(), guestKey, resume } = hello;
  const { labels = new Map(), create, ticket, transfer = null, spectate } = hello;
  // A server that knows nothing of spectators answers this with a Listing, and seats nobody.
  const browse = spectate ? [null, 1] : hello.browse;
  const items = [world, name, token, options, guestKey, resume, labels, create, ticket, browse];
  const rest = spectate ? [transfer, true] : transfer ? [transfer] : [];
  const given = items.map((item) => item ?? null);
  return [ToServer.HELLO, PROTOCOL_VERSION, ...given, FEATURES, ...rest];
}
