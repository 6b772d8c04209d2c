/** The process of `warm.ts`. Each message is a command, and the reply has its exit code and output. */
import { format } from "node:util";
import { main } from "../cli/main.ts";
import { shiftedClock } from "./clock.ts";

const clock = shiftedClock();

/** Keeps what is written to the stream from now on. The function that it returns gives the text. */
function capture(stream) {
  const chunks = [];
  stream.isTerminal = () => false;
  stream.writeSync = (bytes) => {
    chunks.push(bytes.slice());
    return bytes.length;
  };
  return () => Buffer.concat(chunks).toString();
}

async function runCommand({ cwd, args, shiftMs }) {
  Deno.chdir(cwd);
  clock.shiftMs = shiftMs;
  Object.defineProperty(Deno, "args", { value: args, configurable: true });
  const stdout = capture(Deno.stdout);
  const stderr = capture(Deno.stderr);
  let code;
  Deno.exit = (exitCode) => code = exitCode;
  await main(args);
  // The test is about to remove its folder.
  Deno.chdir(import.meta.dirname);
  return { code, stdout: stdout(), stderr: stderr() };
}

console.error = (...values) => Deno.stderr.writeSync(Buffer.from(`${format(...values)}\n`));
// A command's listener would outlive the command, and keep this process from being stopped.
Deno.addSignalListener = () => {};
process.on("message", async (command) => process.send(await runCommand(command)));
