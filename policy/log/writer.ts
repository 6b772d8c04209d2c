/** Writing the log. A request's intent is durable before it leaves, and is replaced by its entry in one commit. */
import { Buffer } from "node:buffer";
import type { State, StateChange } from "../../mod.ts";
import { BLOCK_SPAN_MS, indexOf, type LogEntry, packBlock } from "./format.ts";

const FLUSH_MS = 100;
/** With these, a block and its index fit in one commit. */
const MOST_ENTRIES = 150;
const MOST_BYTES = 60_000;

/** One job's writer. */
export class LogWriter {
  readonly #id = crypto.randomUUID().slice(0, 8);
  #blocks = 0;
  #entries: LogEntry[] = [];
  #lines: string[] = [];
  #settled: string[] = [];
  #bytes = 0;
  #span = [Infinity, -Infinity];
  #timer?: ReturnType<typeof setTimeout>;
  #written: Promise<unknown> = Promise.resolve();

  constructor(readonly state: State) {}

  async announce(id: string, entry: LogEntry): Promise<void> {
    await this.state.commit({ write: [[["intent", id], entry]] });
  }

  /** Adds an entry, and settles the intent with this id. An intent without an entry was withdrawn. */
  add(entry: LogEntry | undefined, id?: string): void {
    if (entry) {
      const [line, time] = [JSON.stringify(entry), Date.parse(entry.time)];
      const [bytes, [first, last]] = [Buffer.byteLength(line) + 1, this.#span];
      if (this.#bytes + bytes > MOST_BYTES || Math.max(last - time, time - first) > BLOCK_SPAN_MS) this.#flush();
      this.#entries.push(entry);
      this.#lines.push(line);
      this.#bytes += bytes;
      this.#span = [Math.min(this.#span[0], time), Math.max(this.#span[1], time)];
    }
    if (id) this.#settled.push(id);
    if (Math.max(this.#entries.length, this.#settled.length) >= MOST_ENTRIES) this.#flush();
    else this.#timer ??= setTimeout(() => this.#flush(), FLUSH_MS);
  }

  /** Resolves once all that was added is stored. */
  async flush(): Promise<void> {
    this.#flush();
    await this.#written;
  }

  #flush(): void {
    clearTimeout(this.#timer);
    const write: StateChange["write"] = this.#settled.map((id) => [["intent", id], undefined]);
    if (this.#entries.length) {
      const place = [this.#span[0], this.#id + (this.#blocks++).toString(36)];
      write.push([["log", ...place], packBlock(this.#lines)]);
      indexOf(this.#entries).forEach((marks, term) => write.push([["log-index", term, ...place], marks]));
    }
    [this.#entries, this.#lines, this.#settled, this.#bytes, this.#timer] = [[], [], [], 0, undefined];
    this.#span = [Infinity, -Infinity];
    // A state whose write has failed refuses every later one, so the next intent or flush reports this.
    if (write.length) (this.#written = this.state.commit({ write })).catch(() => {});
  }
}
