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

/** Changes only these fields, so that a time that another job has given meanwhile stays. */
export async function updateLastPrune(state: State, fields: Partial<LastPrune>, ifAbsent: LastPrune): Promise<void> {
  while (true) {
    const stored = await state.get<LastPrune>(KEY);
    const record = { ...(stored.value ?? ifAbsent), ...fields };
    const version = await state.commit({ check: [stored], write: [[KEY, record]] });
    if (version !== null) return;
  }
}
