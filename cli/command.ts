/** What every command provides, and the exit codes that commands share. */
import type { Problem } from "../mod.ts";
import type { Args } from "./args.ts";
import type { Flag } from "./flags.ts";

/** A command of the command line. Its file exports it as `command`, and `main.ts` lists that file. */
export interface Command {
  usage: string;
  about: string;
  /** The flags that it accepts. */
  flags: Flag[];
  /** Resolves to the exit code. The signal aborts on Ctrl-C. */
  run(args: Args, signal: AbortSignal): Promise<number>;
}

export const EXIT = {
  ok: 0,
  error: 1,
  usage: 2,
  /** Work is left, and the same command can do it later. */
  paused: 3,
  /** The pass has ended, but on some host it is not believed. */
  inDoubt: 4,
  interrupted: 130,
} as const;

/** The reasons that go away if one waits. */
const COME_BACK_LATER: Problem["reason"][] = ["held", "budget-spent", "breaker-open"];

/** The exit code for one URL that gave no page. */
export function exitCodeFor({ reason }: Partial<Problem>): number {
  return reason && COME_BACK_LATER.includes(reason) ? EXIT.paused : EXIT.error;
}
