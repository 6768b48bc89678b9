// Drives page.js in headless Chromium. The page comes from another origin than the broker's.

import assert from "node:assert/strict";
import { after } from "node:test";
import { chromium } from "playwright-core";
import { address, settings, test } from "../harness.js";
import { Relay } from "../relay.js";

/** @typedef {typeof import("./page.js")} Clients */

const LISTENERS = { Stomp: "web-stomp", Mqtt: "web-mqtt", Fetch: "http", Events: "http" };
const RESPONDERS = /** @type {const} */ (["Stomp", "Mqtt"]);
const SENDERS = /** @type {const} */ ([...RESPONDERS, "Fetch"]);
const RECEIVERS = /** @type {const} */ ([...SENDERS, "Events"]);

const browser = await chromium.launch({
  executablePath: settings.chromium,
  args: ["--disable-gpu", "--disable-quic"],
});
after(() => browser.close());
const context = await browser.newContext();

/**
 * Loads the page for the rest of the test, and returns a function that opens a client in it.
 * @param {import("node:test").TestContext} t
 */
async function load(t) {
  const page = await context.newPage();
  t.after(() => page.close());
  page.on("console", (message) => t.diagnostic(message.text()));
  page.on("pageerror", (error) => t.diagnostic(String(error)));
  await page.goto(settings.page);
  const clients = await page.evaluateHandle(() => import("./page.js"));

  /**
   * @template {keyof Clients} Kind
   * @param {Kind} kind
   * @returns {Promise<Awaited<ReturnType<Clients[Kind]["open"]>>>} whose methods run in the page
   */
  return async function open(kind, at = address(LISTENERS[kind])) {
    /** @type {import("playwright-core").JSHandle} */
    const handle = await clients.evaluateHandle(
      async (clients, { kind, at }) => await clients[kind].open(at),
      { kind: /** @type {keyof Clients} */ (kind), at },
    );
    /** @type {(method: string) => (argument: unknown) => Promise<unknown>} */
    const remote = (method) => (argument) =>
      handle.evaluate((client, call) => client[call.method](call.argument), { method, argument });
    const methods = ["listen", "send", "take", "serve", "ask", "history"];
    return /** @type {never} */ (Object.fromEntries(methods.map((name) => [name, remote(name)])));
  };
}

/**
 * @param {string} topic
 * @param {string | number[]} body
 */
const message = (topic, body) => ({ topic, body: [...Buffer.from(body)] });

for (const from of SENDERS) {
  for (const to of RECEIVERS) {
    test(`text and bytes pass from ${from} to ${to}`, async (t, word) => {
      const open = await load(t);
      const [sender, receiver] = [await open(from), await open(to)];
      await receiver.listen(`${word}/#`);

      const sent = [
        message(`${word}/text`, "crème brûlée 🍮\r\n\ndata: second line"),
        message(`${word}/bytes`, [...Array(256).keys()]),
      ];
      for (const each of sent) await sender.send(each);
      assert.deepEqual(await receiver.take(sent.length), sent);
    });
  }

  for (const to of RESPONDERS) {
    test(`a request from ${from} is answered by ${to}`, async (t, word) => {
      const open = await load(t);
      const [requester, responder] = [await open(from), await open(to)];
      await responder.serve(word);
      const reply = await requester.ask({ topic: word, text: "ping", id: "42" });
      assert.deepEqual(reply, { text: "PING", id: "42" });
    });
  }
}

test("all four share a topic through the HTTP port alone", async (t, word) => {
  const open = await load(t);
  const senders = await Promise.all(SENDERS.map((kind) => open(kind, address("http"))));
  const everyone = [...senders, await open("Events")];
  for (const client of everyone) await client.listen(`${word}/#`);

  for (const [index, sender] of senders.entries()) {
    const sent = message(`${word}/${SENDERS[index]}`, "hello");
    await sender.send(sent);
    for (const client of everyone) assert.deepEqual(await client.take(1), [sent]);
  }
});

test("EventSource resumes after a cut, with nothing missed or repeated", async (t, word) => {
  const relay = await Relay.start(t, address("http"));
  const open = await load(t);
  const [sender, events] = [await open("Mqtt"), await open("Events", relay.address)];
  const [retained, before, lost, missed, afterwards] = [
    "retained",
    "before the cut",
    "lost on the wire",
    "sent while away",
    "after the cut",
  ].map((text) => message(word, text));

  await sender.send({ ...retained, retain: true });
  try {
    await events.listen(word);
    await sender.send(before);
    assert.deepEqual(await events.take(2), [retained, before]);

    await Promise.all([relay.lose(), sender.send(lost)]);
    relay.cut();
    await sender.send(missed);
    relay.mend();
    assert.deepEqual(await events.take(2), [lost, missed]);

    await sender.send(afterwards);
    assert.deepEqual(await events.take(1), [afterwards]);
    const history = ["open", "retained", "message", "open", "message", "message", "message"];
    assert.deepEqual(await events.history(), history);
  } finally {
    await sender.send({ ...message(word, ""), retain: true });
  }
});
