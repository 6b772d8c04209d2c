/** Writes files that hold secrets. Only their owner may read them, from the first byte on. */
import { dirname } from "node:path";

const OWNER_ONLY = 0o600;

/** Writes a new file, and makes its folder if need be. It throws `Deno.errors.AlreadyExists` if the path is taken. */
export async function createPrivateFile(path: string, content: Uint8Array): Promise<void> {
  await Deno.mkdir(dirname(path), { recursive: true });
  using file = await Deno.open(path, { write: true, createNew: true, mode: OWNER_ONLY });
  try {
    let written = 0;
    while (written < content.length) written += await file.write(content.subarray(written));
    await file.sync();
  } catch (error) {
    await Deno.remove(path);
    throw error;
  }
}

/** Writes a file in one step: a reader, or a crash, finds either all of the old content or all of the new. */
export async function replacePrivateFile(path: string, content: Uint8Array): Promise<void> {
  const target = await fileBehind(path);
  const temporary = `${target}.${crypto.randomUUID()}.tmp`;
  await createPrivateFile(temporary, content);
  try {
    await Deno.rename(temporary, target);
  } catch (error) {
    await Deno.remove(temporary);
    throw error;
  }
}

/** Follows links, since a rename would replace the link itself. It would replace a device too, so that is refused. */
async function fileBehind(path: string): Promise<string> {
  try {
    const { isFile } = await Deno.stat(path);
    if (!isFile) throw new Error("it is not a regular file");
    return await Deno.realPath(path);
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) return path;
    throw error;
  }
}
