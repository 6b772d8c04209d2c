/** Chooses the command, and turns however it ends into a message and an exit code. */
import { closest } from "../policy/policy.ts";
import { Args, type Command, flagHelp, UsageError } from "./flags.ts";
import { VERSION } from "./setup.ts";
import { print, say } from "./terminal.ts";

/** Each is loaded when it is needed, which keeps the start quick. */
const COMMANDS: Record<string, () => Promise<{ command: Command }>> = {
  crawl: () => import("./crawl.ts"),
  get: () => import("./get.ts"),
  explain: () => import("./explain.ts"),
  status: () => import("./status.ts"),
  log: () => import("./log.ts"),
  report: () => import("./report.ts"),
  prune: () => import("./prune.ts"),
  policy: () => import("./policy.ts"),
};

async function help(name: string | undefined): Promise<string[]> {
  const { command } = await COMMANDS[name ?? "crawl"]();
  const flags = [`Flags of ${name ?? "crawl"}:`, ...flagHelp(command.flags).split("\n")];
  if (name) return [`Usage: doorstep ${command.usage}`, "", `${command.about}.`, "", ...flags];
  const commands = await Promise.all(Object.values(COMMANDS).map((load) => load()));
  return [
    `Doorstep ${VERSION}, a polite crawler`,
    "",
    "Usage: doorstep COMMAND [FLAGS], where doorstep stands for: deno run -A --unstable-kv mod.ts",
    "",
    ...commands.flatMap(({ command }) => [`  ${command.usage}`, `      ${command.about}`]),
    "",
    ...flags,
    "",
    "COMMAND --help lists a command's flags.",
    "Exit codes: 0 finished, 1 error or no start URL fetched, 2 usage, 3 paused with work left, 130 interrupted.",
  ];
}

async function dispatch(argv: string[], signal: AbortSignal): Promise<number> {
  const wantsHelp = argv[0] === "help" || argv.includes("--help") || argv.includes("-h");
  const [first = "", ...rest] = argv[0] === "help" ? argv.slice(1) : argv;
  const name = Object.hasOwn(COMMANDS, first) ? first : undefined;
  if (wantsHelp) print(...await help(name));
  else if (argv.includes("--version") || first === "-V") print(`doorstep ${VERSION}`);
  else if (!argv.length) return (say(...await help(name)), 2);
  else if (!name && /^\w+$/.test(first)) {
    const likely = closest(first, Object.keys(COMMANDS));
    throw new UsageError(`"${first}" is not a command or a URL${likely ? `. Did you mean ${likely}?` : ""}`);
  } else {
    const { command } = await COMMANDS[name ?? "crawl"]();
    return await command.run(new Args(name ? rest : argv, command.flags), signal);
  }
  return 0;
}

/** Says what went wrong, without a stack trace, and gives the exit code. */
function explainError(thrown: unknown): number {
  let error = thrown;
  while (error instanceof SuppressedError) error = error.suppressed;
  // The reader has had enough, as with `| head`.
  if (error instanceof Deno.errors.BrokenPipe) return 0;
  const message = error instanceof Error ? error.message : String(error);
  say(...`Error: ${message}`.split("\n"));
  if (error instanceof UsageError) say("See --help.");
  return error instanceof UsageError ? 2 : 1;
}

/** Runs the command line, and ends the process. */
export async function main(argv: string[]): Promise<never> {
  const stop = new AbortController();
  // The first signal stops cleanly. A second, or a command that doesn't listen, ends it at once, which is safe too.
  const interrupt = () => {
    if (stop.signal.aborted) Deno.exit(130);
    stop.abort();
    setTimeout(() => Deno.exit(130), 5000);
  };
  Deno.addSignalListener("SIGINT", interrupt);
  if (Deno.build.os !== "windows") Deno.addSignalListener("SIGTERM", interrupt);
  globalThis.addEventListener("unhandledrejection", (event) => Deno.exit(explainError(event.reason)));
  Deno.exit(await dispatch(argv, stop.signal).catch((error) => stop.signal.aborted ? 130 : explainError(error)));
}
