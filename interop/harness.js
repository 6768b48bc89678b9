// What the JavaScript suites share. node_tests in harness.py starts them.

import { randomBytes } from "node:crypto";
import { test as nodeTest } from "node:test";

/**
 * @type {{
 *   host: string, ports: Record<string, number>, patience: number, settings: Record<string, string>
 * }}
 */
const given = JSON.parse(process.env.INTEROP ?? "");

/** The suite's own arguments. */
export const settings = given.settings;

/** @typedef {{host: string, port: number}} Address */

/**
 * @param {string} protocol
 * @returns {Address}
 */
export function address(protocol) {
  if (!(protocol in given.ports)) throw new Error(`INTEROP_BROKER gives no ${protocol} port`);
  return { host: given.host, port: given.ports[protocol] };
}

/**
 * Declares a test that has a time limit, and a word of its own for topics and names.
 * @param {string} name
 * @param {(t: import("node:test").TestContext, word: string) => Promise<void>} run
 */
export function test(name, run) {
  const word = `interop-${randomBytes(4).toString("hex")}`;
  nodeTest(name, { timeout: given.patience }, (t) => run(t, word));
}
