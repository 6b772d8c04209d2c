/** One record of a WARC 1.1 file, as a gzip member of its own, so that a reader can begin at any record. */
import { Buffer } from "node:buffer";
import { hash } from "node:crypto";
import { gzipSync } from "node:zlib";

/** Named fields, in their order. One that is `undefined` is left out. */
export type Fields = Record<string, string | undefined>;

export const CRLF = "\r\n";

export function newRecordId(): string {
  return `<urn:uuid:${crypto.randomUUID()}>`;
}

/** A line for each field. A file's name may hold a line break, which would begin another field. */
export function fieldLines(fields: Fields): string {
  const present = Object.entries(fields).filter(([_name, value]) => value !== undefined);
  return present.map(([name, value]) => `${name}: ${value!.replace(/\p{Cc}/gu, " ")}${CRLF}`).join("");
}

/** It adds the fields that follow from the block: its digest and its length. */
export function encodeRecord(fields: Fields, block: Uint8Array): Uint8Array {
  const digest = `sha256:${hash("sha256", block)}`;
  const lines = fieldLines({ ...fields, "WARC-Block-Digest": digest, "Content-Length": String(block.length) });
  const header = Buffer.from(`WARC/1.1${CRLF}${lines}${CRLF}`);
  return gzipSync(Buffer.concat([header, block, Buffer.from(CRLF + CRLF)]));
}
