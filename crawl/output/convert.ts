/** Turns a file of JSON Lines into a file of another text format, in bounded memory. */

/** Gives a format's text piece by piece. Each call of `readLines` reads all the items again, each as a line of JSON. */
export type Renderer = (readLines: () => AsyncIterable<string>, layout: Layout) => AsyncIterable<string>;

/** How a format with columns is laid out. */
export interface Layout {
  /** Resolves to all the columns, in order, given the fields that the items have. */
  columnsFor(used: string[]): Promise<string[]>;
  /** Whether the file begins with a byte order mark, without which Excel doesn't read it as UTF-8. */
  excel?: boolean;
}

const BUFFERED_CHARACTERS = 65_536;

/** Writes all the bytes, which one `writeSync` may not. */
export function writeAll(file: Pick<Deno.FsFile, "writeSync">, bytes: Uint8Array): void {
  let written = 0;
  while (written < bytes.length) written += file.writeSync(bytes.subarray(written));
}

/**
 * Reads through the handle that has the file's lock, since Windows lets no other read it. `node:readline` won't do: it
 * also ends a line at U+2028, which JSON leaves unescaped inside strings.
 */
async function* readLines(file: Deno.FsFile): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  const chunk = new Uint8Array(BUFFERED_CHARACTERS);
  let unfinished = "";
  file.seekSync(0, Deno.SeekMode.Start);
  for (let length = await file.read(chunk); length !== null; length = await file.read(chunk)) {
    const lines = decoder.decode(chunk.subarray(0, length), { stream: true }).split("\n");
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
  source: Deno.FsFile,
  target: string,
  render: Renderer,
  layout: Layout,
): Promise<void> {
  const temporary = `${target}.tmp`;
  await writeText(temporary, render(() => readLines(source), layout));
  Deno.renameSync(temporary, target);
}
