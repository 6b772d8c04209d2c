/** The `keygen` command. */
import { type Args, UsageError } from "./args.ts";
import { type Command, EXIT } from "./command.ts";
import { printJson, say } from "./terminal.ts";

const DEFAULT_FILE = "doorstep-key.json";
const DIRECTORY_PATH = "/.well-known/http-message-signatures-directory";
const DIRECTORY_TYPE = "application/http-message-signatures-directory+json";

async function writeKeyFile(path: string, text: string): Promise<void> {
  const { createPrivateFile } = await import("../client/private_file.ts");
  try {
    await createPrivateFile(path, new TextEncoder().encode(text));
  } catch (error) {
    const isTaken = error instanceof Deno.errors.AlreadyExists;
    const reason = isTaken ? "it exists already, and keygen never overwrites a file" : (error as Error).message;
    throw new Error(`Cannot write to ${path}: ${reason}`);
  }
}

async function run(args: Args): Promise<number> {
  const [path] = args.words.length === 0 ? [DEFAULT_FILE] : args.exactly(1);
  if (path === "" || path === "-") throw new UsageError("Give the name of a file for the private key");
  // The general help loads every command, and has no need of the signing code.
  const { generateSigningKey, keyDirectory } = await import("../client/signing.ts");
  const key = await generateSigningKey();
  await writeKeyFile(path, `${JSON.stringify(key)}\n`);
  printJson(keyDirectory(key));
  say(
    `The private key is in ${path}. Keep it secret.`,
    `Serve the printed directory at https://YOUR-DOMAIN${DIRECTORY_PATH}, as ${DIRECTORY_TYPE}.`,
  );
  return EXIT.ok;
}

export const command: Command = {
  usage: "keygen [FILE]",
  about: `Make a key for Web Bot Auth in FILE (default ${DEFAULT_FILE}), and print its public directory`,
  flags: [],
  run,
};
