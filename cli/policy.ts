/** The `policy` command, with one function for each of its actions. */
import type { State } from "../mod.ts";
import { loadPolicy } from "../policy/policy.ts";
import { policySchema } from "../policy/schema.ts";
import { listPolicies, storedPolicy } from "../policy/versions.ts";
import { type Args, UsageError } from "./args.ts";
import { type Command, EXIT } from "./command.ts";
import { withFileErrors } from "./files.ts";
import { table } from "./layout.ts";
import { draftWithOptOuts } from "./policy_draft.ts";
import { openExistingState } from "./state.ts";
import { formatTime, print, say } from "./terminal.ts";
import { startUrls } from "./url_list.ts";

/** The policy versions that a state has seen, oldest first. */
async function storedVersions(state: State): Promise<string[]> {
  const policies = await listPolicies(state);
  return policies.map(({ version }) => version);
}

/** A user may name a version, which is `FILE@HASH`, in full or by the beginning of its hash. */
function isNamedBy(version: string, name: string): boolean {
  const hash = version.slice(version.lastIndexOf("@") + 1);
  return version === name || hash.startsWith(name);
}

/** The stored versions that the names stand for. A name that stands for none is an error. */
export async function findVersions(state: State, names: string[]): Promise<string[]> {
  const stored = await storedVersions(state);
  return names.flatMap((name) => {
    const found = stored.filter((version) => isNamedBy(version, name));
    if (found.length > 0) return found;
    throw new Error(`No policy version ${name} was used in this state. It has: ${stored.join(", ") || "none"}`);
  });
}

function printIndented(document: unknown): void {
  for (const line of JSON.stringify(document, null, 2).split("\n")) print(line);
}

async function draft(args: Args, signal: AbortSignal): Promise<void> {
  const starts = await startUrls(args, args.words.slice(1));
  if (!starts) throw new UsageError("Give the URLs to draft a policy for, or --urls FILE");
  const urls = Iterator.from(starts).map((start) => typeof start === "string" ? start : String(start.url));
  printIndented(await draftWithOptOuts(args, urls, signal));
  const contactAdvice = args.has("user-agent") ? "" : ", and put your contact in user_agent";
  say(`Read each site's terms before you use this${contactAdvice}.`);
}

async function check(args: Args): Promise<void> {
  const [_action, path] = args.exactly(2, "the policy file");
  const { version, document } = await withFileErrors(path, loadPolicy(path));
  const domainCount = Object.keys(document.domains ?? {}).length;
  print(`${version} is valid. Domains: ${domainCount || "none, so it refuses everything"}`);
}

function schema(): void {
  printIndented(policySchema());
}

async function versions(args: Args): Promise<void> {
  await using state = await openExistingState(args);
  const policies = await listPolicies(state);
  const rows = policies.map(({ version, firstUsedAt }) => [version, formatTime(firstUsedAt)]);
  print(...table([["Version", "First used"], ...rows]));
}

async function show(args: Args): Promise<void> {
  const [_action, name] = args.exactly(2, "a version, as `policy versions` lists them");
  await using state = await openExistingState(args);
  const found = await findVersions(state, [name]);
  if (found.length > 1) throw new UsageError(`${name} could be any of ${found.join(", ")}`);
  printIndented(await storedPolicy(state, found[0]));
}

const ACTIONS: Record<string, (args: Args, signal: AbortSignal) => Promise<void> | void> = {
  draft,
  check,
  schema,
  versions,
  show,
};

async function run(args: Args, signal: AbortSignal): Promise<number> {
  const [action] = args.words;
  if (!Object.hasOwn(ACTIONS, action)) throw new UsageError(`Give one of: ${Object.keys(ACTIONS).join(", ")}`);
  await ACTIONS[action](args, signal);
  return EXIT.ok;
}

export const command: Command = {
  usage: "policy draft URL... | check FILE | schema | versions | show VERSION",
  about: "Draft or check a policy, print its JSON Schema, or print the versions that were used",
  flags: ["urls", "column", "user-agent", "purpose", "state"],
  run,
};
