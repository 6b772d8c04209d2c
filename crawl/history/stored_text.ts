/**
 * A text that is stored under its hash, at `[shelf, name, host, id]`, so writing it twice changes nothing. The value is
 * a line of JSON, its `Header`, and then the text. A long text is compressed, and is at `[shelf-part, name, host, id, n]`.
 */
import { Buffer } from "node:buffer";
import { constants, zstdCompressSync, zstdDecompressSync } from "node:zlib";
import type { State, StateKey } from "../../mod.ts";

/**
 * - `payload`: what a site has said: rows, items, texts. It falls under the retention of the body that it came from.
 * - `belief`: digests and beliefs. They hold keys and hashes, and no other values.
 * - `request`: the large bodies of requests.
 */
export type Shelf = "payload" | "belief" | "request";

export interface Header {
  /** When it was stored, and the end of its retention if it has one. */
  at: number;
  until?: number;
  parts?: number;
}

export interface StoredText extends Header {
  text: string;
}

/** A record of this size fits in one page of the database. */
const LONGEST_INLINE_TEXT = 3800;
const PART_BYTES = 60_000;
const FASTEST_COMPRESSION = { params: { [constants.ZSTD_c_compressionLevel]: 1 } };
const NEWLINE = "\n".charCodeAt(0);
const utf8 = new TextDecoder();

export function shelfPrefixes(name: string): StateKey[] {
  return ["payload-part", "payload", "belief-part", "belief", "request-part", "request"].map((kind) => [kind, name]);
}

function partKeys([shelf, ...rest]: StateKey, { parts = 0 }: Header): StateKey[] {
  return Array.from({ length: parts }, (_, n) => [`${shelf}-part`, ...rest, n]);
}

function headerOf(value: Uint8Array): Header {
  return JSON.parse(utf8.decode(value.subarray(0, value.indexOf(NEWLINE))));
}

/** The texts of one crawl on one shelf. */
export class TextShelf {
  constructor(readonly state: State, readonly shelf: Shelf, readonly name: string) {}

  /** The commits are asked for at once, so whatever is committed later finds the text stored. */
  async write(host: string, id: string, text: string, until = Infinity): Promise<void> {
    const key = [this.shelf, this.name, host, id];
    const header: Header = { at: Date.now(), until: until < Infinity ? until : undefined };
    if (text.length <= LONGEST_INLINE_TEXT) {
      await this.state.commit({ write: [[key, Buffer.from(`${JSON.stringify(header)}\n${text}`)]] });
      return;
    }
    const packed = zstdCompressSync(text, FASTEST_COMPRESSION);
    header.parts = Math.ceil(packed.length / PART_BYTES);
    // The header goes first, so that a sweep can find the parts that a crash has left behind.
    const commits = [this.state.commit({ write: [[key, Buffer.from(`${JSON.stringify(header)}\n`)]] })];
    for (const [n, partKey] of partKeys(key, header).entries()) {
      commits.push(this.state.commit({ write: [[partKey, packed.subarray(n * PART_BYTES, (n + 1) * PART_BYTES)]] }));
    }
    await Promise.all(commits);
  }

  /** It also gives a text that is past its retention, if that has not been swept yet. */
  async read(host: string, id: string): Promise<StoredText | undefined> {
    const key = [this.shelf, this.name, host, id];
    const { value } = await this.state.get<Uint8Array>(key);
    if (!value) return undefined;
    const header = headerOf(value);
    if (!header.parts) return { ...header, text: utf8.decode(value.subarray(value.indexOf(NEWLINE) + 1)) };
    const entries = await Promise.all(partKeys(key, header).map((partKey) => this.state.get<Uint8Array>(partKey)));
    const parts = entries.map(({ value }) => value).filter((part) => part !== undefined);
    if (parts.length < header.parts) return undefined;
    return { ...header, text: zstdDecompressSync(Buffer.concat(parts)).toString() };
  }

  async isEmpty(): Promise<boolean> {
    const first = await Array.fromAsync(this.state.list([this.shelf, this.name], { limit: 1 }));
    return first.length === 0;
  }

  /** Deletes the texts that `isUnwanted` names. */
  sweep(isUnwanted: (host: string, id: string, header: Header) => boolean): Promise<void> {
    return this.state.sweep<Uint8Array>([this.shelf, this.name], ({ key, value }) => {
      const header = headerOf(value);
      return isUnwanted(key[2] as string, key[3] as string, header) ? partKeys(key, header) : undefined;
    });
  }
}
