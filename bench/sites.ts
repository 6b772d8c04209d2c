/** The servers that the benchmark crawls. They listen on loopback only, and do the counting. */
import { existsSync } from "node:fs";
import { join } from "node:path";

/** A request as the server saw it. */
export interface Hit {
  host: string;
  path: string;
  status: number;
  time: number;
}

/** Running servers. `take` gives the requests since it was last called. */
export interface Sites extends AsyncDisposable {
  urls: string[];
  take(): Hit[];
}

const MANUALS = ["/usr/share/doc/python3.11/html", "/usr/share/doc/postgresql-doc-15/html"];

export const hasManuals = (): boolean => MANUALS.every((path) => existsSync(path));

function freePort(): number {
  using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  return listener.addr.port;
}

/** Debian's python3.11-doc and postgresql-doc-15, each a host of its own behind nginx. */
export async function manuals(dir: string): Promise<Sites> {
  const port = freePort();
  const hosts = MANUALS.map((_, i) => `127.0.0.${i + 1}:${port}`);
  const log = join(dir, "access.log");
  const temps = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((name) => `${name}_temp_path ${dir};`);
  Deno.writeTextFileSync(
    join(dir, "nginx.conf"),
    `daemon off; master_process off; pid ${dir}/nginx.pid; events {}
    http {
      include /etc/nginx/mime.types; sendfile on; ${temps.join(" ")}
      log_format hits '$server_addr $request_uri $status $msec'; access_log ${log} hits;
      ${MANUALS.map((root, i) => `server { listen ${hosts[i]}; root ${root}; }`).join("\n")}
    }`,
  );
  const nginx = new Deno.Command("nginx", { args: ["-e", "/dev/null", "-c", join(dir, "nginx.conf")] }).spawn();
  await new Promise((resolve) => setTimeout(resolve, 500));
  return {
    urls: hosts.map((host) => `http://${host}/index.html`),
    take(): Hit[] {
      const lines = Deno.readTextFileSync(log).split("\n").filter(Boolean).map((line) => line.split(" "));
      Deno.truncateSync(log);
      return lines.map(([host, path, status, time]) => ({ host, path, status: +status, time: 1000 * +time }));
    },
    [Symbol.asyncDispose]: async () => void (nginx.kill(), await nginx.status),
  };
}

/** What {@linkcode generated} serves. */
export interface Shape {
  hosts: number;
  pages: number;
  links: number;
  bytes: number;
  latencyMs: number;
}

/** Hosts at 127.1.x.y, whose pages are /p/0 and up. Half of a page's links lead on, and half are scattered. */
export function generated({ hosts, pages, links, bytes, latencyMs }: Shape): Sites {
  let hits: Hit[] = [];
  const words = Array.from({ length: 200_000 }, (_, i) => (Math.imul(i * i + 1, 0x9e3779b1) >>> 20).toString(36)).join(
    " ",
  );
  const page = (n: number) => {
    const target = (i: number) => (i % 2 ? Math.imul(n + 1, 7919 * i) >>> 0 : n * (links / 2) + i / 2 + 1) % pages;
    const anchors = Array.from({ length: links }, (_, i) => `<li><a href="/p/${target(i)}">Page ${target(i)}</a>`).join(
      "\n",
    );
    const from = n * 997 % 700_000;
    return `<!doctype html><title>Page ${n}</title><ul>${anchors}</ul><p>${
      words.slice(from, from + bytes - anchors.length)
    }`;
  };
  const servers = Array.from({ length: hosts }, (_, i) => {
    const host = `127.1.${Math.floor(i / 250)}.${i % 250 + 1}`;
    return Deno.serve({ hostname: host, port: 0, onListen(): void {} }, async ({ url }) => {
      const path = url.slice(url.indexOf("/", 8));
      const status = path.startsWith("/p/") ? 200 : 404;
      hits.push({ host, path, status, time: performance.timeOrigin + performance.now() });
      if (latencyMs) await new Promise((resolve) => setTimeout(resolve, latencyMs));
      return new Response(status === 200 ? page(+path.slice(3)) : "", {
        status,
        headers: { "content-type": "text/html" },
      });
    });
  });
  return {
    urls: servers.map(({ addr }) => `http://${addr.hostname}:${addr.port}/p/0`),
    take: () => ([hits, hits = []][0]),
    [Symbol.asyncDispose]: async () => void await Promise.all(servers.map((server) => server.shutdown())),
  };
}
