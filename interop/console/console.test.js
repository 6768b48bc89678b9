// The console as a person uses it.

/* global document, getComputedStyle, innerWidth -- in functions that run in the page */

import assert from "node:assert/strict";
import { createServer } from "node:http";
import mqtt from "mqtt";
import { address, settings, test } from "../harness.js";
import { api, arrive, logIn, origin, path, press, publish, see, visit } from "./visitor.js";

const HOSTILE = `<img src=x onerror=alert(1)>"'/../#?%2F`;

/** @param {string} name */
const declare = (name, args = {}) => api("PUT", path("queues", "/", name), { durable: true, arguments: args });

/** @param {string} name */
const bodies = async (name) =>
  (await api("GET", path("queues", "/", name, "messages"))).items.map((/** @type {{payload: string}} */ { payload }) => payload);

/**
 * @param {import("node:test").TestContext} t
 * @param {string} clientId
 */
async function device(t, clientId) {
  const client = await mqtt.connectAsync({ ...address("mqtt"), clientId, protocolVersion: 5, reconnectPeriod: 0 });
  t.after(() => client.endAsync(true));
  await client.subscribeAsync("lamps/+/set", { qos: 1 });
  return client;
}

test("a wrong password is refused, and logging out ends the session", async (t) => {
  const page = await arrive(t);
  await logIn(page, "guest", "wrong");
  await page.getByRole("alert").waitFor();
  await page.reload();
  await logIn(page);
  await see(page, "Overview");
  await page.reload();
  await press(page, "Log out");
  await page.getByLabel("Password").waitFor();
  await page.reload();
  await page.getByLabel("Password").waitFor();
});

test("a user is offered only what the tags allow, and is put out when deleted", async (t, word) => {
  await api("PUT", `users/${word}`, { password: "secret", tags: "management" });
  const page = await arrive(t);
  await logIn(page, word, "secret");
  await page.getByRole("link", { name: "Queues", exact: true }).first().waitFor();
  assert.equal(await page.getByRole("link", { name: "Users" }).count(), 0);
  await api("DELETE", `users/${word}`);
  await see(page, "Your session has ended");
});

test("a page of another origin cannot use the session", async (t, word) => {
  await declare(word);
  await publish("amq.default", word, "kept");
  const site = createServer((_, answer) => answer.end("another site")).listen(0, "127.0.0.1");
  t.after(() => site.close().closeAllConnections());
  const foreign = await (await visit(t, "queues")).context().newPage();
  // It has the same host, so the browser gives it the cookie.
  await foreign.goto(`http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (site.address()).port}`);
  const url = `${origin}/api/${path("queues", "/", word)}/messages/delete`;
  await foreign.evaluate((url) => fetch(url, { method: "POST", body: '{"all":true}', mode: "no-cors", credentials: "include" }), url);
  assert.deepEqual(await bodies(word), ["kept"]);
});

test("a hostile name, key, header and body stay text", async (t) => {
  const page = await visit(t, "queues");
  await press(page, "Declare a queue…");
  await page.getByLabel("Name", { exact: true }).fill(HOSTILE);
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: HOSTILE }).waitFor();
  await publish("amq.default", HOSTILE, "<script>alert(2)</script>", { headers: { "<b>name": "<i>value\u202e" } });

  await page.goto(`${origin}/#/queues?search=onerror`);
  await page.getByRole("link", { name: HOSTILE }).click();
  await page.getByRole("link", { name: "Messages", exact: true }).click();
  await page.locator("summary").click();
  await see(page, "<i>valueU+202E");
  assert.equal(await page.locator("pre").textContent(), "<script>alert(2)</script>");
  assert.equal(await page.locator("main :is(img, script, b, i)").count(), 0);

  await press(page, "Delete…");
  await press(page, "Delete");
  await see(page, "Deleted the queue.");
  assert.deepEqual(await api("GET", "queues?name=onerror"), []);
});

test("the form draws a message's route, and publishes it", async (t, word) => {
  await declare(word);
  await api("POST", path("bindings", "/", "e", "amq.topic", "q", word), { routing_key: `${word}.*` });
  const page = await visit(t, "publish");
  await see(page, "No queue would get it.");
  await page.getByLabel("Routing key").fill(`${word}.new`);
  await see(page, "1 queue would get it.");
  await see(page, `${word}.*`);
  await page.getByLabel("Body", { exact: true }).fill("grüß");
  await press(page, "Publish");
  await see(page, "Published the message.");
  assert.deepEqual(await bodies(word), ["grüß"]);
});

test("a chosen dead letter is redriven", async (t, word) => {
  const dead = `${word}.dead`;
  await declare(dead);
  await declare(word, { "x-dead-letter-exchange": "", "x-dead-letter-routing-key": dead });
  for (const body of ["first", "second", "third"]) await publish("amq.default", word, body);
  await api("POST", path("queues", "/", word, "get"), { count: 3, ackmode: "reject_requeue_false", encoding: "auto" });
  const page = await visit(t, path("queues", "/", dead, "messages"));
  await see(page, `rejected in ${word}`);
  await page.getByLabel("Choose message 2").check();
  await press(page, "Redrive 1…");
  await press(page, "Redrive");
  await see(page, "Redrove 1 message.");
  assert.deepEqual([await bodies(word), await bodies(dead)], [["second"], ["first", "third"]]);
});

test("an exchange is watched live", async (t, word) => {
  const page = await visit(t, path("exchanges", "/", "amq.direct", "watch"));
  await page.getByText("live", { exact: true }).waitFor();
  await publish("amq.direct", word, "passing through");
  await see(page, "passing through");
  await see(page, "no queue");
});

test("a device is found by its client id, and disconnected", async (t, word) => {
  const client = await device(t, word);
  const closed = new Promise((resolve) => client.once("close", () => resolve(undefined)));
  const page = await visit(t, `clients?search=${word}`);
  await page.getByRole("link", { name: word }).click();
  await see(page, "lamps/+/set");
  await press(page, "Close…");
  await press(page, "Close connection");
  await closed;
});

test("an import lists what it does not honour, and a bad file names its line", async (t, word) => {
  const page = await visit(t, "backup");
  const upload = async (/** @type {string} */ text) => {
    await page.getByLabel("File").setInputFiles({ name: "definitions.json", mimeType: "application/json", buffer: Buffer.from(text) });
    await press(page, "Import");
  };
  await press(page, "Import…");
  await upload('{\n"queues": [,]}');
  await see(page, "line 2");
  await upload(JSON.stringify({ queues: [{ vhost: "/", name: word, type: "stream" }] }));
  await see(page, "Warren has no streams");
});

test("it is dark where the system is, unless told otherwise", async (t) => {
  const page = await visit(t, "overview", { colorScheme: "dark" });
  const red = () => page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)));
  assert.ok((await red()) < 64);
  await press(page, "Light or dark");
  await page.reload();
  await see(page, "Overview");
  assert.ok((await red()) > 192);
});

for (const [size, width] of /** @type {const} */ ([["wide", 1360], ["narrow", 380]])) {
  test(`every page fits a ${size} window`, async (t, word) => {
    const long = `${HOSTILE}-${"x".repeat(180)}`;
    await declare(long);
    await publish("amq.default", long, JSON.stringify({ id: 7, note: "y".repeat(500) }));
    await api("PUT", "exchanges/%2F/reminders", { type: "x-delayed-message", arguments: { "x-delayed-type": "topic" } });
    await api("POST", path("bindings", "/", "e", "reminders", "q", long), { routing_key: "#" });
    await publish("reminders", "call.back", "in an hour", { headers: { "x-delay": 3_600_000 } });
    await api("PUT", "policies/%2F/short", { pattern: "^<", definition: { "max-length": 100 } });
    await (await device(t, word)).publishAsync("lamps/7/state", "on", { retain: true, qos: 1 });
    const [{ name: client }] = await api("GET", `connections?name=${word}`);

    const [queue, exchange] = [path("queues", "/", long), path("exchanges", "/", "reminders")];
    const pages = [
      ["overview", "MQTT"], ["queues", "onerror"], [queue, "max-length"], [`${queue}/messages`, "yyy"],
      ["exchanges", "reminders"], [exchange, "onerror"], [`${exchange}/route`, "1 queue would"], [`${exchange}/watch`, "0 messages seen"],
      ["clients", word], [path("clients", client), "lamps/+/set"], ["publish", "would get it"], ["delayed", "call.back"],
      ["retained", "lamps/7/state"], ["users", "administrator"], ["users/guest", ".*"], ["vhosts", "1 vhost"], ["vhosts/%2F", ".*"],
      ["policies", "that match"], ["backup", "warren restore"],
    ];
    const page = await visit(t, "backup", { viewport: { width, height: 800 } });
    for (const [i, [to, shows]] of pages.entries()) {
      await page.goto(`${origin}/#/${to}`);
      await page.locator("main:focus").getByText(shows).filter({ visible: true }).first().waitFor();
      if (settings.screenshots) await page.screenshot({ path: `${settings.screenshots}/${size}-${i + 1}.png`, fullPage: true });
      assert.deepEqual(await page.getByRole("alert").allTextContents(), [], to);
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${to} is too wide`);
    }
  });
}

test("one of 10,000 queues is found by keyboard, with only a page of them loaded", async (t, word) => {
  const queues = Array.from({ length: 10_000 }, (_, i) => ({ vhost: word, name: `fleet-${i}` }));
  await api("POST", "definitions", { vhosts: [{ name: word }], queues });
  const page = await visit(t, `queues?vhost=${word}`);
  await see(page, "1–50 of 10,000 queues");
  assert.equal(await page.locator("tbody tr").count(), 50);
  await page.keyboard.type("/fleet-9876");
  await see(page, "1 queue");
  const link = page.getByRole("link", { name: "fleet-9876" });
  while (!(await link.evaluate((element) => element.matches(":focus")))) await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "fleet-9876" }).waitFor();
});
