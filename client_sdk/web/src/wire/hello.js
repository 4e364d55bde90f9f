import { PROTOCOL_VERSION, ToServer } from "./messages.js";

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
 */

/** @param {Hello} hello */
export function helloMessage(hello) {
  const { world, name, token, options = new Map(), guestKey, resume } = hello;
  const { labels = new Map(), create, ticket, browse } = hello;
  const items = [world, name, token, options, guestKey, resume, labels, create, ticket, browse];
  return [ToServer.HELLO, PROTOCOL_VERSION, ...items.map((item) => item ?? null)];
}
