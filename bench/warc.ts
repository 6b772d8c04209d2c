/**
 * `deno run -A bench/warc.ts` archives two real manuals, kills the crawl three times on the way, and has npm's `warcio`
 * read the archive back. It exits 1 unless each page is there once, byte for byte. It needs nginx and npm.
 */
import { Buffer } from "node:buffer";
import { createReadStream, existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { hasManuals, MANUALS, manuals } from "./sites.ts";

const WARCIO = "warcio@2.4.7";
const DOORSTEP = join(import.meta.dirname!, "../mod.ts");
/** The archive's sizes at which the crawl is killed. */
const KILL_AT_BYTES = [1e6, 4e6, 8e6];
const LONGEST_RUN_MS = 300_000;

/** The part of warcio's record that is used here. */
interface WarcRecord {
  warcType: string;
  warcTargetURI: string;
  httpHeaders: { statusCode: number };
  readFully(isContent: boolean): Promise<Uint8Array>;
}

async function openWithWarcio(dir: string, archive: string): Promise<AsyncIterable<WarcRecord>> {
  const args = ["install", "--silent", "--ignore-scripts", "--prefix", dir, WARCIO];
  const { success } = await new Deno.Command("npm", { args }).spawn().status;
  if (!success) throw new Error(`npm could not install ${WARCIO}`);
  const { WARCParser } = createRequire(join(dir, "main.js"))("warcio");
  return new WARCParser(createReadStream(archive));
}

function startCrawl(dir: string, urls: string[], archive: string): Deno.ChildProcess {
  const flags = ["--interval", "0", "--per-host", "8", "--lease", "1", "--quiet", "--out", archive];
  const args = ["run", "-A", "--unstable-kv", DOORSTEP, ...urls, ...flags];
  return new Deno.Command(Deno.execPath(), { args, cwd: dir, signal: AbortSignal.timeout(LONGEST_RUN_MS) }).spawn();
}

async function killAt(crawl: Deno.ChildProcess, archive: string, bytes: number): Promise<void> {
  const ended = crawl.status.then(() => true);
  while (!existsSync(archive) || Deno.statSync(archive).size < bytes) {
    if (await Promise.race([ended, sleep(5, false)])) throw new Error("The crawl ended before it could be killed");
  }
  crawl.kill("SIGKILL");
  await ended;
}

/** The file that nginx serves at a URL. The manuals are on 127.0.0.1, 127.0.0.2 and so on. */
function fileAt({ hostname, pathname }: URL): Uint8Array {
  const root = MANUALS[Number(hostname.split(".").at(-1)) - 1];
  return Deno.readFileSync(join(root, decodeURIComponent(pathname).replace(/\/$/, "/index.html")));
}

async function check(dir: string): Promise<string[]> {
  await using sites = await manuals(dir);
  const archive = join(dir, "manuals.warc.gz");
  for (const bytes of KILL_AT_BYTES) await killAt(startCrawl(dir, sites.urls, archive), archive, bytes);
  const { code } = await startCrawl(dir, sites.urls, archive).status;
  const faults = code === 0 ? [] : [`The last run exited ${code}`];

  const unread = new Set(sites.take().filter(({ status }) => status === 200).map(({ host, path }) => host + path));
  const served = unread.size;
  let bodyBytes = 0;
  for await (const record of await openWithWarcio(dir, archive)) {
    if (record.warcType !== "response" || record.httpHeaders.statusCode !== 200) continue;
    const url = new URL(record.warcTargetURI);
    const body = await record.readFully(true);
    bodyBytes += body.length;
    const wasUnread = unread.delete(url.hostname + url.pathname + url.search);
    if (!wasUnread) faults.push(`${url} is there twice`);
    if (Buffer.compare(body, fileAt(url)) !== 0) faults.push(`${url} differs from its file`);
  }
  const megabytes = (bytes: number) => `${(bytes / 1e6).toFixed(1)} MB`;
  const sizes = `${megabytes(bodyBytes)} in an archive of ${megabytes(Deno.statSync(archive).size)}`;
  console.log(
    `${WARCIO} read ${served - unread.size} of ${served} pages, ${sizes}, after ${KILL_AT_BYTES.length} kills`,
  );
  return [...faults, ...unread.values().map((page) => `${page} is missing`)];
}

if (!hasManuals()) throw new Error("This needs Debian's python3.11-doc and postgresql-doc-15");
const dir = Deno.makeTempDirSync({ prefix: "doorstep-warc-" });
try {
  const faults = await check(dir);
  console.log(faults.join("\n") || "Each page is there once, byte for byte");
  Deno.exitCode = faults.length > 0 ? 1 : 0;
} finally {
  Deno.removeSync(dir, { recursive: true });
}
