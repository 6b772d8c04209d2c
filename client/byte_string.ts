/** A byte string has one character for each byte, as the headers of `fetch` do. */
import { Buffer } from "node:buffer";

/** The UTF-8 of a text, as a byte string. */
export function toByteString(text: string): string {
  return Buffer.from(text, "utf8").toString("latin1");
}

export function fromByteString(bytes: string): string {
  return Buffer.from(bytes, "latin1").toString("utf8");
}
