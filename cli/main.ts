/** Chooses the command, and turns however it ends into a message and an exit code. */
import { closest } from "../policy/spelling.ts";
import { Args, UsageError } from "./args.ts";
import { type Command, EXIT } from "./command.ts";
import { commonFlagsHelp, flagsHelp } from "./flags.ts";
import { print, say, StdoutClosed } from "./terminal.ts";
import { VERSION } from "./version.ts";

/** Each command is loaded only when it is needed, which keeps the start quick. */
const COMMANDS: Record<string, () => Promise<{ command: Command }>> = {
  crawl: () => import("./crawl.ts"),
  get: () => import("./get.ts"),
  try: () => import("./try.ts"),
  changes: () => import("./changes.ts"),
  replay: () => import("./replay.ts"),
  explain: () => import("./explain.ts"),
  status: () => import("./status.ts"),
  log: () => import("./log.ts"),
  report: () => import("./report.ts"),
  prune: () => import("./prune.ts"),
  policy: () => import("./policy.ts"),
  keygen: () => import("./keygen.ts"),
};
const DEFAULT_COMMAND = "crawl";
const COMMANDS_BY_TASK = {
  "Commands that fetch": ["crawl", "get", "try"],
  "Commands for a recurring crawl": ["changes", "status", "replay", "prune"],
  "Commands for rules and proof": ["explain", "log", "report", "policy", "keygen"],
};

const EXAMPLES = `
Usage: doorstep [COMMAND] [FLAGS]    (or: deno run -A --unstable-kv mod.ts ...)

  A row for each page:
    doorstep https://example.com/ --max-pages 50 --out pages.csv
  Prices from a list of any shops' pages:
    doorstep --urls watch.csv --depth 0 --products --name prices --out prices.sqlite
  The main content of one folder's pages, as Markdown:
    doorstep https://example.com/docs/ --no-parent --markdown --out docs.jsonl`;

const NEXT_STEPS = `
Test a flag on one page with: doorstep try URL
Run a crawl again to resume it or to refresh it. Then see: doorstep changes
Exit codes: 0 finished, 1 error, 2 usage, 3 paused, 4 in doubt, 130 interrupted`;

/** How long a command has to stop cleanly after Ctrl-C. */
const STOP_WITHIN_MS = 5000;

const isCommand = (word: string): boolean => Object.hasOwn(COMMANDS, word);

async function loadCommand(name: string): Promise<Command> {
  const { command } = await COMMANDS[name]();
  return command;
}

async function commandHelp(name: string): Promise<string[]> {
  const { usage, about, flags } = await loadCommand(name);
  return [`Usage: doorstep ${usage}`, "", `${about}.`, ...flagsHelp(flags)];
}

async function commandLines([task, names]: [string, string[]]): Promise<string[]> {
  const commands = await Promise.all(names.map(loadCommand));
  return ["", `${task}:`, ...commands.flatMap(({ usage, about }) => [`  ${usage}`, `      ${about}`])];
}

async function generalHelp(): Promise<string[]> {
  const commands = await Promise.all(Object.entries(COMMANDS_BY_TASK).map(commandLines));
  const { flags } = await loadCommand(DEFAULT_COMMAND);
  return [
    `Doorstep ${VERSION}, a polite crawler`,
    ...EXAMPLES.split("\n"),
    ...commonFlagsHelp(),
    ...NEXT_STEPS.split("\n"),
    ...commands.flat(),
    "",
    "COMMAND --help lists a command's flags. All those of crawl follow.",
    ...flagsHelp(flags),
  ];
}

async function printHelp(topic: string = ""): Promise<number> {
  const lines = isCommand(topic) ? await commandHelp(topic) : await generalHelp();
  print(...lines);
  return EXIT.ok;
}

async function runCommand(name: string, argv: string[], signal: AbortSignal): Promise<number> {
  const command = await loadCommand(name);
  return await command.run(new Args(argv, command.flags), signal);
}

/** Does what the arguments ask for, and resolves to the exit code. */
async function dispatch(argv: string[], signal: AbortSignal): Promise<number> {
  if (argv.length === 0) {
    say(...await generalHelp());
    return EXIT.usage;
  }
  const [first, ...rest] = argv;
  if (first === "help") return await printHelp(rest.at(0));
  if (argv.includes("--help") || argv.includes("-h")) return await printHelp(first);
  if (argv.includes("--version") || first === "-V") {
    print(`doorstep ${VERSION}`);
    return EXIT.ok;
  }
  if (isCommand(first)) return await runCommand(first, rest, signal);
  // A bare word is neither a URL nor a flag, so it was meant as a command.
  if (/^\w+$/.test(first)) {
    const likely = closest(first, Object.keys(COMMANDS));
    const hint = likely ? `. Did you mean ${likely}?` : "";
    throw new UsageError(`"${first}" is not a command or a URL${hint}`);
  }
  return await runCommand(DEFAULT_COMMAND, argv, signal);
}

/** Says what went wrong, without a stack trace, and gives the exit code. */
function explainError(thrown: unknown): number {
  // When the clean-up after an error fails too, `using` wraps both. The earlier error is the cause.
  let error = thrown;
  while (error instanceof SuppressedError) error = error.suppressed;
  if (error instanceof StdoutClosed) return EXIT.ok;
  const message = error instanceof Error ? error.message : String(error);
  say(...`Error: ${message}`.split("\n"));
  if (error instanceof UsageError) {
    say("See --help.");
    return EXIT.usage;
  }
  return EXIT.error;
}

/**
 * Gives a signal that aborts on Ctrl-C or SIGTERM, so that the command can stop cleanly. A second Ctrl-C, or a command
 * that doesn't stop in time, ends the process at once. That is safe too, since the state survives a kill.
 */
function listenForInterrupt(): AbortSignal {
  const controller = new AbortController();
  function interrupt(): void {
    if (controller.signal.aborted) Deno.exit(EXIT.interrupted);
    controller.abort();
    setTimeout(() => Deno.exit(EXIT.interrupted), STOP_WITHIN_MS);
  }
  Deno.addSignalListener("SIGINT", interrupt);
  if (Deno.build.os !== "windows") Deno.addSignalListener("SIGTERM", interrupt);
  return controller.signal;
}

/** Runs the command line, and ends the process. */
export async function main(argv: string[]): Promise<never> {
  const signal = listenForInterrupt();
  globalThis.addEventListener("unhandledrejection", (event) => Deno.exit(explainError(event.reason)));
  let exitCode: number;
  try {
    exitCode = await dispatch(argv, signal);
  } catch (error) {
    exitCode = signal.aborted ? EXIT.interrupted : explainError(error);
  }
  Deno.exit(exitCode);
}
