/** The DevTools protocol on a pair of pipes. Each message is JSON, ended by a zero byte. */
import { Buffer } from "node:buffer";
import type { Readable, Writable } from "node:stream";

/** The browser has refused a command, or has gone. */
export class BrowserError extends Error {}

/** Is told of each event of one session. */
export type Listener = (method: string, params: unknown) => void;

interface Message {
  id?: number;
  result?: unknown;
  error?: { message: string };
  sessionId?: string;
  method?: string;
  params?: unknown;
}

interface PendingCommand extends PromiseWithResolvers<unknown> {
  sessionId?: string;
}

/** The event that every listener gets when the browser has gone. */
export const DISCONNECTED = "disconnected";

/** A browser that takes this long over a command of its own counts as dead. A page's commands have no such limit. */
const HUNG_AFTER_MS = 60_000;

export class Connection {
  readonly #output: Writable;
  readonly #pending = new Map<number, PendingCommand>();
  readonly #listeners = new Map<string, Listener>();
  #partOfMessage: Buffer[] = [];
  #lastId = 0;
  #isOpen = true;

  constructor(output: Writable, input: Readable) {
    this.#output = output;
    input.on("data", (chunk: Buffer) => this.#read(chunk));
    input.on("close", () => this.disconnect());
    input.on("error", () => this.disconnect());
    output.on("error", () => this.disconnect());
  }

  get isOpen(): boolean {
    return this.#isOpen;
  }

  /** Without a `sessionId`, the command is for the browser itself. */
  send<Result>(method: string, params: object = {}, sessionId?: string): Promise<Result> {
    if (!this.#isOpen) return Promise.reject(new BrowserError("The browser has stopped"));
    this.#lastId++;
    const command = { ...Promise.withResolvers<unknown>(), sessionId };
    this.#pending.set(this.#lastId, command);
    this.#output.write(JSON.stringify({ id: this.#lastId, method, params, sessionId }) + "\0");
    const answer = command.promise as Promise<Result>;
    if (sessionId !== undefined) return answer;
    const timer = setTimeout(() => this.disconnect(), HUNG_AFTER_MS);
    return answer.finally(() => clearTimeout(timer));
  }

  listen(sessionId: string, listener: Listener): void {
    this.#listeners.set(sessionId, listener);
  }

  /** Ends a session's events and its commands. A page that loops for ever would never answer those. */
  forget(sessionId: string): void {
    this.#listeners.delete(sessionId);
    for (const [id, command] of this.#pending) {
      if (command.sessionId !== sessionId) continue;
      this.#pending.delete(id);
      command.reject(new BrowserError("The tab is closed"));
    }
  }

  disconnect(): void {
    if (!this.#isOpen) return;
    this.#isOpen = false;
    for (const listener of this.#listeners.values()) listener(DISCONNECTED, {});
    for (const command of this.#pending.values()) command.reject(new BrowserError("The browser has stopped"));
    this.#pending.clear();
  }

  #read(chunk: Buffer): void {
    let rest = chunk;
    for (let end = rest.indexOf(0); end >= 0; end = rest.indexOf(0)) {
      const text = Buffer.concat([...this.#partOfMessage, rest.subarray(0, end)]).toString();
      this.#partOfMessage = [];
      rest = rest.subarray(end + 1);
      this.#dispatch(JSON.parse(text));
    }
    if (rest.length > 0) this.#partOfMessage.push(Buffer.from(rest));
  }

  #dispatch({ id, result, error, sessionId, method, params }: Message): void {
    if (id === undefined) {
      this.#listeners.get(sessionId ?? "")?.(method!, params);
      return;
    }
    const command = this.#pending.get(id);
    this.#pending.delete(id);
    if (error) command?.reject(new BrowserError(error.message));
    else command?.resolve(result);
  }
}

/** For a command whose page may have moved on or closed, which leaves nothing to do. */
export function ignoreBrowserError(error: unknown): undefined {
  if (!(error instanceof BrowserError)) throw error;
}
