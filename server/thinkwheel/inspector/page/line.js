// The page's one websocket: requests out, answers back by id.

/** The server turned the token down. */
export class Denied extends Error {}

/** @type {(url: URL | string) => Promise<WebSocket>} */
export function opened(url) {
  return new Promise((resolve, reject) => {
    const socket = new WebSocket(url);
    socket.onopen = () => resolve(socket);
    socket.onclose = () => reject(new Error("The server does not answer."));
  });
}

export class Line {
  /** Of the server. */
  pid = 0;
  #maxBytes = Infinity;
  #lastId = 0;
  #socket;
  /** @type {Map<number, {resolve: (result: any) => void, reject: (error: Error) => void}>} */
  #waiting = new Map();

  /** @param {string} token Sent in the first message, and never in a URL. */
  static async open(token) {
    const url = new URL(`socket${location.search}`, location.href);
    url.protocol = url.protocol.replace("http", "ws");
    const { port } = await (await fetch("access")).json();
    if (port) url.port = port;
    else if (!token) throw new Denied("");
    const line = new Line(await opened(url));
    const welcome = await line.ask("hello", { token }).catch((error) => {
      throw error.cause === "server" ? new Denied(error.message) : error;
    });
    line.pid = welcome.pid;
    line.#maxBytes = welcome.maxBytes;
    return line;
  }

  /** @param {WebSocket} socket */
  constructor(socket) {
    this.#socket = socket;
    socket.binaryType = "arraybuffer";
    socket.onmessage = ({ data }) => {
      const { id, result, error } = JSON.parse(new TextDecoder().decode(data));
      const waiting = this.#waiting.get(id);
      this.#waiting.delete(id);
      if (error === undefined) waiting?.resolve(result);
      else waiting?.reject(new Error(error, { cause: "server" }));
    };
    socket.onclose = () => {
      for (const { reject } of this.#waiting.values()) {
        reject(new Error("The connection was lost before the server answered."));
      }
    };
  }

  close() {
    this.#socket.close();
  }

  /** @type {import("./types.js").Ask} */
  async ask(op, fields = {}) {
    if (this.#socket.readyState !== WebSocket.OPEN) throw new Error("Not connected.");
    const id = ++this.#lastId;
    const data = new TextEncoder().encode(JSON.stringify({ op, id, ...fields }));
    if (data.length > this.#maxBytes) {
      throw new Error(`That is over the server's limit of ${this.#maxBytes} bytes a message.`);
    }
    this.#socket.send(data);
    return new Promise((resolve, reject) => this.#waiting.set(id, { resolve, reject }));
  }
}
