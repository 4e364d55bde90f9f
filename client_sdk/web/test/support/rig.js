/** A real client on make-believe sockets, in virtual time. The test plays the server. */

import { connect, listWorlds } from "../../src/index.js";
import { decode, encode } from "../../src/wire/msgpack.js";

export const GUEST_KEY = "0123456789abcdef";

/** Lets promises settle. */
const settle = () => new Promise(setImmediate);

export class Rig {
  now = 0;
  timers = new Map();
  sockets = [];
  sent = [];
  isReachable = true;

  constructor(t) {
    t.mock.method(performance, "now", () => this.now * 1000);
    t.mock.method(globalThis, "clearTimeout", (timer) => this.timers.delete(timer));
    t.mock.method(globalThis, "setTimeout", (callback, ms) => {
      const timer = { callback };
      this.timers.set(timer, this.now + ms / 1000);
      return timer;
    });
  }

  get socket() {
    return this.sockets.at(-1);
  }

  /** Begin to connect. `client` or `failure` is set when that ends. */
  async start(options = {}, connectWith = connect) {
    const WebSocket = socketClass(this);
    const guest = connectWith === listWorlds ? {} : { guestKey: GUEST_KEY };
    connectWith("ws://game.test/play", { ...guest, WebSocket, ...options }).then(
      (client) => Object.assign(this, { client }),
      (failure) => Object.assign(this, { failure }),
    );
    await settle();
    return this;
  }

  async receive(message) {
    const bytes = message instanceof Uint8Array ? new Uint8Array(message) : encode(message);
    this.socket.onmessage?.({ data: bytes.buffer });
    await settle();
  }

  async cut(code = 1006) {
    this.socket.readyState = 3;
    this.socket.onclose?.({ code, reason: "" });
    await settle();
  }

  async advance(seconds) {
    const until = this.now + seconds;
    for (;;) {
      await settle();
      const [timer, due] = [...this.timers].sort((a, b) => a[1] - b[1])[0] ?? [null, Infinity];
      if (due > until) break;
      this.now = Math.max(this.now, due);
      this.timers.delete(timer);
      timer.callback();
    }
    this.now = until;
  }

  takeSent() {
    return this.sent.splice(0);
  }
}

function socketClass(rig) {
  return class {
    OPEN = 1;
    readyState = 0;

    constructor(url) {
      this.url = url;
      this.dialledAt = rig.now;
      rig.sockets.push(this);
      queueMicrotask(() => {
        if (!rig.isReachable) return this.onerror();
        this.readyState = this.OPEN;
        this.onopen?.();
      });
    }

    send(bytes) {
      rig.sent.push(decode(bytes));
    }

    close(code) {
      this.closedWith = code;
      this.readyState = 3;
      queueMicrotask(() => this.onclose?.({ code }));
    }
  };
}
