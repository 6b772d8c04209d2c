/** A Bloom filter with one hash function. It spares a read of the state for most URLs that are new. */
import { crc32 } from "node:zlib";

/** 2^25 bits are 4 MiB, however many keys are added. */
const INDEX_BITS = 25;

function bitOf(key: string): number {
  return crc32(key) >>> (32 - INDEX_BITS);
}

/** A set of keys that may err one way only: it never denies a key that was added. */
export class KeyFilter {
  readonly #bytes = new Uint8Array(2 ** INDEX_BITS / 8);

  add(key: string): void {
    const bit = bitOf(key);
    this.#bytes[bit >> 3] |= 1 << (bit & 7);
  }

  mayHave(key: string): boolean {
    const bit = bitOf(key);
    return (this.#bytes[bit >> 3] & (1 << (bit & 7))) !== 0;
  }
}
