/** Each version of a policy that was used stays in the state. */
import type { State } from "../mod.ts";
import type { Policy, PolicyDocument } from "./policy.ts";

/** A version that has been used. */
export interface PolicyVersion {
  /** As in rows and in the log. */
  version: string;
  /** When it was first used. */
  firstUsedAt: Date;
}

/** Three bytes at most to a character, so a part fits in a value. */
const PART_LENGTH = 10_000;

/** Stores the text in parts, and last the record that says that it is whole. */
export async function keepPolicy(state: State, { version, document }: Policy): Promise<void> {
  const head = await state.get(["policy", version]);
  if (head.version) return;
  const text = JSON.stringify(document);
  const parts = Array.from({ length: Math.ceil(text.length / PART_LENGTH) }, (_, i) => {
    return state.commit({ write: [[["policy-text", version, i], text.slice(i * PART_LENGTH, (i + 1) * PART_LENGTH)]] });
  });
  await Promise.all([...parts, state.commit({ check: [head], write: [[head.key, Date.now()]] })]);
}

/** The versions that a state has seen, oldest first. */
export async function listPolicies(state: State): Promise<PolicyVersion[]> {
  const entries = await Array.fromAsync(state.list<number>(["policy"]));
  return entries.sort((a, b) => a.value - b.value)
    .map(({ key, value }) => ({ version: key[1] as string, firstUsedAt: new Date(value) }));
}

/** The content of a version, if the state has it. */
export async function storedPolicy(state: State, version: string): Promise<PolicyDocument | undefined> {
  if (!(await state.get(["policy", version])).version) return undefined;
  return JSON.parse(
    (await Array.fromAsync(state.list<string>(["policy-text", version]), ({ value }) => value)).join(""),
  );
}
