/** Runs one crawler as a whole process, and measures it by the clock, GNU time and the server's log. */
import { join } from "node:path";
import type { Hit, Sites } from "./sites.ts";

/** One run's figures. */
export interface Run {
  seconds: number;
  megabytes: number;
  hits: Hit[];
  startedAt: number;
}

const script = (name: string): string => join(import.meta.dirname!, name);
const deno = (name: string): string[] => [Deno.execPath(), "run", "-A", "--unstable-kv", script(name)];
const words = (text: string): string[] => text.split(" ").filter(Boolean);

/** Each reads its start URLs from the file `urls` in the folder that it runs in. */
export const COMMANDS = {
  doorstep: (flags = "") => [...deno("../mod.ts"), ...words(`--urls urls --out out.jsonl ${flags}`)],
  slowStore: () => [...deno("slow_store.ts"), ...words("--urls urls --out out.jsonl")],
  bare: () => [...deno("bare.ts"), "urls"],
  floor: () => [...deno("floor.ts"), "urls"],
  wget: () => words("wget -q -r -l inf --follow-tags=a -i urls"),
  wget2: (flags: string) => words(`wget2 -q -r -l inf --ignore-tags=img,link,script -i urls ${flags}`),
  scrapy: (settings: string) => [
    ...["scrapy", "runspider", script("scrapy_spider.py"), ...words("-a urls=urls -o out.jsonl")],
    ...words(`ROBOTSTXT_OBEY=1 TELNETCONSOLE_ENABLED=0 LOG_LEVEL=ERROR ${settings}`).flatMap((pair) => ["-s", pair]),
  ],
};

export function installed(program: string): boolean {
  return new Deno.Command("sh", { args: ["-c", `command -v ${program}`] }).outputSync().success;
}

/** A new folder with a list of start URLs. */
export function folder(root: string, urls: string[]): string {
  const dir = Deno.makeTempDirSync({ dir: root });
  Deno.writeTextFileSync(join(dir, "urls"), urls.join("\n") + "\n");
  return dir;
}

/** Every run has 1,024 descriptors. With `killAfter`, it is killed once the server has seen so many requests. */
export async function measure(sites: Sites, cwd: string, command: string[], killAfter = Infinity): Promise<Run> {
  sites.take();
  const startedAt = performance.timeOrigin + performance.now();
  const args = [
    "-f",
    "%M",
    "-o",
    "memory",
    "sh",
    "-c",
    'ulimit -n 1024; echo $$ > pid; exec "$@" 2> errors',
    "sh",
    ...command,
  ];
  const child = new Deno.Command("/usr/bin/time", { args, cwd, stdout: "null" }).spawn();
  let hits: Hit[] = [];
  const watch = setInterval(() => {
    if (killAfter === Infinity || (hits = hits.concat(sites.take())).length < killAfter) return;
    clearInterval(watch);
    Deno.kill(+Deno.readTextFileSync(join(cwd, "pid")), "SIGKILL");
  }, 100);
  const { success } = await child.status;
  const seconds = (performance.timeOrigin + performance.now() - startedAt) / 1000;
  clearInterval(watch);
  if (!success && killAfter === Infinity && command[0] === Deno.execPath()) {
    throw new Error(Deno.readTextFileSync(join(cwd, "errors")));
  }
  const megabytes = +Deno.readTextFileSync(join(cwd, "memory")).trim().split("\n").at(-1)! * 1024 / 1e6;
  return { seconds, megabytes, startedAt, hits: hits.concat(sites.take()) };
}

export const median = (runs: Run[]): Run => runs.toSorted((a, b) => a.seconds - b.seconds)[runs.length >> 1];
