/**
 * Counts work that is under way, so that its end can be awaited. A set of promises would do the same. But V8 keeps what
 * passes through a long-lived set until a full collection, and a promise holds its result, such as a page.
 */
export class WaitGroup {
  #count = 0;
  #idle?: PromiseWithResolvers<void>;

  get isIdle(): boolean {
    return this.#count === 0;
  }

  begin(): void {
    this.#count++;
  }

  end(): void {
    this.#count--;
    if (!this.isIdle) return;
    this.#idle?.resolve();
    this.#idle = undefined;
  }

  /** Resolves once nothing is under way. */
  async idle(): Promise<void> {
    if (this.isIdle) return;
    this.#idle ??= Promise.withResolvers();
    await this.#idle.promise;
  }
}
