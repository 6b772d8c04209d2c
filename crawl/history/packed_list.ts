/** A long list of JSON values in little memory. It is quickest to read in the order in which it was made. */
import { zstdCompressSync, zstdDecompressSync } from "node:zlib";
import { lastIndexWhere } from "../../common/binary_search.ts";

/** Up to this much JSON nothing is packed, since packing costs time and most crawls are far smaller. */
const UNPACKED_CHARACTERS = 6_000_000;
/** What a value counts as, to spare measuring it. It is about the length of a page's belief. */
const USUAL_CHARACTERS = 600;
const CHUNK_CHARACTERS = 20_000;
const OPEN_CHUNKS = 4;

/** Some values that follow each other, a line of JSON each, compressed. */
interface Chunk {
  firstIndex: number;
  bytes: Uint8Array;
}

/** A chunk that is being read or filled. Each line is parsed when it is first asked for. */
interface OpenChunk<Value> {
  lines: string[];
  values: (Value | undefined)[];
}

function valueIn<Value>({ lines, values }: OpenChunk<Value>, place: number): Value {
  values[place] ??= JSON.parse(lines[place]);
  return values[place]!;
}

/** The values must not be changed once they are added, nor those that are given back. */
export class PackedList<Value extends object> {
  readonly #unpacked: Value[] = [];
  #unpackedCharacters = 0;
  readonly #chunks: Chunk[] = [];
  /** A chunk has the place of its number, modulo their count. */
  readonly #openChunks: { number: number; chunk: OpenChunk<Value> }[] = [];
  #last: OpenChunk<Value> = { lines: [], values: [] };
  #lastCharacters = 0;
  #length = 0;

  /** Returns the value's index. */
  add(value: Value): number {
    return this.#hasRoom ? this.#addUnpacked(value, USUAL_CHARACTERS) : this.#addLine(JSON.stringify(value));
  }

  /** The same for a value that is one line of JSON already. */
  addJson(json: string): number {
    return this.#hasRoom ? this.#addUnpacked(JSON.parse(json), json.length) : this.#addLine(json);
  }

  at(index: number): Value {
    if (index < this.#unpacked.length) return this.#unpacked[index];
    const lastStart = this.#length - this.#last.lines.length;
    if (index >= lastStart) return valueIn(this.#last, index - lastStart);
    const number = lastIndexWhere(this.#chunks, ({ firstIndex }) => firstIndex <= index);
    return valueIn(this.#open(number), index - this.#chunks[number].firstIndex);
  }

  get #hasRoom(): boolean {
    return this.#unpackedCharacters < UNPACKED_CHARACTERS;
  }

  #addUnpacked(value: Value, characters: number): number {
    this.#unpacked.push(value);
    this.#unpackedCharacters += characters;
    this.#length++;
    return this.#length - 1;
  }

  #addLine(json: string): number {
    const { lines } = this.#last;
    lines.push(json);
    this.#lastCharacters += json.length;
    this.#length++;
    if (this.#lastCharacters >= CHUNK_CHARACTERS) {
      // The result is a view of a larger buffer, so it is copied.
      const bytes = new Uint8Array(zstdCompressSync(lines.join("\n")));
      this.#chunks.push({ firstIndex: this.#length - lines.length, bytes });
      this.#last = { lines: [], values: [] };
      this.#lastCharacters = 0;
    }
    return this.#length - 1;
  }

  #open(number: number): OpenChunk<Value> {
    const place = number % OPEN_CHUNKS;
    if (this.#openChunks[place]?.number !== number) {
      const lines = zstdDecompressSync(this.#chunks[number].bytes).toString().split("\n");
      this.#openChunks[place] = { number, chunk: { lines, values: [] } };
    }
    return this.#openChunks[place].chunk;
  }
}
