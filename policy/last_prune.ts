/** This file owns `["pruned"]`, the record of the last full prune. */
import type { State } from "../mod.ts";

const KEY = ["pruned"];

export interface LastPrune {
  /** When it began. */
  at: number;
  /** How long it kept the log. Later prunes use this unless they are given another value. */
  logMs: number;
  /** How long it kept unused records. Later prunes use this too. */
  unusedMs: number;
}

export async function readLastPrune(state: State): Promise<LastPrune | undefined> {
  const { value } = await state.get<LastPrune>(KEY);
  return value;
}

export async function storeLastPrune(state: State, record: LastPrune): Promise<void> {
  await state.commit({ write: [[KEY, record]] });
}
