/** The state that `--state` names. */
import { existsSync } from "node:fs";
import { State } from "../mod.ts";
import type { Args } from "./args.ts";

export const DEFAULT_STATE = ".doorstep/state.db";

export function statePath(args: Args): string {
  return args.text("state") ?? DEFAULT_STATE;
}

/** Only a file can be found missing without opening it. */
export function isMissingFile(path: string): boolean {
  const isFile = path !== ":memory:" && !/^https?:/.test(path);
  return isFile && !existsSync(path);
}

export function hasState(args: Args): boolean {
  return !isMissingFile(statePath(args));
}

/** For the commands that only read a state, and must not make a new one where a path is mistyped. */
export function openExistingState(args: Args, path: string = statePath(args)): Promise<State> {
  if (isMissingFile(path)) {
    throw new Error(`There is no state at ${path}. Run a crawl first, or name its state with --state`);
  }
  return State.open(path);
}
