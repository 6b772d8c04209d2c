/**
 * The least that a crawler with a cache does on this runtime: fetch, find links with one regular expression, hash,
 * compress, and commit in groups. It has no robots.txt, pace, durable queue, log or output.
 */
import { hash } from "node:crypto";
import zlib from "node:zlib";

const CONCURRENCY = 16;
/** Deno.Kv takes 64 KiB in a value, and 800 KiB in a commit. */
const CHUNK_BYTES = 64_000;
const CHUNKS_PER_COMMIT = 12;
/** A link without a scheme, up to its fragment. */
const RELATIVE_LINK = /<a [^>]*?href="([^"#:]+)["#]/g;

const kv = await Deno.openKv("floor.db");
const queue = Deno.readTextFileSync(Deno.args[0]).trim().split("\n");
const seen = new Set(queue);
const unwritten: { key: Deno.KvKey; bytes: Uint8Array }[] = [];
let writing = Promise.resolve();

async function commitSomeChunks(): Promise<void> {
  if (unwritten.length === 0) return;
  const atomic = kv.atomic();
  const chunks = unwritten.splice(0, CHUNKS_PER_COMMIT);
  for (const { key, bytes } of chunks) atomic.set(key, bytes);
  await atomic.commit();
}

/** Doesn't wait for the commit. The chunks that gather while one commit runs share the next. */
function store(body: Uint8Array): void {
  const options = { params: { [zlib.constants.ZSTD_c_compressionLevel]: 1 }, pledgedSrcSize: body.length };
  const packed = zlib.zstdCompressSync(body, options);
  const id = hash("sha256", body);
  for (let offset = 0; offset < packed.length; offset += CHUNK_BYTES) {
    unwritten.push({ key: [id, offset], bytes: new Uint8Array(packed.subarray(offset, offset + CHUNK_BYTES)) });
  }
  writing = writing.then(commitSomeChunks);
}

function queueLinks(body: Uint8Array, pageUrl: string): void {
  const html = new TextDecoder().decode(body);
  const hrefs = new Set(html.matchAll(RELATIVE_LINK).map(([_link, href]) => href));
  for (const href of hrefs) {
    const url = new URL(href, pageUrl).href;
    if (seen.has(url)) continue;
    seen.add(url);
    queue.push(url);
  }
}

const finished = Promise.withResolvers<void>();
let active = 0;

async function visit(url: string): Promise<void> {
  const response = await fetch(url);
  const body = await response.bytes();
  store(body);
  queueLinks(body, url);
  active--;
  startVisits();
}

function startVisits(): void {
  while (active < CONCURRENCY && queue.length > 0) {
    active++;
    visit(queue.shift()!);
  }
  if (active === 0) finished.resolve();
}

startVisits();
await finished.promise;
await writing;
while (unwritten.length > 0) await commitSomeChunks();
kv.close();
