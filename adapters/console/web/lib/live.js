import { redraw } from "./redraw.js";

/** @type {Set<Live<any>>} */
const all = new Set();

/** Loads again all that is shown, as after a change. */
export const refreshAll = () => Promise.all([...all].map((live) => live.refresh()));

document.addEventListener("visibilitychange", () => {
  for (const live of all) live.poll();
});

/**
 * An answer of the API that is kept fresh while the tab can be seen. After a failure it has the
 * error, and the last value unless that is known to be gone.
 * @template T
 */
export class Live {
  /** @type {T | undefined} */
  value;
  /** @type {Error | undefined} */
  error;

  #load;
  #pause;
  #timer = 0;
  #loading = new AbortController();

  /**
   * @param {AbortSignal} until
   * @param {(signal: AbortSignal) => Promise<T>} load
   * @param {number} pause milliseconds from an answer to the next call, or 0 to load only when asked
   */
  constructor(until, load, pause = 2500) {
    this.#load = load;
    this.#pause = pause;
    all.add(this);
    until.addEventListener("abort", () => {
      all.delete(this);
      this.#stop();
    });
    this.refresh();
  }

  #stop() {
    clearTimeout(this.#timer);
    this.#loading.abort();
  }

  poll() {
    if (this.#pause && !document.hidden) this.refresh();
  }

  /** Takes the place of a call in progress, so that an old answer never follows a newer one. */
  async refresh() {
    this.#stop();
    if (!all.has(this)) return;
    const { signal } = (this.#loading = new AbortController());
    const [result] = await Promise.allSettled([(async () => this.#load(signal))()]);
    if (signal.aborted) return;

    if (result.status === "fulfilled") {
      [this.value, this.error] = [result.value, undefined];
    } else {
      this.error = result.reason;
      const passing = result.reason.status === 0 || result.reason.status >= 500;
      if (!passing) this.value = undefined;
    }
    if (this.#pause) this.#timer = setTimeout(() => this.poll(), this.#pause);
    await redraw();
  }
}

/**
 * Returns a function that acts once its calls have paused, as between keystrokes.
 * @param {AbortSignal} until
 * @param {() => void} act
 */
export function afterTyping(until, act) {
  let timer = 0;
  until.addEventListener("abort", () => clearTimeout(timer));
  return () => {
    clearTimeout(timer);
    timer = setTimeout(act, 150);
  };
}
