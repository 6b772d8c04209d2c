/**
 * A text output that has each page once, whatever kills the process.
 *
 * Items are appended to a journal, a file of JSON Lines. The journal's length is committed with each page's result, as
 * a checkpoint, once the file is on the disk up to there. Anything beyond the checkpoint is from pages that will be visited again, so whoever opens the journal
 * next cuts it off.
 *
 * For JSON Lines the journal is the output. Other formats can't be appended to: a CSV's columns, for one, are known
 * last. Their journal is `OUTPUT.partial`, and the output is rendered from it at the end of each run.
 *
 * An archive is a journal too, of gzip members instead of lines.
 */
import { Buffer } from "node:buffer";
import { hash } from "node:crypto";
import type { Item } from "../extract/page.ts";
import {
  listCheckpoints,
  type OutputCheckpoint,
  type PendingCheckpoint,
  readCheckpoint,
  writeCheckpoint,
} from "../frontier/records/output_checkpoint.ts";
import { convert, type Renderer, writeAll } from "./convert.ts";
import { moveAside, openLocked } from "./files.ts";
import { type Output, outputError, type OutputOptions } from "./output.ts";

/** A checkpoint has a hash of this many of the file's last bytes, to tell whether it is still the same file. */
const TAIL_BYTES = 128;
const MOST_UNWRITTEN_BYTES = 64 * 1024;

function hashTail(tail: Uint8Array): string {
  return hash("sha1", tail, "base64url");
}

function journalPathOf(path: string, render: Renderer | undefined): string {
  return render ? `${path}.partial` : path;
}

/** The output for every text format. */
export class Journal implements Output {
  readonly #render?: Renderer;
  readonly #options: OutputOptions;
  readonly #journalPath: string;
  #file: Deno.FsFile;
  /** The journal's length and its last bytes, kept here so that a checkpoint needs no read. */
  #size = 0;
  #tail: Uint8Array = new Uint8Array();

  /** The bytes at the journal's end that are not in the file yet. Many rows then share one write. */
  #unwritten: Uint8Array[] = [];
  #unwrittenBytes = 0;
  /** The length up to which the journal is known to be on the disk. */
  #syncedSize = 0;

  private constructor(readonly path: string, file: Deno.FsFile, render: Renderer | undefined, options: OutputOptions) {
    this.#file = file;
    this.#render = render;
    this.#options = options;
    this.#journalPath = journalPathOf(path, render);
  }

  /** Goes on with this pass's journal, or else begins an empty one. `render` is absent for JSON Lines. */
  static async open(path: string, render: Renderer | undefined, options: OutputOptions): Promise<Journal> {
    const file = await openLocked(journalPathOf(path, render), { create: true });
    const journal = new Journal(path, file, render, options);
    try {
      await journal.#resumeOrBegin();
      journal.#file.seekSync(0, Deno.SeekMode.End);
      return journal;
    } catch (error) {
      journal.#file[Symbol.dispose]();
      throw error;
    }
  }

  /** Does for a dead worker what it would have done on stopping. It throws if the file is on another machine. */
  static async recover(path: string, render: Renderer | undefined, options: OutputOptions): Promise<void> {
    const file = await openLocked(journalPathOf(path, render), { create: false });
    await new Journal(path, file, render, options).close(false);
  }

  write(items: Item[]): PendingCheckpoint | undefined {
    if (items.length === 0) return undefined;
    return this.append(Buffer.from(items.map((item) => JSON.stringify(item) + "\n").join("")));
  }

  get isEmpty(): boolean {
    return this.#size === 0;
  }

  /** The bytes stay only if the checkpoint is committed. */
  append(bytes: Uint8Array): PendingCheckpoint {
    this.#unwritten.push(bytes);
    this.#unwrittenBytes += bytes.length;
    if (this.#unwrittenBytes > MOST_UNWRITTEN_BYTES) this.#flush();
    this.#size += bytes.length;
    const lastBytes = bytes.length < TAIL_BYTES ? Buffer.concat([this.#tail, bytes]) : bytes;
    this.#tail = lastBytes.subarray(-TAIL_BYTES);
    return this.#checkpoint();
  }

  /** A stopped crawl leaves a valid file too, of the pages so far. */
  async close(complete: boolean): Promise<void> {
    using file = this.#file;
    const checkpoint = await this.#storedCheckpoint();
    try {
      const isOfThisPass = checkpoint?.pass === this.#options.store.pass;
      if (isOfThisPass && file.statSync().size > checkpoint.size) this.#rollBack(checkpoint);
      if (!this.#render) return;
      await convert(this.#file, this.path, this.#render, this.#options.layout);
      if (complete) Deno.removeSync(this.#journalPath);
    } catch (error) {
      throw outputError(this.path, error);
    }
  }

  async #sync(): Promise<void> {
    const size = this.#size;
    if (size === this.#syncedSize) return;
    this.#flush();
    await this.#file.syncData().catch((error) => {
      throw outputError(this.path, error);
    });
    this.#syncedSize = size;
  }

  #flush(): void {
    const bytes = this.#unwritten.length === 1 ? this.#unwritten[0] : Buffer.concat(this.#unwritten);
    this.#unwritten = [];
    this.#unwrittenBytes = 0;
    try {
      writeAll(this.#file, bytes);
    } catch (error) {
      throw outputError(this.path, error);
    }
  }

  async #resumeOrBegin(): Promise<void> {
    const { store, onNotice } = this.#options;
    const checkpoint = await this.#storedCheckpoint();
    if (checkpoint?.pass === store.pass) {
      const rolledBack = this.#rollBack(checkpoint);
      if (rolledBack) {
        this.#size = checkpoint.size;
        this.#tail = this.#readTail(checkpoint.size);
        return;
      }
      onNotice(`${this.path} has changed since the crawl stopped, so it will hold only the pages from here on`);
    } else if (checkpoint) {
      await this.#renderEarlierPass(checkpoint);
    }
    await this.#moveEarlierFilesAside();
    await this.#mentionOtherOutputs();
    await writeCheckpoint(store.state, store.name, this.#checkpoint());
  }

  /** An earlier pass may have ended before it could render its output. Its journal then still has the rows. */
  async #renderEarlierPass(checkpoint: OutputCheckpoint): Promise<void> {
    // A finished JSON Lines file is the user's, who may have added to it. It must not be cut back.
    if (!this.#render) return;
    const rolledBack = this.#rollBack(checkpoint);
    if (!rolledBack || checkpoint.size === 0) return;
    await convert(this.#file, this.path, this.#render, this.#options.layout);
    this.#file.truncateSync(0);
  }

  /** Leaves an empty journal open, and no earlier output in the way. */
  async #moveEarlierFilesAside(): Promise<void> {
    const { onEarlierFile } = this.#options;
    if (this.#render) moveAside(this.path, onEarlierFile);
    if (this.#file.statSync().size === 0) return;
    moveAside(this.#journalPath, onEarlierFile);
    // The renamed file is closed, and so unlocked, only after the new one is locked.
    using _renamedFile = this.#file;
    this.#file = await openLocked(this.#journalPath, { create: true });
  }

  /** Other workers, or an earlier run with another `out`, may have written some of the pass. */
  async #mentionOtherOutputs(): Promise<void> {
    const { store, allPaths, hasEarlierPages, onNotice } = this.#options;
    const checkpoints = await Array.fromAsync(listCheckpoints(store.state, store.name));
    const ofThisPass = checkpoints.filter(({ pass }) => pass === store.pass);
    for (const { size, path } of ofThisPass) {
      if (size > 0 && !allPaths.includes(path)) onNotice(`Other pages of this pass are in ${path}`);
    }
    // The user has already heard of another run's file, or of a change to this one.
    const isExplained = ofThisPass.some(({ path }) => path === this.path || !allPaths.includes(path));
    if (hasEarlierPages && !isExplained) {
      const effect = `so ${this.path} will hold only the pages from here on`;
      onNotice(`Warning: this run goes on with an unfinished pass, ${effect}. To have them all, add --restart`);
    }
  }

  /** Cuts the journal back to the checkpoint. Returns `false`, and cuts nothing, if it is not that checkpoint's file. */
  #rollBack({ size, tail }: OutputCheckpoint): boolean {
    if (this.#file.statSync().size < size) return false;
    if (hashTail(this.#readTail(size)) !== tail) return false;
    this.#file.truncateSync(size);
    return true;
  }

  /** The journal's last bytes before the offset `end`. */
  #readTail(end: number): Uint8Array {
    const tail = new Uint8Array(Math.min(end, TAIL_BYTES));
    this.#file.seekSync(end - tail.length, Deno.SeekMode.Start);
    this.#file.readSync(tail);
    return tail;
  }

  #storedCheckpoint(): Promise<OutputCheckpoint | undefined> {
    const { state, name } = this.#options.store;
    return readCheckpoint(state, name, this.path);
  }

  #checkpoint(): PendingCheckpoint {
    const { path } = this;
    const size = this.#size;
    const tail = this.#tail;
    const sync = async (): Promise<OutputCheckpoint> => {
      await this.#sync();
      return { path, pass: this.#options.store.pass, size, tail: hashTail(tail) };
    };
    return { path, sync };
  }
}
