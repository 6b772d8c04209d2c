/** Runs one crawler as a whole process, and measures it by the clock, GNU time and the server's log. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { type Hit, preciseNow, type Sites } from "./sites.ts";

/** One run's figures. */
export interface Run {
  seconds: number;
  /** User and system time, of all its threads. */
  cpuSeconds: number;
  /** The peak of its resident memory. */
  megabytes: number;
  /** The size of Doorstep's state afterwards. */
  stateMegabytes: number;
  hits: Hit[];
  startedAt: number;
}

const script = (name: string): string => join(import.meta.dirname!, name);
const deno = (path: string): string[] => [Deno.execPath(), "run", "-A", "--unstable-kv", path];
const words = (text: string): string[] => text.split(" ").filter(Boolean);

function scrapy(settings: string, spiderArguments: string = ""): string[] {
  const allSettings = words(`ROBOTSTXT_OBEY=1 TELNETCONSOLE_ENABLED=0 LOG_LEVEL=ERROR ${settings}`);
  const settingFlags = allSettings.flatMap((setting) => ["-s", setting]);
  const spiderFlags = words(`-a urls=urls -o out.jsonl ${spiderArguments}`);
  return ["scrapy", "runspider", script("scrapy_spider.py"), ...spiderFlags, ...settingFlags];
}

function doorstep(flags: string = "", checkout: string = script(".."), out: string = "out.jsonl"): string[] {
  return [...deno(join(checkout, "mod.ts")), ...words(`--urls urls --out ${out} ${flags}`)];
}

/** Each reads its start URLs from the file `urls` in the folder that it runs in. */
export const COMMANDS = {
  doorstep,
  spider: (flags: string) => [...doorstep(flags), "--spider", script("spider.js")],
  slowStore: () => [...deno(script("slow_store.ts")), ...words("--urls urls --out out.jsonl")],
  bare: () => [...deno(script("bare.ts")), "urls"],
  floor: () => [...deno(script("floor.ts")), "urls"],
  wget: () => words("wget -q -r -l inf --follow-tags=a -i urls"),
  wget2: (flags: string) => words(`wget2 -q -r -l inf --ignore-tags=img,link,script -i urls ${flags}`),
  scrapy,
};

export function installed(program: string): boolean {
  return new Deno.Command("sh", { args: ["-c", `command -v ${program}`] }).outputSync().success;
}

/** The first line that a command prints, if the program is there. */
export function firstLineOf(command: string): string | undefined {
  const { success, stdout, stderr } = new Deno.Command("sh", { args: ["-c", command] }).outputSync();
  return success ? new TextDecoder().decode(stdout.length > 0 ? stdout : stderr).split("\n")[0] : undefined;
}

/** A new folder with a list of start URLs. */
export function folder(root: string, urls: string[]): string {
  const dir = Deno.makeTempDirSync({ dir: root });
  Deno.writeTextFileSync(join(dir, "urls"), urls.join("\n") + "\n");
  return dir;
}

/** Starts a command with the usual limit of 1,024 open files. It leaves the files `pid`, `errors` and `usage`. */
function startTimed(command: string[], cwd: string): Deno.ChildProcess {
  const recordUsage = ["-f", "%M %U %S", "-o", "usage"];
  // With `exec`, the command keeps the process id that the shell has written down.
  const shell = ["sh", "-c", 'ulimit -n 1024; echo $$ > pid; exec "$@" 2> errors', "sh"];
  const args = [...recordUsage, ...shell, ...command];
  return new Deno.Command("/usr/bin/time", { args, cwd, stdout: "null" }).spawn();
}

function usageIn(cwd: string): Pick<Run, "megabytes" | "cpuSeconds"> {
  // After a failure or a kill, GNU time writes a line about that before the figures.
  const lines = Deno.readTextFileSync(join(cwd, "usage")).trim().split("\n");
  const [kibibytes, userSeconds, systemSeconds] = lines.at(-1)!.split(" ").map(Number);
  return { megabytes: kibibytes * 1024 / 1e6, cpuSeconds: userSeconds + systemSeconds };
}

function stateMegabytesIn(cwd: string): number {
  const path = join(cwd, ".doorstep", "state.db");
  return existsSync(path) ? Deno.statSync(path).size / 1e6 : 0;
}

/** With `killAfter`, the crawler is killed once the server has seen that many requests. */
export async function measure(sites: Sites, cwd: string, command: string[], killAfter?: number): Promise<Run> {
  // Drop what is left of the run before.
  sites.take();
  let hits: Hit[] = [];
  const startedAt = preciseNow();
  const child = startTimed(command, cwd);
  const killTimer = setInterval(() => {
    if (killAfter === undefined) return;
    hits = hits.concat(sites.take());
    if (hits.length < killAfter) return;
    clearInterval(killTimer);
    Deno.kill(Number(Deno.readTextFileSync(join(cwd, "pid"))), "SIGKILL");
  }, 100);
  const { success } = await child.status;
  const seconds = (preciseNow() - startedAt) / 1000;
  clearInterval(killTimer);

  // Only our own programs must exit with 0. wget, for one, fails on any broken link.
  const mustSucceed = command[0] === Deno.execPath() && killAfter === undefined;
  if (mustSucceed && !success) throw new Error(Deno.readTextFileSync(join(cwd, "errors")));
  return {
    seconds,
    ...usageIn(cwd),
    stateMegabytes: stateMegabytesIn(cwd),
    startedAt,
    hits: hits.concat(sites.take()),
  };
}

function middleOf(values: number[]): number {
  return values.toSorted((first, second) => first - second)[Math.floor(values.length / 2)];
}

/** The run with the median time, with the median of each other figure. */
export function median(runs: Run[]): Run {
  const seconds = middleOf(runs.map((run) => run.seconds));
  const cpuSeconds = middleOf(runs.map((run) => run.cpuSeconds));
  const megabytes = middleOf(runs.map((run) => run.megabytes));
  return { ...runs.find((run) => run.seconds === seconds)!, cpuSeconds, megabytes };
}
