/** Reads the body of a sitemap or a feed, gzipped or not, in bounded memory. */
import { type Sitemap, SITEMAP_LIMITS, SitemapParser } from "./sitemap_parser.ts";

export { type Sitemap, SITEMAP_LIMITS };

/** Gzip can grow a thousandfold. Unpacking a little at a time lets us stop at the limit. */
const SLICE_BYTES = 16_384;

function* slices(body: Uint8Array): Generator<Uint8Array<ArrayBuffer>> {
  for (let start = 0; start < body.length; start += SLICE_BYTES) yield body.slice(start, start + SLICE_BYTES);
}

function unpacked(body: Uint8Array): ReadableStream<Uint8Array> {
  const stream = ReadableStream.from(slices(body));
  const isGzip = body[0] === 0x1f && body[1] === 0x8b;
  return isGzip ? stream.pipeThrough(new DecompressionStream("gzip")) : stream;
}

/** Resolves to `undefined` if the body is no sitemap or feed. Of a broken one, what can be read is kept. */
export async function readSitemap(body: Uint8Array): Promise<Sitemap | undefined> {
  const parser = new SitemapParser();
  const decoder = new TextDecoder();
  let bytesLeft = SITEMAP_LIMITS.bytes;
  try {
    for await (const chunk of unpacked(body)) {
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
