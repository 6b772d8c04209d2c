/** `policy` */
import type { State } from "../mod.ts";
import { policySchema } from "../policy/schema.ts";
import { draftPolicy, loadPolicy } from "../policy/policy.ts";
import { listPolicies, storedPolicy } from "../policy/versions.ts";
import { type Args, type Command, UsageError } from "./flags.ts";
import { openExisting, reading, userAgentOf } from "./setup.ts";
import { print, say, table, when } from "./terminal.ts";
import { startUrls } from "./url_list.ts";

const printDocument = (value: unknown): void =>
  JSON.stringify(value, null, 2).split("\n").forEach((line) => print(line));

/** The stored versions that each name stands for: itself, or the beginning of a hash. */
export async function findVersions(state: State, names: string[]): Promise<string[]> {
  const stored = (await listPolicies(state)).map(({ version }) => version);
  return names.flatMap((name) => {
    const found = stored.filter((version) => version === name || version.split("@").at(-1)!.startsWith(name));
    if (found.length) return found;
    throw new Error(`No policy version ${name} was used in this state. It has: ${stored.join(", ") || "none"}`);
  });
}

const ACTIONS: Record<string, (args: Args) => Promise<void> | void> = {
  async draft(args): Promise<void> {
    const urls = await startUrls(args, args.words.slice(1));
    if (!urls) throw new UsageError("Give the URLs to draft a policy for, or --urls FILE");
    printDocument(draftPolicy(urls, userAgentOf(args)));
    say(
      `Read each site's terms before you use this${
        args.has("user-agent") ? "" : ", and put your contact in user_agent"
      }.`,
    );
  },
  async check(args): Promise<void> {
    const path = args.exactly(2, "the policy file")[1];
    const { version, document } = await reading(path, loadPolicy(path));
    print(
      `${version} is valid. Domains: ${Object.keys(document.domains ?? {}).length || "none, so it refuses everything"}`,
    );
  },
  schema: () => printDocument(policySchema()),
  async versions(args): Promise<void> {
    await using state = await openExisting(args);
    const rows = (await listPolicies(state)).map(({ version, firstUsedAt }) => [version, when(firstUsedAt)]);
    print(...table([["Version", "First used"], ...rows]));
  },
  async show(args): Promise<void> {
    const name = args.exactly(2, "a version, as `policy versions` lists them")[1];
    await using state = await openExisting(args);
    const versions = await findVersions(state, [name]);
    if (versions.length > 1) throw new UsageError(`${name} could be any of ${versions.join(", ")}`);
    printDocument(await storedPolicy(state, versions[0]));
  },
};

export const command: Command = {
  usage: "policy draft URL... | check FILE | schema | versions | show VERSION",
  about: "Draft or check a policy, print its JSON Schema, or print the versions that were used",
  flags: ["urls", "user-agent", "state"],
  async run(args): Promise<number> {
    if (!Object.hasOwn(ACTIONS, args.words[0])) throw new UsageError(`Give one of: ${Object.keys(ACTIONS).join(", ")}`);
    await ACTIONS[args.words[0]](args);
    return 0;
  },
};
