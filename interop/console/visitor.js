// A person at the console, and the API calls that set the scene for one.

import assert from "node:assert/strict";
import { after } from "node:test";
import { chromium } from "playwright-core";
import { address, settings } from "../harness.js";

const { host, port } = address("http");
export const origin = `http://${host}:${port}`;

const browser = await chromium.launch({ executablePath: settings.chromium, args: ["--disable-gpu", "--disable-quic"] });
after(() => browser.close());

/** @param {...string} segments */
export const path = (...segments) => segments.map(encodeURIComponent).join("/");

/**
 * Calls the management API as guest.
 * @param {string} method
 * @param {string} to
 * @param {unknown} [body]
 */
export async function api(method, to, body) {
  const headers = { Authorization: `Basic ${btoa("guest:guest")}` };
  const answer = await fetch(`${origin}/api/${to}`, { method, headers, body: JSON.stringify(body) });
  const text = await answer.text();
  assert.ok(answer.ok, `${method} ${to}: ${answer.status} ${text}`);
  return text && JSON.parse(text);
}

/**
 * @param {string} exchange
 * @param {string} routing_key
 * @param {string} payload
 */
export const publish = (exchange, routing_key, payload, properties = {}) =>
  api("POST", path("exchanges", "/", exchange, "publish"), { routing_key, payload, properties, payload_encoding: "string" });

/**
 * Opens the login form. The test fails if a script throws, breaks the content security policy,
 * opens an alert or asks another origin for anything.
 * @param {import("node:test").TestContext} t
 * @param {import("playwright-core").BrowserContextOptions} [options]
 */
export async function arrive(t, options) {
  const context = await browser.newContext(options);
  const page = await context.newPage();
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (error) => faults.push(String(error)));
  page.on("dialog", (dialog) => faults.push(`alert: ${dialog.message()}`));
  page.on("console", (line) => /Content Security|Trusted/.test(line.text()) && faults.push(line.text()));
  page.on("request", (request) => request.url().startsWith(origin) || faults.push(request.url()));
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  page.setDefaultTimeout(15_000);
  await page.goto(origin);
  return page;
}

/**
 * Fills in the login form by keyboard.
 * @param {import("playwright-core").Page} page
 */
export async function logIn(page, user = "guest", password = "guest") {
  await page.locator("input[name=username]:focus").waitFor();
  await page.keyboard.type(user);
  await page.keyboard.press("Tab");
  await page.keyboard.type(password);
  await page.keyboard.press("Enter");
}

/**
 * Logs in, and goes to a page.
 * @param {import("node:test").TestContext} t
 * @param {string} to
 * @param {import("playwright-core").BrowserContextOptions} [options]
 */
export async function visit(t, to, options) {
  const page = await arrive(t, options);
  await logIn(page);
  await page.getByRole("heading", { name: "Overview" }).waitFor();
  await page.goto(`${origin}/#/${to}`);
  return page;
}

/**
 * @param {import("playwright-core").Page} page
 * @param {string} text
 */
export const see = (page, text) => page.getByText(text).filter({ visible: true }).first().waitFor();

/**
 * @param {import("playwright-core").Page} page
 * @param {string} name
 */
export const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
