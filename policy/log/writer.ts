/** Writing the log. Entries are gathered for a moment, so that many share one block and one commit. */
import type { State } from "../../mod.ts";
import { BlockBuilder, MOST_BLOCK_ENTRIES } from "./blocks.ts";
import type { LogEntry } from "./entry.ts";
import { Intents } from "./intents.ts";

const GATHER_MS = 100;

/** One job's writer. */
export class LogWriter {
  readonly #state: State;
  readonly #intents: Intents;
  /** Begins each block's id, so that two jobs never choose the same key. */
  readonly #writerId = crypto.randomUUID().slice(0, 8);
  #blocksWritten = 0;
  #block = new BlockBuilder();
  /** These are deleted in the same commit as the block, so a request is never in the log twice or not at all. */
  #endedIntents: string[] = [];
  #timer?: ReturnType<typeof setTimeout>;
  #lastCommit: Promise<unknown> = Promise.resolve();

  constructor(state: State) {
    this.#state = state;
    this.#intents = new Intents(state);
  }

  /** Notes that a request is about to be sent. The request must wait until this resolves. */
  announce(intentId: string, entry: LogEntry): Promise<unknown> {
    return this.#intents.store(intentId, entry);
  }

  /** Takes back the note of a request that was not sent after all. */
  withdraw(intentId: string): void {
    this.#endedIntents.push(intentId);
    this.#commitSoon();
  }

  /** Adds an entry. A request's entry replaces its intent. */
  add(entry: LogEntry, intentId?: string): void {
    const fitted = this.#block.tryAdd(entry);
    if (!fitted) {
      this.#commit();
      this.#block.tryAdd(entry);
    }
    if (intentId) this.#endedIntents.push(intentId);
    this.#commitSoon();
  }

  /** Resolves once all that was added is stored. */
  async flush(): Promise<void> {
    this.#commit();
    // The state commits in order, so the earlier commits are done when the last one is.
    await this.#lastCommit;
  }

  #commitSoon(): void {
    const isFull = this.#block.size >= MOST_BLOCK_ENTRIES || this.#endedIntents.length >= MOST_BLOCK_ENTRIES;
    if (isFull) this.#commit();
    else this.#timer ??= setTimeout(() => this.#commit(), GATHER_MS);
  }

  /** Starts to store what has been gathered, and begins an empty block. */
  #commit(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const write = this.#intents.end(this.#endedIntents);
    this.#endedIntents = [];
    if (this.#block.size > 0) {
      write.push(...this.#block.writes(this.#writerId + this.#blocksWritten.toString(36)));
      this.#blocksWritten++;
      this.#block = new BlockBuilder();
    }
    if (write.length === 0) return;
    this.#lastCommit = this.#state.commit({ write });
    // A failure is not lost here: the state refuses every later write, so the next intent or flush reports it.
    this.#lastCommit.catch(() => {});
  }
}
