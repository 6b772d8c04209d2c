/** What all the works of one benchmark share: a folder, the versions of Doorstep to compare, and the printing. */
import { join } from "node:path";
import { firstLineOf, folder, installed, measure, type Run } from "./runs.ts";
import type { Hit, Sites } from "./sites.ts";

/** A version of Doorstep. */
export interface Version {
  name: string;
  /** The folder that has its mod.ts. */
  checkout: string;
}

export const FULL_SPEED = "--interval 0 --per-host 8";
export const SCRAPY_FULL_SPEED = "CONCURRENT_REQUESTS=16 CONCURRENT_REQUESTS_PER_DOMAIN=8 DOWNLOAD_DELAY=0";
/** The names of this checkout and of the one that it is compared with. A run's name begins with one of them. */
export const THIS_VERSION = "Doorstep";
export const OTHER_VERSION = "The other version";
const PEER_VERSION_COMMANDS = {
  wget: "wget --version",
  wget2: "wget2 --version",
  Scrapy: "scrapy version -v | grep -E '^(Scrapy|parsel|lxml) ' | tr -d : | xargs | grep .",
  nginx: "nginx -v",
};
const DEFAULT_GAP_MS = 1000;

/** Pages are what is compared. The crawlers differ in which other files they fetch. */
export function isPage({ path, status }: Hit): boolean {
  if (status !== 200 && status !== 304) return false;
  return path.startsWith("/p/") || path.endsWith(".html") || path.endsWith("/");
}

/** Each page that a run got, as its host and path. */
export function pagesOf({ hits }: Run): Set<string> {
  return new Set(hits.filter(isPage).map(({ host, path }) => host + path));
}

/** How many requests came sooner than the default gap after the one before to the same host. */
export function shortGaps({ hits }: Run): number {
  const lastTimes = new Map<string, number>();
  let count = 0;
  for (const { host, time } of hits) {
    const lastTime = lastTimes.get(host);
    if (lastTime !== undefined && time - lastTime < DEFAULT_GAP_MS) count++;
    lastTimes.set(host, time);
  }
  return count;
}

export function show(name: string, run: Run, note: string = ""): void {
  const figures = [
    `${run.seconds.toFixed(2)} s`,
    `${run.cpuSeconds.toFixed(2)} CPU s`,
    `${Math.round(run.megabytes)} MB`,
    `${pagesOf(run).size} pages`,
  ];
  console.log(`  ${name.padEnd(32)}${figures.map((figure) => figure.padStart(13)).join("")}  ${note}`);
}

export class Bench implements Disposable {
  readonly root = Deno.makeTempDirSync({ prefix: "doorstep-bench-" });
  /** This checkout comes first. */
  readonly versions: Version[] = [{ name: THIS_VERSION, checkout: join(import.meta.dirname!, "..") }];

  /** `otherCheckout` has another version of Doorstep, to run side by side with this one. */
  constructor(otherCheckout: string | undefined, readonly options: { hasPeers: boolean; rounds: number }) {
    if (otherCheckout) this.versions.push({ name: OTHER_VERSION, checkout: Deno.realPathSync(otherCheckout) });
  }

  /** Whether another crawler is to be measured. They take most of a benchmark's time. */
  hasPeer(program: string): boolean {
    return this.options.hasPeers && installed(program);
  }

  /** A line for each program that the figures depend on. */
  describeVersions(): string {
    const checkouts = this.versions.map(({ name, checkout }) => {
      return `${name}: ${firstLineOf(`git -C '${checkout}' describe --always --dirty`) ?? checkout}`;
    });
    const peers = Object.entries(PEER_VERSION_COMMANDS).map(([name, command]) => {
      return `${name}: ${firstLineOf(command) ?? "not on the PATH"}`;
    });
    return [`Deno: ${Deno.version.deno}`, ...checkouts, ...peers].join("\n");
  }

  /** Runs a crawler in a new folder, so that it has no cache. */
  measureFresh(sites: Sites, command: string[], urls: string[] = sites.urls): Promise<Run> {
    return measure(sites, folder(this.root, urls), command);
  }

  [Symbol.dispose](): void {
    Deno.removeSync(this.root, { recursive: true });
  }
}
