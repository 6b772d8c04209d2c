/** Reads the body of a sitemap or a feed, gzipped or not, in bounded memory. */
import { createGunzip } from "node:zlib";
import { TimeSlice } from "../time_slice.ts";
import { type Sitemap, SITEMAP_LIMITS, SitemapParser } from "./sitemap_parser.ts";

export { type Sitemap, SITEMAP_LIMITS };

/** What is known of a sitemap besides its body. */
export interface SitemapOrigin {
  /** For a relative `xml:base`. */
  url?: string;
  contentType?: string;
}

/** Reading a little at a time lets us stop early, as at a web page's first tag. */
const SLICE_BYTES = 4096;
const DECLARED_ENCODING = /^\s*<\?xml[^>]*\sencoding\s*=\s*["']([\w.:-]+)/i;
const CHARSET = /charset\s*=\s*"?([\w.:-]+)/i;
/** Text has no byte below this one. */
const TAB = 0x09;

function* slices(body: Uint8Array): Generator<Uint8Array> {
  for (let start = 0; start < body.length; start += SLICE_BYTES) yield body.subarray(start, start + SLICE_BYTES);
}

function isGzip(body: Uint8Array): boolean {
  return body[0] === 0x1f && body[1] === 0x8b;
}

/**
 * Scripts print a newline or a comment after their gzip data, and the runtime then withholds the last of the output.
 * Gzip ends with the highest byte of the unpacked size (RFC 1952), which within our limit is no byte of a text.
 */
function withoutTrailingText(gzip: Uint8Array): Uint8Array {
  return gzip.subarray(0, gzip.findLastIndex((byte) => byte < TAB) + 1);
}

function unpacked(body: Uint8Array): AsyncIterable<Uint8Array> | Iterable<Uint8Array> {
  return isGzip(body) ? createGunzip().end(withoutTrailingText(body)) : slices(body);
}

/** The file's own word comes before the header's, since servers add a charset without knowing the file. */
function decoderFor(start: Uint8Array, contentType: string): TextDecoder {
  if (start[0] === 0xff && start[1] === 0xfe) return new TextDecoder("utf-16le");
  if (start[0] === 0xfe && start[1] === 0xff) return new TextDecoder("utf-16be");
  if (start[0] === 0xef && start[1] === 0xbb) return new TextDecoder();
  const declared = DECLARED_ENCODING.exec(new TextDecoder().decode(start.subarray(0, 500)))?.[1];
  // A declaration that can be read as ASCII is not in UTF-16, whatever it says.
  if (declared && /^utf-?16/i.test(declared)) return new TextDecoder();
  try {
    return new TextDecoder(declared ?? CHARSET.exec(contentType)?.[1]);
  } catch {
    // The label names no encoding, so XML's default applies.
    return new TextDecoder();
  }
}

/** Resolves to `undefined` if the body is no sitemap or feed. Of a broken one, what can be read is kept. */
export async function readSitemap(body: Uint8Array, origin: SitemapOrigin = {}): Promise<Sitemap | undefined> {
  const parser = new SitemapParser(origin.url);
  let decoder: TextDecoder | undefined;
  let bytesLeft = SITEMAP_LIMITS.bytes;
  const slice = new TimeSlice();
  try {
    for await (const chunk of unpacked(body)) {
      if (slice.isOver) await slice.next();
      decoder ??= decoderFor(chunk, origin.contentType ?? "");
      parser.write(decoder.decode(chunk.subarray(0, bytesLeft), { stream: true }));
      bytesLeft -= chunk.length;
      if (bytesLeft < 0) parser.cutShort("It unpacks to more than 50 MiB");
      if (parser.isDone) break;
    }
  } catch {
    parser.cutShort("Its gzip data is damaged");
  }
  return parser.end();
}
