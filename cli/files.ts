/** The files that the user names, with errors that say which file is meant. */
import { dirname } from "node:path";

/** Waits for the reading of a file. If the file is missing or is a folder, the error says so in plain words. */
export async function withFileErrors<T>(path: string, reading: Promise<T>): Promise<T> {
  try {
    return await reading;
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) throw new Error(`There is no file ${path}`);
    if (error instanceof Deno.errors.IsADirectory) throw new Error(`${path} is a folder, not a file`);
    throw error;
  }
}

/** Writes a file, and makes its folder if need be. */
export async function writeFile(path: string, text: string): Promise<void> {
  try {
    await Deno.mkdir(dirname(path), { recursive: true });
    await Deno.writeTextFile(path, text);
  } catch (error) {
    throw new Error(`Cannot write to ${path}: ${(error as Error).message}`);
  }
}
