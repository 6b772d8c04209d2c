/** `deno run -A bench/html.ts`: the scores of the HTML parser and the selectors, and their CPU time beside parsel's. */
import { existsSync, readdirSync } from "node:fs";
import process from "node:process";
import { parseHtml } from "../html/mod.ts";
import { HAS_DATA, type Score, scoreSelectors, scoreTrees } from "../tests/html_data.ts";
import { firstLineOf } from "./runs.ts";

const MANUAL = "/usr/share/doc/python3.11/html";
/** The first on the PATH, which must have parsel. */
const PYTHON = "python3";
const SELECTORS = ["a[href]", "div.body section > p", "dl.py.function > dt[id] span.sig-name"];
const ROUNDS = 5;

/** The same work as {@linkcode timeDoorstep}. */
const PARSEL_PROGRAM = `
import json, sys, time
from parsel import Selector
job = json.loads(sys.argv[1])
pages = [open(path, encoding="utf-8").read() for path in job["paths"]]
matches = [0] * len(job["selectors"])
start = time.process_time()
for page in pages:
    document = Selector(text=page)
    for i, selector in enumerate(job["selectors"]):
        matches[i] += len(document.css(selector))
print(json.dumps({"seconds": time.process_time() - start, "matches": matches}))
`;

const VERSION_PROGRAM = 'import lxml, parsel; print("parsel", parsel.__version__, "with lxml", lxml.__version__)';

interface Timing {
  /** Of CPU, in all threads. Reading the files is not counted. */
  seconds: number;
  /** For each selector. */
  matches: number[];
}

function manualPaths(): string[] {
  const names = readdirSync(MANUAL, { recursive: true, encoding: "utf8" });
  return names.filter((name) => name.endsWith(".html")).map((name) => `${MANUAL}/${name}`);
}

function timeDoorstep(): Timing {
  const pages = manualPaths().map((path) => Deno.readTextFileSync(path));
  const matches = SELECTORS.map(() => 0);
  const start = process.cpuUsage();
  for (const page of pages) {
    const document = parseHtml(page);
    for (const [i, selector] of SELECTORS.entries()) matches[i] += document.querySelectorAll(selector).length;
  }
  const { user, system } = process.cpuUsage(start);
  return { seconds: (user + system) / 1e6, matches };
}

/** Each round is a new process, so that ours pays for compiling its code every time. */
function runRound(command: string, args: string[]): Timing {
  const { success, stdout } = new Deno.Command(command, { args, stderr: "inherit" }).outputSync();
  if (!success) throw new Error(`${command} failed`);
  return JSON.parse(new TextDecoder().decode(stdout));
}

function showScore(name: string, { total, failures }: Score): void {
  console.log(`${name}: ${total - failures.length} of ${total}`);
  for (const failure of failures) console.log(`  fails ${failure}`);
}

function showTimings(name: string, timings: Timing[]): void {
  const seconds = timings.map((timing) => timing.seconds).sort((first, second) => first - second);
  const median = seconds[Math.floor(seconds.length / 2)];
  const range = `${seconds[0].toFixed(2)} to ${seconds.at(-1)!.toFixed(2)}`;
  console.log(`  ${name.padEnd(10)}${median.toFixed(2)} s (${range}), matches: ${timings[0].matches.join(", ")}`);
}

function showScores(): void {
  if (!HAS_DATA) return console.log("No scores: ../shared/data is missing.");
  showScore("html-trees.json", scoreTrees());
  const { valid, invalid } = scoreSelectors();
  showScore("selectors.json, matched", valid);
  showScore("selectors.json, refused", invalid);
}

function compareWithParsel(): void {
  if (!existsSync(MANUAL)) return console.log("No timing: it needs Debian's python3.11-doc.");
  const peer = firstLineOf(`${PYTHON} -c '${VERSION_PROGRAM}'`);
  if (!peer) return console.log(`No timing: the ${PYTHON} on the PATH has no parsel.`);
  const paths = manualPaths();
  const ours: Timing[] = [];
  const parsel: Timing[] = [];
  for (let i = 0; i < ROUNDS; i++) {
    ours.push(runRound(Deno.execPath(), ["run", "-A", import.meta.filename!, "--one-round"]));
    parsel.push(runRound(PYTHON, ["-c", PARSEL_PROGRAM, JSON.stringify({ paths, selectors: SELECTORS })]));
  }
  console.log(`CPU to parse ${paths.length} pages and run ${SELECTORS.length} selectors, median of ${ROUNDS}:`);
  showTimings("Doorstep", ours);
  showTimings("parsel", parsel);
  console.log(`  That is ${peer}.`);
}

if (Deno.args.includes("--one-round")) {
  console.log(JSON.stringify(timeDoorstep()));
} else {
  showScores();
  compareWithParsel();
}
