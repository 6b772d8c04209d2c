/**
 * An SQLite output must have every page of a pass. A run that goes on with the pass of another, such as a trial to
 * standard output that was stopped, would leave old values in it. Such a run begins a new pass instead.
 */
import type { State } from "../../mod.ts";
import { isFinished, readPass } from "../frontier/pass.ts";
import type { PassStore } from "../frontier/pass_store.ts";
import { countLiveWorkers } from "../frontier/records/worker.ts";
import { isReplay, type Job, outputsOf } from "../options.ts";
import { isTable, openOutput } from "../output/formats.ts";
import type { Output, OutputOptions } from "../output/output.ts";

function hasMissedPages(output: Output, store: PassStore): boolean {
  return store.hosts.values().some(({ host, record: { pass, startedAt, tally, sight } }) => {
    if (!tally) return false;
    const isJudgedGood = sight !== undefined;
    return output.hasMissed!({ host, pass, startedAt: startedAt! }, { ...tally, isJudgedGood });
  });
}

/** The first of the job's outputs for whose sake the unfinished pass is to be given up, if there is one. */
export async function findOutputLeftBehind(
  { list, options }: Job,
  { state, name }: { state: State; name: string },
  optionsFor: (store: PassStore) => OutputOptions,
): Promise<string | undefined> {
  const paths = outputsOf(options).filter(isTable);
  const isFreeToChoose = list.count > 0 && !options.restart && !options.resumeOnly && !isReplay(options);
  if (paths.length === 0 || !isFreeToChoose) return undefined;
  const latest = await readPass(state, name);
  // Workers that share a pass may each have a file of their own.
  if (!latest || isFinished(latest) || await countLiveWorkers(state, name) > 0) return undefined;
  for (const path of paths) {
    const output = await openOutput(path, optionsFor(latest));
    try {
      if (hasMissedPages(output, latest)) return path;
    } finally {
      await output.close(false);
    }
  }
  return undefined;
}
