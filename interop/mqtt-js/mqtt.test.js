// MQTT.js under Node, on the listener and in the version that test_mqtt_js.py names.

import assert from "node:assert/strict";
import mqtt from "mqtt";
import { address, settings, test } from "../harness.js";
import { Inbox } from "../inbox.js";
import { Relay } from "../relay.js";

/** @typedef {import("node:test").TestContext} TestContext */

const broker = address(settings.listener);
const protocolVersion = settings.version === "5" ? 5 : 4;

/** @type {mqtt.IClientOptions} */
const defaults = {
  ...broker,
  protocol: settings.listener === "mqtt" ? "mqtt" : "ws",
  path: settings.listener === "mqtt" ? undefined : "/ws",
  protocolVersion,
  reconnectPeriod: 0,
  resubscribe: false,
};

/**
 * Connects a client for the rest of the test.
 * @param {TestContext} t
 * @param {mqtt.IClientOptions} options
 */
async function connect(t, options = {}) {
  const client = mqtt.connect({ ...defaults, ...options });
  /** @type {Inbox<mqtt.IPublishPacket>} */
  const messages = new Inbox();
  /** @type {Inbox<mqtt.IConnackPacket>} */
  const connacks = new Inbox();
  client.on("message", (topic, _payload, packet) => messages.put({ ...packet, topic }));
  client.on("connect", (packet) => connacks.put(packet));
  client.on("error", (error) => t.diagnostic(`${client.options.clientId}: ${error}`));
  t.after(() => client.endAsync(true));
  const [connack] = await connacks.take();
  return { client, messages, connack, connacks };
}

/**
 * Returns the options for a stored session, which is ended after the test.
 * @param {TestContext} t
 * @param {string} clientId
 * @returns {mqtt.IClientOptions}
 */
function stored(t, clientId) {
  t.after(async () => (await mqtt.connectAsync({ ...defaults, clientId })).endAsync());
  return { clientId, clean: false, properties: { sessionExpiryInterval: 300 } };
}

/** @param {mqtt.IPublishPacket[]} packets */
const texts = (packets) => packets.map((packet) => packet.payload.toString());

/** @param {number} length */
const numbers = (length) => Array.from({ length }, (_, number) => String(number));

for (const qos of /** @type {const} */ ([0, 1, 2])) {
  test(`messages arrive in order at QoS ${qos}`, async (t, word) => {
    const { client, messages } = await connect(t);
    const [granted] = await client.subscribeAsync(`${word}/+`, { qos });
    assert.equal(granted.qos, qos);

    // MQTT.js ignores the Receive Maximum, which may be as low as Mosquitto's 20.
    const sent = numbers(20);
    await Promise.all(sent.map((text) => client.publishAsync(`${word}/${text}`, text, { qos })));
    const received = await messages.take(sent.length);
    assert.deepEqual(texts(received), sent);
    assert.deepEqual(new Set(received.map((packet) => packet.qos)), new Set([qos]));
  });
}

test("a large binary payload arrives unchanged", async (t, word) => {
  const { client, messages } = await connect(t);
  const payload = Buffer.alloc(1 << 20, Buffer.from(numbers(251).map(Number)));
  await client.subscribeAsync(word, { qos: 1 });
  await client.publishAsync(word, payload, { qos: 1 });
  const [received] = await messages.take();
  assert.ok(payload.equals(Buffer.from(received.payload)));
});

test("a client that reconnects gets what it lost and what it missed", async (t, word) => {
  const relay = await Relay.start(t, broker);
  const options = { ...relay.address, ...stored(t, word), reconnectPeriod: 20 };
  const { client, messages, connack, connacks } = await connect(t, options);
  const { client: sender } = await connect(t);
  assert.equal(connack.sessionPresent, false);
  await client.subscribeAsync(word, { qos: 1 });

  await Promise.all([relay.lose(), sender.publishAsync(word, "on the wire", { qos: 1 })]);
  relay.cut();
  await sender.publishAsync(word, "while away", { qos: 1 });
  relay.mend();

  assert.equal((await connacks.take())[0].sessionPresent, true);
  const received = await messages.take(2);
  assert.deepEqual(texts(received), ["on the wire", "while away"]);
  assert.equal(received[0].dup, true);
});

for (const step of ["publish", "pubrec", "pubrel", "pubcomp"]) {
  test(`QoS 2 is exactly once if the connection is cut at a ${step}`, async (t, word) => {
    const relay = await Relay.start(t, broker);
    const options = { ...relay.address, ...stored(t, word), reconnectPeriod: 20 };
    const { client, messages, connacks } = await connect(t, options);
    await client.subscribeAsync(word, { qos: 2 });

    // The client is both ends, so the broker sends it each of the four packets.
    let seen = 0;
    client.on("packetreceive", (packet) => {
      if (packet.cmd === step && ++seen === 3) {
        relay.cut();
        relay.mend();
      }
    });
    const sent = numbers(8);
    for (const text of sent) await client.publishAsync(word, text, { qos: 2 });

    assert.deepEqual(texts(await messages.take(sent.length)), sent);
    assert.equal((await connacks.take())[0].sessionPresent, true);
  });
}

if (protocolVersion === 5) {
  test("topic aliases stand for their topics", async (t, word) => {
    const receiver = await connect(t, { properties: { topicAliasMaximum: 2 } });
    await receiver.client.subscribeAsync(`${word}/#`, { qos: 1 });
    const { client } = await connect(t, { autoAssignTopicAlias: true });
    let aliased = 0;
    client.on("packetsend", (packet) => {
      if (packet.cmd === "publish" && packet.topic === "") aliased++;
    });

    const topics = [..."abacbca"].map((level) => `${word}/${level}`);
    for (const topic of topics) await client.publishAsync(topic, "", { qos: 1 });
    const received = await receiver.messages.take(topics.length);
    assert.deepEqual(
      received.map((packet) => packet.topic),
      topics,
    );
    assert.equal(aliased, 4);
  });

  test("No Local keeps a client's own messages from it", async (t, word) => {
    const { client, messages } = await connect(t);
    const { client: other } = await connect(t);
    await client.subscribeAsync(word, { qos: 1, nl: true });
    await client.publishAsync(word, "mine", { qos: 1 });
    await other.publishAsync(word, "theirs", { qos: 1 });
    assert.deepEqual(texts(await messages.take()), ["theirs"]);
  });
}
