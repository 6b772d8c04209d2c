/** A run's browser. It is started when it is first needed and again if it dies, and has only a few tabs at once. */
import { type Connection, ignoreBrowserError } from "./connection.ts";
import { BrowserProcess } from "./process.ts";

const MOST_TABS = 4;

/** The cookies and storage of one page. They are in memory only, and no other page sees them. */
export interface Context extends Disposable {
  connection: Connection;
  id: string;
}

export class Browser {
  #process?: BrowserProcess;
  /** Starting and closing take turns, so that there is never more than one process. */
  #lastChange: Promise<unknown> = Promise.resolve();
  #isClosed = false;
  #tabCount = 0;
  readonly #waitingForTab: (() => void)[] = [];

  constructor(readonly path: string, readonly userAgent: string) {}

  /** Starts the browser unless it is running. It throws if the browser doesn't start. */
  connect(): Promise<Connection> {
    const connecting = this.#lastChange.then(() => this.#startIfNeeded());
    this.#lastChange = connecting.catch(() => {});
    return connecting;
  }

  async openContext(): Promise<Context> {
    const connection = await this.connect();
    const context = await connection.send<{ browserContextId: string }>("Target.createBrowserContext");
    await connection.send("Browser.setDownloadBehavior", { behavior: "deny", ...context });
    const dispose = () => connection.send("Target.disposeBrowserContext", context).catch(ignoreBrowserError);
    return { connection, id: context.browserContextId, [Symbol.dispose]: dispose };
  }

  /** Waits until there is room for one more tab. */
  async reserveTab(): Promise<Disposable> {
    if (this.#tabCount < MOST_TABS) this.#tabCount++;
    else await new Promise<void>((resolve) => this.#waitingForTab.push(resolve));
    return { [Symbol.dispose]: () => this.#releaseTab() };
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#lastChange;
    await this.#process?.close();
  }

  #releaseTab(): void {
    const next = this.#waitingForTab.shift();
    if (next) next();
    else this.#tabCount--;
  }

  async #startIfNeeded(): Promise<Connection> {
    if (this.#isClosed) throw new DOMException("The browser is closed", "AbortError");
    if (this.#process?.connection.isOpen) return this.#process.connection;
    await this.#process?.close();
    this.#process = new BrowserProcess(this.path, this.userAgent);
    await this.#process.ready();
    return this.#process.connection;
  }
}
