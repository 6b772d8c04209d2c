/** Many changes under way at once, so that they share commits, but never so many that memory runs out. */

export class PendingChanges {
  #changes: Promise<unknown>[] = [];

  constructor(readonly mostPending = 1000) {}

  /** Resolves at once, unless too many changes are under way. */
  async add(change: Promise<unknown>): Promise<void> {
    // Without a handler, a change that fails before `finish` is called would end the process.
    change.catch(() => {});
    this.#changes.push(change);
    if (this.#changes.length >= this.mostPending) await this.finish();
  }

  /** Resolves once all the changes are durable. */
  async finish(): Promise<void> {
    await Promise.all(this.#changes.splice(0));
  }
}
