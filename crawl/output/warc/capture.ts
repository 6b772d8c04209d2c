/** The WARC records of one hop. The runtime gives no bytes from the wire, so the HTTP messages are put together here. */
import { Buffer } from "node:buffer";
import { STATUS_CODES } from "node:http";
import type { Exchange } from "../../../mod.ts";
import type { ArchivedCopy } from "../../frontier/records/url.ts";
import { CRLF, encodeRecord, type Fields, newRecordId } from "./record.ts";

/** A hop that is to be archived. */
export interface Capture extends Pick<Exchange, "request"> {
  /** The id of the record that has its answer. */
  id: string;
  url: string;
  /** When the site sent or confirmed the answer. */
  time: Date;
  /** After a 304 it is the stored page's. It is absent for a stored robots.txt, of which only the body is kept. */
  head?: { status: number; headers: HeaderList };
  wasNotModified: boolean;
  /** The hash of the body. */
  hash: string;
  /** The decompressed body. */
  readBody(): Uint8Array;
  /** Set where the body was not read, as with a redirect, or not to its end. */
  missing?: "body" | "end";
  /** For a 304: the record of an earlier archive that holds the body, if there is one. */
  original?: ArchivedCopy;
}

type HeaderList = [name: string, value: string][];

const NOT_MODIFIED_PROFILE = "http://netpreserve.org/warc/1.1/revisit/server-not-modified";
const RESPONSE_TYPE = "application/http;msgtype=response";
const TRUNCATION_REASONS = { body: "unspecified", end: "length" };

/** The runtime gives each byte of a header as one character. */
function httpHead(firstLine: string, headers: HeaderList): Uint8Array {
  const lines = [firstLine, ...headers.map(([name, value]) => `${name}: ${value}`)];
  return Buffer.from(lines.join(CRLF) + CRLF + CRLF, "latin1");
}

function statusLine(status: number): string {
  return `HTTP/1.1 ${status} ${STATUS_CODES[status] ?? "Unknown"}`;
}

function commonFields(type: string, { id, time, url }: Capture): Fields {
  return { "WARC-Type": type, "WARC-Record-ID": id, "WARC-Date": time.toISOString(), "WARC-Target-URI": url };
}

function bodyFields({ hash, missing, request, wasNotModified }: Capture): Fields {
  const isFromCache = !request || wasNotModified;
  return {
    "WARC-Payload-Digest": hash,
    "WARC-Truncated": missing && TRUNCATION_REASONS[missing],
    "Doorstep-Body-From": isFromCache ? "cache" : undefined,
  };
}

function requestRecord(capture: Capture): Uint8Array {
  const { method, headers } = capture.request!;
  const { host, origin, href } = new URL(capture.url);
  const mayHaveHadBody = method !== "GET" && method !== "HEAD";
  const fields = {
    ...commonFields("request", { ...capture, id: newRecordId() }),
    "WARC-Concurrent-To": capture.id,
    "WARC-Truncated": mayHaveHadBody ? TRUNCATION_REASONS.body : undefined,
    "Content-Type": "application/http;msgtype=request",
  };
  const requestLine = `${method} ${href.slice(origin.length)} HTTP/1.1`;
  return encodeRecord(fields, httpHead(requestLine, [["host", host], ...Object.entries(headers)]));
}

/** The exchange has none of the headers that described the transfer. The length describes the body as it is stored. */
function responseHead(capture: Capture, body: Uint8Array): Uint8Array {
  const { status, headers } = capture.head!;
  return httpHead(statusLine(status), [...headers, ["content-length", String(body.length)]]);
}

function responseRecord(capture: Capture): Uint8Array {
  const body = capture.readBody();
  const head = responseHead(capture, body);
  const fields = { ...commonFields("response", capture), ...bodyFields(capture), "Content-Type": RESPONSE_TYPE };
  return encodeRecord(fields, Buffer.concat([head, body]));
}

/** A replay tool serves this record's head with the original's body. So it has the page's head, as the 304 renewed it. */
function revisitRecord(capture: Capture, original: ArchivedCopy): Uint8Array {
  const fields = {
    ...commonFields("revisit", capture),
    "WARC-Profile": NOT_MODIFIED_PROFILE,
    "WARC-Refers-To": original.id,
    "WARC-Refers-To-Target-URI": capture.url,
    "WARC-Refers-To-Date": original.date,
    "WARC-Payload-Digest": capture.hash,
    "WARC-Truncated": TRUNCATION_REASONS.end,
    "Content-Type": RESPONSE_TYPE,
  };
  return encodeRecord(fields, responseHead(capture, capture.readBody()));
}

/** For a stored robots.txt, whose status and headers are not kept. */
function resourceRecord(capture: Capture): Uint8Array {
  const fields = { ...commonFields("resource", capture), ...bodyFields(capture), "Content-Type": "text/plain" };
  return encodeRecord(fields, capture.readBody());
}

function answerRecord(capture: Capture): Uint8Array {
  if (capture.original) return revisitRecord(capture, capture.original);
  return capture.head ? responseRecord(capture) : resourceRecord(capture);
}

/** The request, if one was sent, and then the answer. */
export function recordsOf(capture: Capture): Uint8Array[] {
  return capture.request ? [requestRecord(capture), answerRecord(capture)] : [answerRecord(capture)];
}
