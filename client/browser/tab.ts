/** One page in the browser, with its frames and workers. All that we say to a page in the DevTools protocol is here. */
import { Buffer } from "node:buffer";
import { BrowserError, type Connection, DISCONNECTED, ignoreBrowserError } from "./connection.ts";
import {
  CAN_SCROLL,
  NEXT_FRAME,
  REMOVE_FEATURES,
  SCROLL_SCREEN,
  type ScrollStep,
  type Snapshot,
  TAKE_SNAPSHOT,
  TEXT_LENGTH,
} from "./page_scripts.ts";

/** A request that the browser wants to make. */
export interface BrowserRequest {
  url: string;
  method: string;
  /** By lower-case name. */
  headers: Record<string, string>;
  body?: Uint8Array<ArrayBuffer>;
  /** The protocol's `ResourceType`, such as `Script` or `Image`; or `Download`. */
  type: string;
  /** Whether it is for a document that would take the page's place. */
  isNavigation: boolean;
}

/** What the browser is given for a request. */
export interface BrowserResponse {
  status: number;
  headers: Headers;
  body?: Uint8Array;
}

/** What a tab needs from its owner. */
export interface TabHandlers {
  /** Resolves to `undefined` for a request that is to fail. */
  answer(request: BrowserRequest): Promise<BrowserResponse | undefined>;
  /** The page has tried to open a WebSocket. Those don't come to `answer`, and have no network to use. */
  onWebSocket(url: string): void;
  /** The tab or the whole browser has died, or `answer` has thrown. */
  onError(error: unknown): void;
}

interface PausedRequest {
  requestId: string;
  frameId: string;
  resourceType: string;
  request: Pick<BrowserRequest, "url" | "method" | "headers"> & { postDataEntries?: { bytes?: string }[] };
}

interface NetworkEvent {
  requestId: string;
  type?: string;
}

interface AttachedTarget {
  sessionId: string;
  targetInfo: { type: string };
}

interface Evaluation<Value> {
  result: { value: Value };
  exceptionDetails?: { exception?: { description?: string } };
}

const WINDOW_SIZE = { width: 1280, height: 1024 };
/** Without a limit, a page that always has a task to run would keep its clock from moving. */
const MOST_TASKS_AT_ONE_TIME = 100;
/** The browser never reports the end of some requests, such as one whose body the page leaves unread. */
const LONGEST_TRANSIT_MS = 2000;

function requestOf({ request, resourceType, frameId }: PausedRequest, mainFrameId: string): BrowserRequest {
  const { url, method, postDataEntries } = request;
  const pairs = Object.entries(request.headers).map(([name, value]) => [name.toLowerCase(), value]);
  const headers = Object.fromEntries(pairs);
  // The protocol calls a download a document too. Only the missing Accept header tells the two apart.
  const type = resourceType === "Document" && headers.accept === undefined ? "Download" : resourceType;
  const parts = postDataEntries?.map(({ bytes = "" }) => Buffer.from(bytes, "base64"));
  const body = parts && new Uint8Array(Buffer.concat(parts));
  const isNavigation = type === "Document" && frameId === mainFrameId;
  return { url, method, headers, body, type, isNavigation };
}

function fulfilmentOf({ status, headers, body = new Uint8Array() }: BrowserResponse): object {
  return {
    responseCode: status,
    // The browser refuses a status that it has no phrase for.
    responsePhrase: "Status",
    responseHeaders: [...headers].map(([name, value]) => ({ name, value })),
    body: Buffer.from(body.buffer, body.byteOffset, body.length).toString("base64"),
  };
}

export class Tab {
  /** The page's own session comes first. Workers, and frames in other processes, have one each. */
  readonly #sessions: string[] = [];
  /** It is also the id of the main frame. */
  #targetId = "";
  #worldId?: number;
  #clockHasStopped?: () => void;
  /** The requests that the page has begun, and has not had the end of. */
  readonly #unfinished = new Set<string>();
  #lastTransitAt = 0;

  constructor(readonly connection: Connection, readonly handlers: TabHandlers) {}

  /** Whether a request is on its way from the page to us, or an answer on its way back. On a busy machine that is slow. */
  get isInTransit(): boolean {
    if (performance.now() - this.#lastTransitAt > LONGEST_TRANSIT_MS) this.#unfinished.clear();
    return this.#unfinished.size > 0;
  }

  /** Opens the page with its clock stopped. `cookies` are `name=value` pairs that its scripts are to see. */
  async open(browserContextId: string, url: string, cookies: string[]): Promise<void> {
    const { connection } = this;
    const target = { url: "about:blank", browserContextId, newWindow: true, ...WINDOW_SIZE };
    const { targetId } = await connection.send<{ targetId: string }>("Target.createTarget", target);
    this.#targetId = targetId;
    const { sessionId } = await connection.send<AttachedTarget>("Target.attachToTarget", { targetId, flatten: true });
    await Promise.all([
      this.#takeOver(sessionId, "page"),
      ...cookies.map((pair) => this.#setCookie(pair, url)),
      this.#send("Emulation.setVirtualTimePolicy", { policy: "pause" }),
    ]);
    const { errorText } = await this.#send<{ errorText?: string }>("Page.navigate", { url });
    if (errorText) throw new BrowserError(`The browser could not show it: ${errorText}`);
  }

  /** Lets the page's timers run for this long, as fast as they can, and stops its clock again. */
  async runClock(ms: number): Promise<void> {
    const stopped = Promise.withResolvers<void>();
    this.#clockHasStopped = stopped.resolve;
    const policy = { policy: "advance", budget: ms, maxVirtualTimeTaskStarvationCount: MOST_TASKS_AT_ONE_TIME };
    await this.#send("Emulation.setVirtualTimePolicy", policy);
    await stopped.promise;
  }

  snapshot(fetchedUrl: string): Promise<Snapshot> {
    return this.#call(TAKE_SNAPSHOT, fetchedUrl);
  }

  canScroll(): Promise<boolean> {
    return this.#call(CAN_SCROLL);
  }

  scrollScreen(): Promise<ScrollStep> {
    return this.#call(SCROLL_SCREEN);
  }

  /** Resolves when the browser next draws the page. */
  nextFrame(): Promise<void> {
    return this.#call(NEXT_FRAME);
  }

  textLength(): Promise<number> {
    return this.#call(TEXT_LENGTH);
  }

  /** It doesn't wait, since a page that loops takes a while to be ended. */
  close(): void {
    for (const sessionId of this.#sessions) this.connection.forget(sessionId);
    this.connection.send("Target.closeTarget", { targetId: this.#targetId }).catch(ignoreBrowserError);
  }

  #send<Result>(method: string, params: object): Promise<Result> {
    return this.connection.send(method, params, this.#sessions[0]);
  }

  /** Calls one of the functions of page_scripts.ts. */
  async #call<Value>(source: string, argument?: string): Promise<Value> {
    this.#worldId ??= await this.#createWorld();
    const expression = `(${source})(${JSON.stringify(argument)})`;
    const call = { expression, contextId: this.#worldId, returnByValue: true, awaitPromise: true };
    const { result, exceptionDetails } = await this.#send<Evaluation<Value>>("Runtime.evaluate", call);
    if (!exceptionDetails) return result.value;
    throw new BrowserError(`The page could not be read: ${exceptionDetails.exception?.description?.split("\n")[0]}`);
  }

  async #createWorld(): Promise<number> {
    const frame = { frameId: this.#targetId };
    const world = await this.#send<{ executionContextId: number }>("Page.createIsolatedWorld", frame);
    return world.executionContextId;
  }

  async #setCookie(pair: string, url: string): Promise<void> {
    const [name, ...value] = pair.split("=");
    const cookie = { name, value: value.join("="), url, path: "/" };
    await this.#send("Network.setCookie", cookie).catch(ignoreBrowserError);
  }

  /** Has a session's requests paused for us before its first script runs. A worker's are paused in its frame's. */
  async #takeOver(sessionId: string, type: string): Promise<void> {
    this.#sessions.push(sessionId);
    this.connection.listen(sessionId, (method, params) => {
      this.#onEvent(sessionId, method, params).catch(this.handlers.onError);
    });
    const send = (method: string, params?: object) => this.connection.send(method, params, sessionId);
    const commands = [send("Target.setAutoAttach", { autoAttach: true, waitForDebuggerOnStart: true, flatten: true })];
    // Only its events are wanted, so it is to keep no bodies.
    commands.push(send("Network.enable", { maxTotalBufferSize: 1, maxResourceBufferSize: 1, maxPostDataSize: 1 }));
    if (type === "page" || type === "iframe") {
      commands.push(send("Fetch.enable"), send("Page.enable"));
      commands.push(send("Page.addScriptToEvaluateOnNewDocument", { source: REMOVE_FEATURES }));
    }
    await Promise.all([...commands, send("Runtime.runIfWaitingForDebugger")]);
  }

  async #onEvent(sessionId: string, method: string, params: unknown): Promise<void> {
    switch (method) {
      case "Fetch.requestPaused":
        return await this.#answer(sessionId, params as PausedRequest);
      case "Network.requestWillBeSent":
        return this.#noteTransit(params as NetworkEvent);
      case "Network.webSocketCreated":
        return this.handlers.onWebSocket((params as { url: string }).url);
      case "Network.loadingFinished":
      case "Network.loadingFailed":
        this.#unfinished.delete((params as NetworkEvent).requestId);
        return;
      case "Target.attachedToTarget": {
        const attached = params as AttachedTarget;
        return await this.#takeOver(attached.sessionId, attached.targetInfo.type).catch(ignoreBrowserError);
      }
      case "Page.javascriptDialogOpening": {
        // We agree to nothing, except to leave the page.
        const accept = (params as { type: string }).type === "beforeunload";
        await this.connection.send("Page.handleJavaScriptDialog", { accept }, sessionId).catch(ignoreBrowserError);
        return;
      }
      case "Emulation.virtualTimeBudgetExpired":
        return this.#clockHasStopped?.();
      case "Inspector.targetCrashed":
        if (sessionId === this.#sessions[0]) throw new BrowserError("The browser's tab has crashed");
        return;
      case DISCONNECTED:
        throw new BrowserError("The browser has stopped");
    }
  }

  #noteTransit({ requestId, type }: NetworkEvent): void {
    // A document ends only once it is parsed, and the parser needs the page's clock to run.
    if (type === "Document") return;
    this.#unfinished.add(requestId);
    this.#lastTransitAt = performance.now();
  }

  async #answer(sessionId: string, paused: PausedRequest): Promise<void> {
    const { requestId } = paused;
    const response = await this.handlers.answer(requestOf(paused, this.#targetId));
    this.#lastTransitAt = performance.now();
    const send = (method: string, params: object) => this.connection.send(method, { requestId, ...params }, sessionId);
    // Any other `errorReason` would put the browser's error page in a document's place.
    const fail = () => send("Fetch.failRequest", { errorReason: "Aborted" });
    const sent = response ? send("Fetch.fulfillRequest", fulfilmentOf(response)).catch(fail) : fail();
    await sent.catch(ignoreBrowserError);
  }
}
