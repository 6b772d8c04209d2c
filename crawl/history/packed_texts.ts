/** Many short texts in little memory, for reading in the order in which they were added. */
import { zstdCompressSync, zstdDecompressSync } from "node:zlib";

/** Up to here nothing is packed, since packing costs time and most crawls are far smaller. */
const UNPACKED_CHARACTERS = 16_000_000;
const CHUNK_CHARACTERS = 200_000;

export class PackedTexts {
  /** Each is a list of texts, or those texts joined and compressed. The last is being filled. */
  readonly #chunks: (string[] | Uint8Array)[] = [[]];
  #characters = 0;
  #lastChunkStart = 0;
  #unpacked?: { chunk: Uint8Array; texts: string[] };

  /** The text must be one line. Returns a function that gives it back. */
  add(text: string): () => string {
    const number = this.#chunks.length - 1;
    const texts = this.#chunks[number] as string[];
    const index = texts.length;
    texts.push(text);
    this.#characters += text.length;
    if (this.#characters - this.#lastChunkStart >= CHUNK_CHARACTERS) {
      // The result is a view of a larger buffer, so it is copied.
      if (!this.isSmall) this.#chunks[number] = Uint8Array.from(zstdCompressSync(texts.join("\n")));
      this.#chunks.push([]);
      this.#lastChunkStart = this.#characters;
    }
    return this.#readerOf(number, index);
  }

  get isSmall(): boolean {
    return this.#characters <= UNPACKED_CHARACTERS;
  }

  /** It is made apart from `add`, so that it doesn't keep the text alive. */
  #readerOf(number: number, index: number): () => string {
    return () => this.#textsOf(number)[index];
  }

  #textsOf(number: number): string[] {
    const chunk = this.#chunks[number];
    if (Array.isArray(chunk)) return chunk;
    if (this.#unpacked?.chunk !== chunk) {
      this.#unpacked = { chunk, texts: zstdDecompressSync(chunk).toString().split("\n") };
    }
    return this.#unpacked.texts;
  }
}
