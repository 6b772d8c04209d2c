/** Starts and stops a browser that has no network of its own. */
import { type ChildProcess, spawn } from "node:child_process";
import process from "node:process";
import type { Readable, Writable } from "node:stream";
import { Connection, ignoreBrowserError } from "./connection.ts";
import { makeProfile, removeProfile } from "./profile.ts";

/** Whatever we don't answer ourselves, such as a WebSocket or a preconnect, finds no address, not even a literal one. */
const NO_NETWORK = [
  "--host-resolver-rules=MAP * ~NOTFOUND",
  "--no-proxy-server",
  "--disable-quic",
  // WebRTC sends UDP without asking the resolver. Chrome knows the first flag, and its headless shell the second.
  "--webrtc-ip-handling-policy=disable_non_proxied_udp",
  "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
];

const UNWANTED_FEATURES = [
  // These talk to devices on the local network.
  "MediaRouter",
  "WebRtcHideLocalIpsWithMdns",
  // These cost a process for each window.
  "SpareRendererForSitePerProcess",
  "WebUIOmniboxPopup",
  "WebUIOmniboxAimPopup",
  "InitialWebUI",
];

const NO_EXTRAS = [
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-crash-reporter",
  "--disable-default-apps",
  "--disable-extensions",
  "--disable-gpu",
  "--disable-sync",
  "--no-first-run",
  "--no-startup-window",
  "--mute-audio",
  "--password-store=basic",
  "--use-mock-keychain",
  // A pop-up or a shared worker belongs to no tab, so nobody would answer its requests.
  "--block-new-web-contents",
  "--disable-shared-workers",
  `--disable-features=${UNWANTED_FEATURES.join()}`,
];

/** A browser that has to be killed leaves files behind, so a busy machine gets time. */
const STOP_WITHIN_MS = 4000;
const LONGEST_QUOTED_OUTPUT = 500;

/** Chromium refuses to start as root with its sandbox on. */
export function needsNoSandbox(): boolean {
  return Deno.uid() === 0;
}

export class BrowserProcess {
  readonly connection: Connection;
  readonly #child: ChildProcess;
  readonly #profile = makeProfile();
  readonly #exited = Promise.withResolvers<void>();
  #lastOutput = "";
  /** For `Deno.exit`, which leaves no time to ask the browser to close. */
  readonly #onUnload = (): void => {
    this.#kill();
    removeProfile(this.#profile);
  };

  /** Wait for `ready` before using it, and call `close` whatever comes of that. */
  constructor(readonly path: string, userAgent: string) {
    // With a pipe, unlike a port, nobody else can drive the browser, and it exits when we are killed.
    const args = ["--headless", "--remote-debugging-pipe", `--user-data-dir=${this.#profile}`];
    args.push(`--user-agent=${userAgent}`, ...NO_NETWORK, ...NO_EXTRAS);
    if (needsNoSandbox()) args.push("--no-sandbox");
    try {
      this.#child = spawn(path, args, {
        stdio: ["ignore", "ignore", "pipe", "pipe", "pipe"],
        // Crash reports would otherwise go to the user's own profile.
        env: { ...process.env, CHROME_CONFIG_HOME: this.#profile },
        // Ctrl-C is for us. If it reached the browser too, pages would fail before we knew why.
        detached: Deno.build.os !== "windows",
      });
    } catch (error) {
      removeProfile(this.#profile);
      throw error;
    }
    this.#child.on("error", (error) => this.#onExit(error.message));
    this.#child.on("exit", () => this.#onExit(""));
    this.#child.stderr?.on("data", (chunk) => this.#keepOutput(String(chunk)));
    const [, , , output, input] = this.#child.stdio;
    this.connection = new Connection(output as Writable, input as Readable);
    globalThis.addEventListener("unload", this.#onUnload);
  }

  /** It throws, with the end of the browser's error output, if the browser doesn't start. */
  async ready(): Promise<void> {
    try {
      await this.connection.send("Browser.getVersion");
    } catch {
      await this.close();
      throw new Error(`${this.path} did not start as Chromium or Chrome would. ${this.#lastOutput}`.trim());
    }
  }

  async close(): Promise<void> {
    const timer = setTimeout(() => this.#kill(), STOP_WITHIN_MS);
    this.connection.send("Browser.close").catch(ignoreBrowserError);
    await this.#exited.promise;
    clearTimeout(timer);
    for (const pipe of this.#child.stdio) pipe?.destroy();
    globalThis.removeEventListener("unload", this.#onUnload);
    removeProfile(this.#profile);
  }

  #kill(): void {
    this.#child.kill("SIGKILL");
  }

  #keepOutput(text: string): void {
    this.#lastOutput = (this.#lastOutput + text).slice(-LONGEST_QUOTED_OUTPUT);
  }

  #onExit(why: string): void {
    this.#keepOutput(why);
    this.connection.disconnect();
    this.#exited.resolve();
  }
}
