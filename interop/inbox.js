/**
 * Messages that wait to be taken, by one taker at a time. It works in Node and in a browser.
 * @template T
 */
export class Inbox {
  /** @type {T[]} */
  #items = [];
  #wake = () => {};

  /** @param {T} item */
  put(item) {
    this.#items.push(item);
    this.#wake();
  }

  /** Waits for the next count of them. */
  async take(count = 1) {
    while (this.#items.length < count) {
      await new Promise((resolve) => (this.#wake = () => resolve(undefined)));
    }
    return this.#items.splice(0, count);
  }
}
