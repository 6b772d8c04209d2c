/** The stored checkpoint of a text output, at `["output", name, path]`. */
import type { State, StateKey } from "../../../mod.ts";

/** How much of an output file belongs to pages that are done. What lies beyond it is cut off after a crash. */
export interface OutputCheckpoint {
  /** The output's absolute path. */
  path: string;
  /** The pass that wrote the file. */
  pass: number;
  /** The file's length in bytes after the last page that is done. */
  size: number;
  /** The hash of the last bytes before `size`. It shows whether the file has been replaced or edited since. */
  tail: string;
}

/** A place in an output that is to become its checkpoint. Of those in one commit, only the last is stored. */
export interface PendingCheckpoint {
  path: string;
  /** Puts the file's bytes on the disk. That must come before the commit, or a power cut could lose rows that count. */
  sync(): Promise<OutputCheckpoint>;
}

export function checkpointPrefix(name: string): StateKey {
  return ["output", name];
}

export function checkpointKey(name: string, path: string): StateKey {
  return ["output", name, path];
}

export async function readCheckpoint(state: State, name: string, path: string): Promise<OutputCheckpoint | undefined> {
  const { value } = await state.get<OutputCheckpoint>(checkpointKey(name, path));
  return value;
}

export async function* listCheckpoints(state: State, name: string): AsyncGenerator<OutputCheckpoint> {
  for await (const { value } of state.list<OutputCheckpoint>(checkpointPrefix(name))) yield value;
}

/** Stores a file's first checkpoint. Later ones are committed with the page that they follow, by `finishEntry`. */
export async function writeCheckpoint(state: State, name: string, pending: PendingCheckpoint): Promise<void> {
  const checkpoint = await pending.sync();
  await state.commit({ write: [[checkpointKey(name, checkpoint.path), checkpoint]] });
}
