/** A `.warc.gz` output. Its journal sees to locking, crashes and earlier files. engine/archiver.ts gives it its records. */
import { Buffer } from "node:buffer";
import { basename } from "node:path";
import { type PendingCheckpoint, writeCheckpoint } from "../../frontier/records/output_checkpoint.ts";
import { Journal } from "../journal.ts";
import type { Output, OutputOptions } from "../output.ts";
import { encodeRecord, fieldLines, newRecordId } from "./record.ts";

function warcinfoRecord(path: string, { name, pass }: OutputOptions["store"]): Uint8Array {
  const about = fieldLines({
    software: "Doorstep",
    format: "WARC File Format 1.1",
    conformsTo: "https://iipc.github.io/warc-specifications/specifications/warc-format/warc-1.1/",
    isPartOf: name,
    description:
      `Pass ${pass}. HTTP messages are reconstructed: bodies are decompressed, and credentials are left out.`,
  });
  const fields = {
    "WARC-Type": "warcinfo",
    "WARC-Record-ID": newRecordId(),
    "WARC-Date": new Date().toISOString(),
    "WARC-Filename": basename(path),
    "Content-Type": "application/warc-fields",
  };
  return encodeRecord(fields, Buffer.from(about));
}

export class WarcOutput implements Output {
  private constructor(readonly path: string, readonly journal: Journal) {}

  static async open(path: string, options: OutputOptions): Promise<WarcOutput> {
    const { store } = options;
    const journal = await Journal.open(path, undefined, options);
    try {
      if (journal.isEmpty) await writeCheckpoint(store.state, store.name, journal.append(warcinfoRecord(path, store)));
    } catch (error) {
      await journal.close(false);
      throw error;
    }
    return new WarcOutput(path, journal);
  }

  appendRecords(records: Uint8Array): PendingCheckpoint {
    return this.journal.append(records);
  }

  close(complete: boolean): Promise<void> {
    return this.journal.close(complete);
  }
}
