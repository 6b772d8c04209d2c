/**
 * A text output that has each page once. Rows are appended as JSON Lines, and the file's size is committed with
 * each page's finish; whatever lies beyond that mark is cut off by whoever opens the file next.
 */
import { Buffer } from "node:buffer";
import { hash } from "node:crypto";
import { existsSync } from "node:fs";
import { extname } from "node:path";
import type { OutputCheckpoint } from "../frontier/records/output_checkpoint.ts";
import type { Page } from "../extract/page.ts";
import { convert, writeAll } from "./convert.ts";
import { type Output, outputError, type OutputOptions } from "./output.ts";

const TAIL_BYTES = 128;

const tailHash = (bytes: Uint8Array): string => hash("sha1", bytes, "base64url");
/** A CSV's columns and a JSON array's end are known last, so their rows gather in a file beside them. */
const journalPath = (path: string): string => /\.(csv|json)$/i.test(path) ? `${path}.partial` : path;

function readTail(file: Deno.FsFile, size: number): Uint8Array {
  const tail = new Uint8Array(Math.min(size, TAIL_BYTES));
  file.seekSync(size - tail.length, Deno.SeekMode.Start);
  file.readSync(tail);
  return tail;
}

/** Cuts the file back to the mark, if it is the file that the mark was made for. */
function rollBack(file: Deno.FsFile, mark: OutputCheckpoint): boolean {
  if (file.statSync().size < mark.size || tailHash(readTail(file, mark.size)) !== mark.tail) return false;
  file.truncateSync(mark.size);
  return true;
}

/** Renames a file that has content to a free name with the time of its last change. */
function moveAside(path: string, onNotice: OutputOptions["onNotice"]): void {
  const { size = 0, mtime, isDirectory } = existsSync(path) ? Deno.statSync(path) : {};
  if (isDirectory) throw new Error("it is a folder");
  if (!size) return;
  const extension = extname(path);
  const stem = `${path.slice(0, -extension.length)}.${mtime?.toISOString().slice(0, 19).replaceAll(":", "")}Z`;
  let target = stem + extension;
  for (let n = 2; existsSync(target); n++) target = `${stem}-${n}${extension}`;
  Deno.renameSync(path, target);
  onNotice(`The earlier ${path} is kept as ${target}`);
}

async function lock(path: string, create: boolean): Promise<Deno.FsFile> {
  const file = Deno.openSync(path, { read: true, append: true, create });
  // A worker that is tidying up after a dead one has it for a moment.
  for (let tries = 0; !file.tryLockSync(true); tries++) {
    if (tries < 20) await new Promise((resolve) => setTimeout(resolve, 50));
    else {throw (file.close(),
        new Error("another process is writing to it. Give each worker its own file, or share a .sqlite"));}
  }
  return file;
}

/** The output for .jsonl, .json and .csv. */
export class Journal implements Output {
  #size: number;
  #tail: Uint8Array;

  private constructor(readonly path: string, readonly file: Deno.FsFile, readonly options: OutputOptions) {
    this.#size = file.statSync().size;
    this.#tail = readTail(file, this.#size);
  }

  static async open(path: string, options: OutputOptions): Promise<Journal> {
    const { store, onNotice } = options;
    const spool = journalPath(path);
    let file = await lock(spool, true);
    try {
      const mark = await storedMark(path, options);
      const current = mark?.pass === store.pass;
      // A finished .jsonl is the user's, who may have added to it.
      const ours = mark && (current || spool !== path) && rollBack(file, mark);
      if (current && ours) return new Journal(path, file, options);
      if (current) onNotice(`${path} has changed since the crawl stopped, so it will hold only the pages from here on`);
      if (spool !== path && ours && mark.size) {
        // An earlier pass ended before it could write its file.
        await convert(spool, path);
        file.truncateSync(0);
      }
      if (spool !== path) moveAside(path, onNotice);
      if (file.statSync().size) {
        moveAside(spool, onNotice);
        using _old = file;
        file = await lock(spool, true);
      }
      for await (const { value: other } of store.state.list<OutputCheckpoint>(["output", store.name])) {
        if (other.pass === store.pass && other.size && other.path !== path) {
          onNotice(`Other pages of this pass are in ${other.path}`);
        }
      }
      const journal = new Journal(path, file, options);
      await store.state.commit({ write: [[["output", store.name, path], journal.#mark()]] });
      return journal;
    } catch (error) {
      file[Symbol.dispose]();
      throw error;
    }
  }

  /** Does for a dead worker what it would have done on stopping. A file on another machine is out of reach. */
  static async recover(path: string, options: OutputOptions): Promise<void> {
    await new Journal(path, await lock(journalPath(path), false), options).close(false);
  }

  write({ items }: Page): OutputCheckpoint | undefined {
    if (!items.length) return;
    const bytes = Buffer.from(items.map((item) => JSON.stringify(item) + "\n").join(""));
    try {
      writeAll(this.file, bytes);
    } catch (error) {
      throw outputError(this.path, error);
    }
    this.#size += bytes.length;
    this.#tail = (bytes.length < TAIL_BYTES ? Buffer.concat([this.#tail, bytes]) : bytes).subarray(-TAIL_BYTES);
    return this.#mark();
  }

  /** A stopped crawl leaves a valid file too, of the pages so far. */
  async close(complete: boolean): Promise<void> {
    using file = this.file;
    const spool = journalPath(this.path);
    const mark = await storedMark(this.path, this.options);
    try {
      if (mark?.pass === this.options.store.pass && file.statSync().size > mark.size) rollBack(file, mark);
      if (spool !== this.path) await convert(spool, this.path);
      if (spool !== this.path && complete) Deno.removeSync(spool);
    } catch (error) {
      throw outputError(this.path, error);
    }
  }

  #mark(): OutputCheckpoint {
    const tail = this.#tail;
    // Of the marks in one commit only the last is stored, so only that one is hashed.
    return {
      path: this.path,
      pass: this.options.store.pass,
      size: this.#size,
      get tail(): string {
        return tailHash(tail);
      },
    };
  }
}

async function storedMark(path: string, { store }: OutputOptions): Promise<OutputCheckpoint | undefined> {
  return (await store.state.get<OutputCheckpoint>(["output", store.name, path])).value;
}
