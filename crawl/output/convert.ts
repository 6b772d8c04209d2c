/** Turns a file of JSON Lines into a file of another text format, in bounded memory. */
import { createReadStream } from "node:fs";

/** Gives a format's text piece by piece. Each call of `readLines` reads all the items again, each as a line of JSON. */
export type Renderer = (readLines: () => AsyncIterable<string>, knownColumns: () => string[]) => AsyncIterable<string>;

const BUFFERED_CHARACTERS = 65_536;

/** Writes all the bytes, which one `writeSync` may not. */
export function writeAll(file: Pick<Deno.FsFile, "writeSync">, bytes: Uint8Array): void {
  let written = 0;
  while (written < bytes.length) written += file.writeSync(bytes.subarray(written));
}

/** `node:readline` won't do: it also ends a line at U+2028, which JSON leaves unescaped inside strings. */
async function* readLines(path: string): AsyncGenerator<string> {
  let unfinished = "";
  for await (const chunk of createReadStream(path, "utf8")) {
    const lines = (chunk as string).split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop()!;
    yield* lines;
  }
}

async function writeText(path: string, pieces: AsyncIterable<string>): Promise<void> {
  using file = Deno.createSync(path);
  const encoder = new TextEncoder();
  let buffer = "";
  for await (const piece of pieces) {
    buffer += piece;
    if (buffer.length > BUFFERED_CHARACTERS) {
      writeAll(file, encoder.encode(buffer));
      buffer = "";
    }
  }
  writeAll(file, encoder.encode(buffer));
  file.syncSync();
}

/** Writes `target` whole or not at all. */
export async function convert(
  source: string,
  target: string,
  render: Renderer,
  knownColumns: () => string[],
): Promise<void> {
  const temporary = `${target}.tmp`;
  await writeText(temporary, render(() => readLines(source), knownColumns));
  Deno.renameSync(temporary, target);
}
