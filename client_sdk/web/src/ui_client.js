/** A client that also has a UI tree. Only the browser entry imports it. */

import { Client } from "./client.js";
import { join, prepare } from "./connecting.js";
import { Stage } from "./stage.js";

/**
 * @import {ConnectOptions} from "./connecting.js"
 * @import {Conversation} from "./conversation.js"
 */

/**
 * As the network half's `connect`, for a client that also has `ui`.
 * @param {string | URL} url
 * @param {ConnectOptions} [options]
 * @returns {Promise<UiClient>}
 */
export async function connect(url, options = {}) {
  const conversation = prepare(url, options);
  return join(conversation, new UiClient(conversation), options);
}

export class UiClient extends Client {
  /**
   * @internal
   * @param {Conversation} conversation
   */
  constructor(conversation) {
    super(conversation);
    const stage = new Stage(conversation);
    conversation.presenter = stage;
    /** What the server shows, with the looks of the entities in view. */
    this.ui = stage.tree;
  }
}
