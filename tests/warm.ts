/**
 * Runs the command line in a process that earlier commands have used. Loading and compiling take most of the time of a
 * short run, and this pays for them once for each test file.
 *
 * It is for tests of what a command prints and stores. A test of the process itself needs `run` from `helpers.ts`:
 * signals, kills, pipes, the environment, a browser, or a spider whose file changes between runs.
 */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { ROOT } from "./helpers.ts";

const idle = [];

function startProcess() {
  const args = ["run", "-A", "--unstable-kv", `${ROOT}tests/warm_process.ts`];
  return spawn(Deno.execPath(), args, { stdio: ["ignore", "inherit", "inherit", "ipc"] });
}

/** Takes and gives the same as `run`, with no option but `shiftMs`. */
export async function runWarm(dir, args, { shiftMs = 0 } = {}) {
  const child = idle.pop() ?? startProcess();
  child.send({ cwd: dir(), args: args.map(String), shiftMs });
  const result = await new Promise((resolve, reject) => {
    child.once("message", resolve);
    child.once("exit", () => reject(new Error(`The process died in: doorstep ${args.join(" ")}`)));
  });
  child.removeAllListeners("exit");
  idle.push(child);
  return result;
}

Deno.test.afterAll(async () => {
  for (const child of idle.splice(0)) {
    child.kill();
    await once(child, "exit");
  }
});
