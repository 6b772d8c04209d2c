/**
 * The least that a crawler with a cache does on this runtime: fetch, find links with one regular expression, hash,
 * compress, and commit in groups. It has no robots.txt, pace, durable queue, log or output.
 */
import { hash } from "node:crypto";
import zlib from "node:zlib";

const kv = await Deno.openKv("floor.db");
const queue = Deno.readTextFileSync(Deno.args[0]).trim().split("\n");
const seen = new Set(queue);
const chunks: [Deno.KvKey, Uint8Array][] = [];
let [active, writing] = [0, Promise.resolve<unknown>(0)];

const commit = (): unknown =>
  chunks.length && chunks.splice(0, 12).reduce((all, pair) => all.set(...pair), kv.atomic()).commit();

async function visit(url: string): Promise<void> {
  const body = await (await fetch(url)).bytes();
  const options = { params: { [zlib.constants.ZSTD_c_compressionLevel]: 1 }, pledgedSrcSize: body.length };
  const [packed, id] = [zlib.zstdCompressSync(body, options), hash("sha256", body)];
  for (let at = 0; at < packed.length; at += 64_000) {
    chunks.push([[id, at], new Uint8Array(packed.subarray(at, at + 64_000))]);
  }
  writing = writing.then(commit);
  const hrefs = new TextDecoder().decode(body).matchAll(/<a [^>]*?href="([^"#:]+)["#]/g).map((match) => match[1]);
  for (const href of new Set(hrefs)) {
    const link = new URL(href, url).href;
    if (seen.size < seen.add(link).size) queue.push(link);
  }
}

await new Promise<void>(function pump(done): void {
  for (; active < 16 && queue.length; active++) visit(queue.shift()!).then(() => (active--, pump(done)));
  if (!active) done();
});
await writing;
while (chunks.length) await commit();
kv.close();
