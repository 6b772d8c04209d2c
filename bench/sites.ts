/** The servers that the benchmark crawls. They listen on loopback only, and do the counting. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

/** A request as the server saw it. */
export interface Hit {
  host: string;
  path: string;
  status: number;
  time: number;
}

/** Running servers. */
export interface Sites extends AsyncDisposable {
  /** One start URL for each host. */
  urls: string[];
  /** Gives the requests since it was last called. */
  take(): Hit[];
}

/** Like `Date.now()`, but with fractions of a millisecond. */
export function preciseNow(): number {
  return performance.timeOrigin + performance.now();
}

// ── Real manuals ────────────────────────────────────────────────────────────────────────────────────

export const MANUALS = ["/usr/share/doc/python3.11/html", "/usr/share/doc/postgresql-doc-15/html"];
const NGINX_START_MS = 500;

export function hasManuals(): boolean {
  return MANUALS.every((path) => existsSync(path));
}

function freePort(): number {
  using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  return listener.addr.port;
}

/** Keeps all of nginx's files in `dir`, so that it runs without root. */
function nginxConfig(dir: string, logPath: string, servers: { address: string; root: string }[]): string {
  const tempPaths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((name) => `${name}_temp_path ${dir};`);
  const serverBlocks = servers.map(({ address, root }) => `server { listen ${address}; root ${root}; }`);
  return `daemon off; master_process off; pid ${dir}/nginx.pid; events {}
    http {
      include /etc/nginx/mime.types; sendfile on; ${tempPaths.join(" ")}
      log_format hits '$server_addr $request_uri $status $msec'; access_log ${logPath} hits;
      ${serverBlocks.join("\n")}
    }`;
}

/** Reads a line in the `log_format` above. */
function parseHit(line: string): Hit {
  const [host, path, status, seconds] = line.split(" ");
  return { host, path, status: Number(status), time: 1000 * Number(seconds) };
}

/** Debian's python3.11-doc and postgresql-doc-15, each a host of its own behind nginx. */
export async function manuals(dir: string): Promise<Sites> {
  const port = freePort();
  const servers = MANUALS.map((root, i) => ({ address: `127.0.0.${i + 1}:${port}`, root }));
  const logPath = join(dir, "access.log");
  const configPath = join(dir, "nginx.conf");
  Deno.writeTextFileSync(configPath, nginxConfig(dir, logPath, servers));
  const nginx = new Deno.Command("nginx", { args: ["-e", "/dev/null", "-c", configPath] }).spawn();
  await sleep(NGINX_START_MS);
  return {
    urls: servers.map(({ address }) => `http://${address}/index.html`),
    take(): Hit[] {
      const lines = Deno.readTextFileSync(logPath).split("\n").filter(Boolean);
      Deno.truncateSync(logPath);
      return lines.map(parseHit);
    },
    async [Symbol.asyncDispose](): Promise<void> {
      nginx.kill();
      await nginx.status;
    },
  };
}

// ── Generated sites ─────────────────────────────────────────────────────────────────────────────────

/** What {@linkcode generated} serves. */
export interface Shape {
  hosts: number;
  /** On each host. */
  pages: number;
  /** On each page. It must be even. */
  links: number;
  /** About the size of each page. */
  bytes: number;
  latencyMs: number;
  /** Whether its text is one sentence over and over. That takes no room in a cache, so the state shows its own overhead. */
  isRepetitive?: boolean;
  /** Whether /sitemap.xml is an index of sitemaps that list all the pages. */
  hasSitemaps?: boolean;
}

const PAGE_PREFIX = "/p/";
const SITEMAP_PREFIX = "/sitemap";
const URLS_PER_SITEMAP = 50_000;
const HOSTS_PER_SUBNET = 250;

/** Scrambled words, the same in every run. One word over and over would compress far better than real text. */
export function fillerText(): string {
  const words = Array.from({ length: 200_000 }, (_, i) => (Math.imul(i * i + 1, 0x9e3779b1) >>> 20).toString(36));
  return words.join(" ");
}

/** Every other link leads on, as in a tree, so that all pages are reached. The rest are scattered over the site. */
function linkTarget({ pages, links }: Shape, page: number, link: number): number {
  if (link % 2 === 1) return (Math.imul(page + 1, 7919 * link) >>> 0) % pages;
  const firstChild = page * (links / 2) + 1;
  return (firstChild + link / 2) % pages;
}

function generatedPage(shape: Shape, page: number, filler: string): string {
  const targets = Array.from({ length: shape.links }, (_, link) => linkTarget(shape, page, link));
  const anchors = targets.map((target) => `<li><a href="${PAGE_PREFIX}${target}">Page ${target}</a>`).join("\n");
  // Each page takes its text from another place in the filler.
  const textStart = (page * 997) % 700_000;
  const text = filler.slice(textStart, textStart + shape.bytes - anchors.length);
  return `<!doctype html><title>Page ${page}</title><ul>${anchors}</ul><p>${text}`;
}

function generatedSitemap({ pages }: Shape, { origin, searchParams }: URL): string {
  if (!searchParams.has("from")) {
    const length = Math.ceil(pages / URLS_PER_SITEMAP);
    const urls = Array.from({ length }, (_, i) => `${origin}${SITEMAP_PREFIX}.xml?from=${i * URLS_PER_SITEMAP}`);
    return `<sitemapindex>${urls.map((url) => `<sitemap><loc>${url}</loc></sitemap>`).join("\n")}</sitemapindex>`;
  }
  const first = Number(searchParams.get("from"));
  const length = Math.min(URLS_PER_SITEMAP, pages - first);
  const urls = Array.from({ length }, (_, i) => `${origin}${PAGE_PREFIX}${first + i}`);
  return `<urlset>${urls.map((url) => `<url><loc>${url}</loc></url>`).join("\n")}</urlset>`;
}

function loopbackAddress(index: number): string {
  return `127.1.${Math.floor(index / HOSTS_PER_SUBNET)}.${index % HOSTS_PER_SUBNET + 1}`;
}

/** Gives the answer to a request. `hostIndex` counts from 0. */
export type Answer = (path: string, request: Request, hostIndex: number) => Response | Promise<Response>;

/** Hosts at 127.1.x.y. Each one's start URL is /p/0. */
export function serve(hosts: number, answer: Answer): Sites {
  const hits: Hit[] = [];
  const servers = Array.from({ length: hosts }, (_, hostIndex) => {
    const hostname = loopbackAddress(hostIndex);
    return Deno.serve({ hostname, port: 0, onListen(): void {} }, async (request) => {
      // The server shares the machine with the crawler that is measured, so it spares itself a URL parser.
      const path = request.url.slice(request.url.indexOf("/", "https://".length));
      const hit = { host: hostname, path, status: 0, time: preciseNow() };
      hits.push(hit);
      const response = await answer(path, request, hostIndex);
      hit.status = response.status;
      return response;
    });
  });
  return {
    urls: servers.map(({ addr }) => `http://${addr.hostname}:${addr.port}${PAGE_PREFIX}0`),
    take: () => hits.splice(0),
    async [Symbol.asyncDispose](): Promise<void> {
      await Promise.all(servers.map((server) => server.shutdown()));
    },
  };
}

/** Hosts whose pages are /p/0 and up. */
export function generated(shape: Shape): Sites {
  const filler = shape.isRepetitive ? "The same sentence fills every page. ".repeat(25_000) : fillerText();
  return serve(shape.hosts, async (path, { url, headers: sent }) => {
    if (shape.latencyMs) await sleep(shape.latencyMs);
    if (shape.hasSitemaps && path.startsWith(SITEMAP_PREFIX)) {
      return new Response(generatedSitemap(shape, new URL(url)));
    }
    const isPage = path.startsWith(PAGE_PREFIX);
    const headers = { "content-type": "text/html", "etag": '"1"' };
    if (isPage && sent.get("if-none-match") === headers.etag) return new Response(null, { status: 304, headers });
    const body = isPage ? generatedPage(shape, Number(path.slice(PAGE_PREFIX.length)), filler) : "";
    return new Response(body, { status: isPage ? 200 : 404, headers });
  });
}
