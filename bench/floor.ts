/**
 * The least that a crawler with Doorstep's promises does on this runtime. It keeps a cache, a queue and a record of each
 * URL in Deno.Kv, notes each request before it is sent, and syncs its rows before they count. It finds links with one
 * regular expression. It has no robots.txt, pace, time limit, scope, traps, skips, workers or comparison.
 */
import { Buffer } from "node:buffer";
import { hash } from "node:crypto";
import { setImmediate } from "node:timers";
import zlib from "node:zlib";

interface CacheEntry {
  headers: Record<string, string>;
  at: number;
  hash: string;
  /** The first chunk has the page's links. */
  bodyId: number;
  chunks: number;
}

const MOST_UNDER_WAY = 128;
const MOST_CONNECTIONS = 16;
/** Deno.Kv takes 64 KiB in a value, and 800 KiB and 1,000 writes in a commit. */
const CHUNK_BYTES = 64_000;
const MOST_COMMIT_BYTES = 700_000;
const MOST_COMMIT_WRITES = 500;
const KEYS_PER_READ = 10;
/** A link without a scheme, up to its fragment. */
const RELATIVE_LINK = /<a [^>]*?href="([^"#:]+)["#]/g;

const kv = await Deno.openKv("floor.db");
const rows = await Deno.open("out.jsonl", { write: true, create: true, truncate: true });
const utf8 = new TextDecoder();
let nextId = Date.now() * 1000;

// ── Reads and writes, in groups ─────────────────────────────────────────────────────────────────────

const reads: { key: Deno.KvKey; resolve(value: Uint8Array | null): void }[] = [];
const writes: { key: Deno.KvKey; bytes?: Uint8Array; resolve?(): void }[] = [];
let unwrittenRows = "";
let isCommitting = false;

async function sendReads(): Promise<void> {
  const group = reads.splice(0, KEYS_PER_READ);
  if (reads.length > 0) sendReads();
  const entries = await kv.getMany<Uint8Array[]>(group.map(({ key }) => key));
  group.forEach(({ resolve }, i) => resolve(entries[i].value));
}

function read(key: Deno.KvKey): Promise<Uint8Array | null> {
  if (reads.length === 0) setImmediate(sendReads);
  return new Promise((resolve) => reads.push({ key, resolve }));
}

async function commitAll(): Promise<void> {
  while (writes.length > 0) {
    const atomic = kv.atomic();
    const group: typeof writes = [];
    let size = 0;
    while (writes.length > 0 && group.length < MOST_COMMIT_WRITES && size < MOST_COMMIT_BYTES) {
      const { key, bytes } = writes[0];
      group.push(writes.shift()!);
      size += bytes?.length ?? 0;
      if (bytes) atomic.set(key, bytes);
      else atomic.delete(key);
    }
    if (unwrittenRows !== "") {
      rows.writeSync(Buffer.from(unwrittenRows));
      unwrittenRows = "";
      await rows.syncData();
    }
    await atomic.commit();
    for (const { resolve } of group) resolve?.();
  }
  isCommitting = false;
}

/** Without bytes, it deletes. Writes are committed in order. */
function write(key: Deno.KvKey, bytes?: Uint8Array, resolve?: () => void): void {
  writes.push({ key, bytes: bytes && new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.length), resolve });
  if (!isCommitting) setImmediate(commitAll);
  isCommitting = true;
}

function json(value: unknown): Uint8Array {
  return Buffer.from(JSON.stringify(value));
}

/** The requests that are about to be sent share one record. */
let intent: { urls: string[]; stored: Promise<void> } | undefined;

function noteIntent(url: string): Promise<void> {
  if (!intent) {
    const urls: string[] = [];
    const { promise, resolve } = Promise.withResolvers<void>();
    intent = { urls, stored: promise };
    setImmediate(() => {
      intent = undefined;
      write(["log", nextId++], json(urls), resolve);
    });
  }
  intent.urls.push(url);
  return intent.stored;
}

// ── The cache ───────────────────────────────────────────────────────────────────────────────────────

function linksIn(body: Uint8Array): string[] {
  return [...new Set(utf8.decode(body).matchAll(RELATIVE_LINK).map(([_link, href]) => href))];
}

function storeBody(body: Uint8Array, links: string[]): Pick<CacheEntry, "hash" | "bodyId" | "chunks"> {
  const options = { params: { [zlib.constants.ZSTD_c_compressionLevel]: 1 }, pledgedSrcSize: body.length };
  const bytes = Buffer.concat([Buffer.from(`${JSON.stringify(links)}\n`), zlib.zstdCompressSync(body, options)]);
  const bodyId = nextId++;
  const chunks = Math.ceil(bytes.length / CHUNK_BYTES);
  for (let i = 0; i < chunks; i++) write(["body", bodyId, i], bytes.subarray(i * CHUNK_BYTES, (i + 1) * CHUNK_BYTES));
  return { hash: hash("sha256", body), bodyId, chunks };
}

async function storedLinks({ bodyId, chunks }: CacheEntry): Promise<string[]> {
  const parts = await Promise.all(Array.from({ length: chunks }, (_, i) => read(["body", bodyId, i])));
  const bytes = Buffer.concat(parts as Uint8Array[]);
  return JSON.parse(utf8.decode(bytes.subarray(0, bytes.indexOf("\n".charCodeAt(0)))));
}

// ── The crawl ───────────────────────────────────────────────────────────────────────────────────────

const queue: { url: string; id: number }[] = [];
const seenUrls = new Set<string>();
/** By the folder that they stand in. */
const seenLinks = new Map<string, Set<string>>();
const waitingForConnection: (() => void)[] = [];
const finished = Promise.withResolvers<void>();
let connections = 0;
let underWay = 0;

function enqueue(url: string): void {
  if (seenUrls.has(url)) return;
  seenUrls.add(url);
  const entry = { url, id: nextId++ };
  queue.push(entry);
  write(["url", url], json({ state: "queued" }));
  write(["queue", entry.id], json(entry));
}

function follow(links: string[], pageUrl: string): void {
  const folder = pageUrl.slice(0, pageUrl.lastIndexOf("/"));
  const seen = seenLinks.get(folder) ?? new Set();
  seenLinks.set(folder, seen);
  for (const href of links) {
    if (seen.has(href)) continue;
    seen.add(href);
    enqueue(new URL(href, pageUrl).href);
  }
}

async function send(url: string, etag: string | undefined): Promise<{ response: Response; body: Uint8Array }> {
  await noteIntent(url);
  if (connections < MOST_CONNECTIONS) connections++;
  else await new Promise<void>((resolve) => waitingForConnection.push(resolve));
  const response = await fetch(url, { headers: etag ? { "if-none-match": etag } : {} });
  const body = await response.bytes();
  const next = waitingForConnection.shift();
  if (next) next();
  else connections--;
  return { response, body };
}

async function visit({ url, id }: typeof queue[number]): Promise<void> {
  const cacheKey = ["page", hash("sha256", url, "base64url")];
  const storedBytes = await read(cacheKey);
  const stored: CacheEntry | undefined = storedBytes ? JSON.parse(utf8.decode(storedBytes)) : undefined;
  const { response, body } = await send(url, stored?.headers.etag);
  const isUnchanged = response.status === 304;
  const links = isUnchanged ? await storedLinks(stored!) : linksIn(body);
  const content = isUnchanged ? stored! : storeBody(body, links);
  const entry: CacheEntry = { ...content, headers: Object.fromEntries(response.headers), at: Date.now() };
  write(cacheKey, json(entry));
  follow(links, url);
  const row = { url, status: response.status, hash: entry.hash, at: entry.at };
  unwrittenRows += `${JSON.stringify(row)}\n`;
  write(["url", url], json(row));
  await new Promise<void>((resolve) => write(["queue", id], undefined, resolve));
  underWay--;
  startVisits();
}

function startVisits(): void {
  while (underWay < MOST_UNDER_WAY && queue.length > 0) {
    underWay++;
    visit(queue.shift()!);
  }
  if (underWay === 0) finished.resolve();
}

for (const url of Deno.readTextFileSync(Deno.args[0]).trim().split("\n")) enqueue(url);
startVisits();
await finished.promise;
kv.close();
