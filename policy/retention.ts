/** Deleting what may no longer be kept, and what nobody needs. */
import type { State, StateChange, StateEntry } from "../mod.ts";
import { DAY_MS } from "./gate.ts";
import { HOUR_MS } from "./report/health.ts";
import { indexOf, type LogEntry, unpackBlock } from "./log/format.ts";
import type { Policy } from "./policy.ts";
import { listPolicies, storedPolicy } from "./versions.ts";

/** Options of {@linkcode prune}. */
export interface PruneOptions {
  /** Its days also apply to bodies that were stored before it. Each body has the days that it was stored with. */
  policy?: Policy;
  /** How long the log is kept, unless an entry's policy has `retain_log_days`. Default: the last value given, else 90 days. */
  logMs?: number;
  /** How long a page, a robots.txt or a host's pace is kept without use. Default: likewise. */
  unusedMs?: number;
  /** For the start of a crawl: all but the bodies' days are seen to once in 12 hours only. */
  quick?: boolean;
  /** Ends it early. What was deleted stays so. */
  signal?: AbortSignal;
}

/** What {@linkcode prune} has deleted. */
export interface Pruned {
  /** Stored pages. */
  bodies: number;
  /** Their size before compression. */
  bytes: number;
  /** Entries of the log. */
  logEntries: number;
  /** The value in force, for `pruneCrawls`. */
  unusedMs: number;
}

/** The fetcher's records, as far as they matter here. mod.ts has them whole. */
interface Stored {
  at: number;
  body?: { id: string; chunks: number; size: number; at: number; until?: number };
}
type Host = { savedAt: number; pace: { heldUntil: number; lastAt: number; gapMs: number } };
type Write = StateChange["write"];

const FOR_EVER_MS = 1e15;

const blobKeys = (id: string, chunks: number): Write =>
  [...Array.from({ length: chunks }, (_, i) => ["body", id, i]), ["blob", id]].map((key) => [key, undefined]);

/** Walks keys and deletes many to a commit. A record that changes meanwhile is in use, and is left alone. */
class Sweeper {
  constructor(readonly state: State, readonly signal?: AbortSignal) {}

  /** `judge` gives what else goes with an entry, or nothing to keep it. */
  async sweep<T>(kind: string, judge: (entry: StateEntry<T>) => Write | false, end?: number | string): Promise<void> {
    let deleting: Promise<unknown>[] = [];
    for await (const entry of this.state.list<T>([kind], { end: end === undefined ? end : [end] })) {
      if (this.signal?.aborted) break;
      const others = judge(entry);
      if (others) deleting.push(this.#delete(entry, others));
      if (deleting.length >= 100) deleting = await Promise.all(deleting).then(() => []);
    }
    await Promise.all(deleting);
  }

  async #delete(entry: StateEntry<unknown>, others: Write): Promise<void> {
    const write: Write = [[entry.key, undefined], ...others.splice(0, 500)];
    if (!await this.state.commit({ check: [entry], write })) return;
    while (others.length) await this.state.commit({ write: others.splice(0, 500) });
  }
}

/** How long each policy version's entries are kept. The policy in force speaks for its file's earlier versions too. */
async function logRetention(state: State, policy: Policy | undefined): Promise<Map<string, number>> {
  const keptMs = new Map<string, number>();
  const fileOf = (version: string) => version.slice(0, version.lastIndexOf("@"));
  for (const { version } of await listPolicies(state)) {
    const document = policy && fileOf(policy.version) === fileOf(version)
      ? policy.document
      : await storedPolicy(state, version);
    const days = document?.defaults.retain_log_days;
    if (days !== undefined) keptMs.set(version, days * DAY_MS);
  }
  return keptMs;
}

/**
 * Deletes bodies past their days, the log past its own, and what has not been used for long. Hashes stay in the log
 * and in each crawl's records. It is safe beside running jobs.
 */
export async function prune(state: State, options: PruneOptions = {}): Promise<Pruned> {
  const { policy, quick, signal } = options;
  const { value: last, key } = await state.get<{ at: number; logMs: number; unusedMs: number }>(["pruned"]);
  // A job that says nothing must not cut short what another asked for.
  const [logMs, unusedMs] = (["logMs", "unusedMs"] as const).map((name) =>
    Math.min(options[name] ?? last?.[name] ?? 90 * DAY_MS, FOR_EVER_MS)
  );
  const [now, sweeper] = [Date.now(), new Sweeper(state, signal)];
  const pruned = { bodies: 0, bytes: 0, logEntries: 0, unusedMs };
  if (!(logMs >= 0 && unusedMs >= 0)) throw new RangeError("logMs and unusedMs must be 0 or more");
  const full = !quick || !last || Math.abs(now - last.at) > 12 * HOUR_MS;
  if (!full && !policy && (await state.list(["policy"], { limit: 1 }).next()).done) return pruned;

  const used = new Set<string>();
  const judge = ({ key, value: { at, body } }: StateEntry<Stored>): Write | false => {
    const days = key[0] === "page"
      ? policy?.rulesFor(String(key[1]).replace(/:\d+$/, ""))?.retain_raw_html_days
      : undefined;
    const until = Math.min(at + unusedMs, body?.until ?? Infinity, (body?.at ?? at) + (days ?? Infinity) * DAY_MS);
    if (until > now) return !!(full && body && used.add(body.id)) && false;
    if (key[0] === "page") [pruned.bodies, pruned.bytes] = [pruned.bodies + 1, pruned.bytes + body!.size];
    return body ? blobKeys(body.id, body.chunks) : [];
  };
  await sweeper.sweep("page", judge);
  if (!full) return pruned;
  await sweeper.sweep("robots", judge);
  // An id begins with its time. A body that is an hour old and that nothing names was left by a crash or a race.
  const idAt = (time: number) => Math.max(0, Math.floor(time)).toString(36).padStart(9, "0");
  await sweeper.sweep<number>(
    "blob",
    ({ key: [, id], value }) => !used.has(String(id)) && blobKeys(String(id), value),
    idAt(now - HOUR_MS),
  );
  await sweeper.sweep<Host>(
    "host",
    ({ value: { savedAt, pace } }) =>
      Math.max(savedAt + DAY_MS, pace.heldUntil, pace.lastAt + pace.gapMs) + unusedMs < now && [],
  );
  const keptMs = await logRetention(state, policy);
  const expired = ({ time, policy_version }: LogEntry) =>
    Date.parse(time) + (keptMs.get(policy_version!) ?? logMs) < now;
  const oldest = now - Math.min(logMs, ...keptMs.values());
  await sweeper.sweep<LogEntry>("intent", ({ value }) => expired(value) && (pruned.logEntries++, []), idAt(oldest));
  await sweeper.sweep<Uint8Array>("log", ({ key, value }) => {
    const entries = unpackBlock(value);
    if (!entries.every(expired)) return false;
    pruned.logEntries += entries.length;
    return [...indexOf(entries).keys()].map((term) => [["log-index", term, ...key.slice(1)], undefined]);
  }, oldest);
  if (!signal?.aborted) await state.commit({ write: [[key, { at: now, logMs, unusedMs }]] });
  return pruned;
}
