import { EventEmitter, once } from "node:events";
import { connect, createServer } from "node:net";

/** A TCP relay on loopback, which stands for a network that fails. */
export class Relay {
  /** @type {Set<import("node:net").Socket>} */
  #sockets = new Set();
  #discarded = new EventEmitter();
  #losing = false;
  #down = false;

  /** Where clients connect. */
  address = { host: "127.0.0.1", port: 0 };

  /**
   * Starts a relay that lasts as long as the test.
   * @param {import("node:test").TestContext} t
   * @param {import("./harness.js").Address} target
   */
  static async start(t, target) {
    const relay = new Relay();
    const server = createServer({ noDelay: true }, (client) => relay.#join(client, target));
    await once(server.listen(relay.address), "listening");
    relay.address.port = /** @type {import("node:net").AddressInfo} */ (server.address()).port;
    t.after(() => {
      server.close();
      relay.cut();
    });
    return relay;
  }

  /** Discards what the broker sends until the next cut. Resolves once it has discarded any. */
  lose() {
    this.#losing = true;
    return once(this.#discarded, "data");
  }

  /** Drops every connection, and new ones too until mend is called. */
  cut() {
    this.#down = true;
    this.#losing = false;
    this.#sockets.forEach((socket) => socket.destroy());
  }

  mend() {
    this.#down = false;
  }

  /**
   * @param {import("node:net").Socket} client
   * @param {import("./harness.js").Address} target
   */
  #join(client, target) {
    if (this.#down) return void client.destroy();
    const broker = connect({ ...target, noDelay: true });
    client.on("data", (data) => broker.write(data));
    broker.on("data", (data) => (this.#losing ? this.#discarded.emit("data") : client.write(data)));
    for (const [socket, other] of [
      [client, broker],
      [broker, client],
    ]) {
      this.#sockets.add(socket);
      socket.on("error", () => other.destroy()).on("close", () => other.end());
    }
  }
}
