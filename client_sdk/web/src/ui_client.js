/** A client that also has a UI tree. Only the browser entry imports it. */

import { Client } from "./client.js";
import { join, prepare } from "./connecting.js";
import { UiPresenter } from "./presenter.js";

/**
 * @import {ConnectOptions} from "./connecting.js"
 * @import {Session} from "./session.js"
 */

/**
 * As the network half's `connect`, for a client that also has `ui`.
 * @param {string | URL} url
 * @param {ConnectOptions} [options]
 * @returns {Promise<UiClient>}
 */
export async function connect(url, options = {}) {
  const session = prepare(url, options);
  return join(session, new UiClient(session), options);
}

export class UiClient extends Client {
  /**
   * @internal
   * @param {Session} session
   */
  constructor(session) {
    super(session);
    /** What the server shows, with the looks of the entities in view. */
    this.ui = new UiPresenter(session).tree;
  }
}
