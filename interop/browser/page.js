// The page's four clients, behind the same methods. Topics have slashes, and bodies are arrays of
// bytes so that they can pass to and from the test.

import { Client } from "@stomp/stompjs";
import mqtt from "mqtt";
import { Inbox } from "../inbox.js";

/** @typedef {import("../harness.js").Address} Address */
/** @typedef {{topic: string, body: number[]}} Message */
/** @typedef {{topic: string, text: string, id: string}} Question */

const JSON_TYPE = { "Content-Type": "application/json" };

/** @param {string} text */
const utf8 = (text) => [...new TextEncoder().encode(text)];

/**
 * MQTT.js is typed for Node's Buffer, which a page lacks.
 * @param {number[]} bytes
 */
const buffer = (bytes) => /** @type {Buffer} */ (Uint8Array.from(bytes));

/** @param {string} topic */
const destination = (topic) => `/topic/${topic.replaceAll("/", ".")}`;

/**
 * Converts a message of the HTTP API.
 * @param {{topic: string, body: string, encoding: string}} message
 * @returns {Message}
 */
function fromJSON({ topic, body, encoding }) {
  const binary = encoding === "base64";
  return { topic, body: binary ? Array.from(atob(body), (c) => c.charCodeAt(0)) : utf8(body) };
}

class Listener {
  /** @type {Inbox<Message>} */
  inbox = new Inbox();

  /** @param {number} count */
  take(count) {
    return this.inbox.take(count);
  }
}

/** STOMP.js over WebSocket. */
export class Stomp extends Listener {
  /** @param {Client} client */
  constructor(client) {
    super();
    this.client = client;
  }

  /** @param {Address} address */
  static async open({ host, port }) {
    const client = new Client({
      brokerURL: `ws://${host}:${port}/ws`,
      connectHeaders: { login: "guest", passcode: "guest" },
      reconnectDelay: 0,
      onStompError: ({ headers, body }) => reportError(new Error(`${headers.message}: ${body}`)),
    });
    await new Promise((resolve, reject) => {
      client.onConnect = resolve;
      client.onWebSocketClose = ({ code }) => reject(new Error(`WebSocket closed with ${code}`));
      client.activate();
    });
    return new Stomp(client);
  }

  /**
   * @param {string} filter
   * @param {(frame: import("@stomp/stompjs").IMessage) => void} handle
   */
  #subscribe(filter, handle) {
    return this.#receipted((headers) =>
      this.client.subscribe(destination(filter), handle, headers),
    );
  }

  /** @param {(headers: {receipt: string}) => void} send */
  async #receipted(send) {
    const receipt = crypto.randomUUID();
    await new Promise((resolve) => {
      this.client.watchForReceipt(receipt, resolve);
      send({ receipt });
    });
  }

  /** @param {string} filter */
  listen(filter) {
    return this.#subscribe(filter, ({ headers, binaryBody }) => {
      const topic = headers.destination.replace("/topic/", "").replaceAll(".", "/");
      this.inbox.put({ topic, body: [...binaryBody] });
    });
  }

  /** @param {Message} message */
  send({ topic, body }) {
    const frame = { destination: destination(topic), binaryBody: Uint8Array.from(body) };
    return this.#receipted((headers) => this.client.publish({ ...frame, headers }));
  }

  /**
   * Answers each request with its text in capitals.
   * @param {string} topic
   */
  serve(topic) {
    return this.#subscribe(topic, ({ headers, body }) => {
      if (!headers["reply-to"]) throw new Error("a request without reply-to");
      this.client.publish({
        destination: headers["reply-to"],
        headers: { "correlation-id": headers["correlation-id"] },
        body: body.toUpperCase(),
      });
    });
  }

  /** @param {Question} question */
  async ask({ topic, text, id }) {
    /** @type {import("@stomp/stompjs").IMessage} */
    const reply = await new Promise((resolve) => {
      this.client.onUnhandledMessage = resolve;
      const headers = { "reply-to": "/temp-queue/answers", "correlation-id": id };
      this.client.publish({ destination: destination(topic), headers, body: text });
    });
    return { text: reply.body, id: reply.headers["correlation-id"] };
  }
}

/** MQTT.js over WebSocket, in MQTT 5. */
export class Mqtt extends Listener {
  /** @param {mqtt.MqttClient} client */
  constructor(client) {
    super();
    this.client = client;
  }

  /** @param {Address} address */
  static async open({ host, port }) {
    const url = `ws://${host}:${port}/ws`;
    return new Mqtt(
      await mqtt.connectAsync(url, { protocolVersion: 5, reconnectPeriod: 0 }, false),
    );
  }

  /** @param {string} filter */
  async listen(filter) {
    this.client.on("message", (topic, payload) => this.inbox.put({ topic, body: [...payload] }));
    await this.client.subscribeAsync(filter, { qos: 1 });
  }

  /** @param {Message & {retain?: boolean}} message */
  async send({ topic, body, retain }) {
    await this.client.publishAsync(topic, buffer(body), { qos: 1, retain });
  }

  /**
   * Answers each request with its text in capitals.
   * @param {string} topic
   */
  async serve(topic) {
    this.client.on("message", (_topic, payload, { properties = {} }) => {
      const { responseTopic, correlationData } = properties;
      if (!responseTopic) throw new Error("a request without a Response Topic");
      const text = payload.toString().toUpperCase();
      this.client.publish(responseTopic, text, { properties: { correlationData } });
    });
    await this.client.subscribeAsync(topic);
  }

  /** @param {Question} question */
  async ask({ topic, text, id }) {
    const properties = { responseTopic: `${topic}/answers`, correlationData: buffer(utf8(id)) };
    await this.client.subscribeAsync(properties.responseTopic);
    /** @type {mqtt.IPublishPacket} */
    const reply = await new Promise((resolve) => {
      this.client.once("message", (_topic, _payload, packet) => resolve(packet));
      this.client.publish(topic, text, { properties });
    });
    return { text: reply.payload.toString(), id: reply.properties?.correlationData?.toString() };
  }
}

/**
 * Calls the HTTP API, and throws unless it succeeds.
 * @param {Address} address
 * @param {string} method
 * @param {string} path
 * @param {BodyInit} [body]
 * @param {Record<string, string>} [headers]
 */
async function call({ host, port }, method, path, body, headers) {
  const response = await fetch(`http://${host}:${port}/v1/${path}`, {
    method,
    body,
    headers: { Authorization: `Basic ${btoa("guest:guest")}`, ...headers },
  });
  if (!response.ok)
    throw new Error(`${method} ${path}: ${response.status} ${await response.text()}`);
  return response;
}

/** fetch, which listens by long polling on a queue that expires when it is left unused. */
export class Fetch {
  queue = `queues/interop-${crypto.randomUUID()}`;

  /** @param {Address} address */
  constructor(address) {
    this.call = call.bind(null, address);
  }

  /** @param {Address} address */
  static async open(address) {
    return new Fetch(address);
  }

  /** @param {string} filter */
  async listen(filter) {
    await this.call(
      "PUT",
      this.queue,
      JSON.stringify({ arguments: { "x-expires": 60_000 } }),
      JSON_TYPE,
    );
    await this.call("PUT", `${this.queue}/topics/${filter.replace("#", "%23")}`);
  }

  /** @param {number} count */
  async take(count) {
    /** @type {Message[]} */
    const taken = [];
    while (taken.length < count) {
      const path = `${this.queue}/receive?wait=30&max=${count - taken.length}`;
      /** @type {{messages: (Parameters<typeof fromJSON>[0] & {receipt: string})[]}} */
      const { messages } = await (await this.call("POST", path)).json();
      const receipts = messages.map((message) => message.receipt);
      await this.call("POST", `${this.queue}/ack`, JSON.stringify({ receipts }), JSON_TYPE);
      taken.push(...messages.map(fromJSON));
    }
    return taken;
  }

  /** @param {Message} message */
  async send({ topic, body }) {
    await this.call("POST", `topics/${topic}`, Uint8Array.from(body));
  }

  /** @param {Question} question */
  async ask({ topic, text, id }) {
    const header = "Warren-Correlation-Id";
    const reply = await this.call("POST", `requests/topics/${topic}`, text, { [header]: id });
    return { text: await reply.text(), id: reply.headers.get(header) };
  }
}

/** EventSource, which reconnects by itself. */
export class Events extends Listener {
  /** @type {string[]} */
  #history = [];

  /** @param {Address} address */
  constructor(address) {
    super();
    this.address = address;
  }

  /** @param {Address} address */
  static async open(address) {
    return new Events(address);
  }

  /** The type of each event so far, with "retained" for such a message. */
  async history() {
    return this.#history;
  }

  /** @param {string} filter */
  async listen(filter) {
    const { host, port } = this.address;
    const { token } = await (await call(this.address, "POST", "tokens")).json();
    const path = `events/${filter.replace("#", "%23")}?access_token=${token}`;
    const source = new EventSource(`http://${host}:${port}/v1/${path}`);
    for (const type of ["open", "reset"])
      source.addEventListener(type, () => this.#history.push(type));
    source.onmessage = (event) => {
      const message = JSON.parse(event.data);
      this.#history.push(message.retained ? "retained" : "message");
      this.inbox.put(fromJSON(message));
    };
    await new Promise((resolve, reject) => {
      source.onopen = resolve;
      source.onerror = () => reject(new Error(`no stream of events for ${filter}`));
    });
  }
}
