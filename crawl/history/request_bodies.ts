/**
 * The bodies of requests that are too large to be stored with them, such as a form with its view state. A request then
 * names its body by `bodyId`. The bodies are under no host, since a redirect may take one to another.
 */
import type { State } from "../../mod.ts";
import type { PassStore } from "../frontier/pass_store.ts";
import { listEntries } from "../frontier/records/queue_entry.ts";
import { type CrawlRequest, isRepeatable } from "../request.ts";
import { shortHash } from "../../common/short_hash.ts";
import { isLive, type PageBelief } from "./belief.ts";
import { TextShelf } from "./stored_text.ts";

/** 16,000 bytes in base64. A request's key depends on whether its body is inline, so this must not change. */
const LONGEST_INLINE_BODY = 21_336;
const NO_HOST = "";

export class RequestBodies {
  readonly #shelf: TextShelf;

  /** `base` is for a run that doesn't ask the site: the real crawl's bodies. */
  constructor(state: State, name: string, readonly base?: RequestBodies) {
    this.#shelf = new TextShelf(state, "request", name);
  }

  /** The request in a form that can be queued. A large body is durable by then. */
  async store<T extends CrawlRequest>(request: T): Promise<T> {
    const { body } = request;
    if (body === undefined || body.length <= LONGEST_INLINE_BODY) return request;
    const bodyId = shortHash(body);
    await this.#shelf.write(NO_HOST, bodyId, body);
    return { ...request, body: undefined, bodyId };
  }

  /** In base64. */
  async read(bodyId: string): Promise<string | undefined> {
    const stored = await this.#shelf.read(NO_HOST, bodyId);
    return stored?.text ?? await this.base?.read(bodyId);
  }

  /** Deletes the bodies that nothing will send again. One that is stored after `comparedAt` may be about to be queued. */
  async sweep(store: PassStore, beliefs: AsyncIterable<PageBelief>, comparedAt: number): Promise<void> {
    if (await this.#shelf.isEmpty()) return;
    const needed = new Set<string | undefined>();
    for (const host of store.hosts.values().filter(({ record }) => record.queued > 0)) {
      for await (const { bodyId } of listEntries(store.passOf(host), host.host)) needed.add(bodyId);
    }
    for await (const belief of beliefs) {
      const request = { url: belief.key, ...belief.route.request };
      if (isLive(belief) && isRepeatable(request)) needed.add(request.bodyId);
    }
    await this.#shelf.sweep((_host, id, { at }) => at <= comparedAt && !needed.has(id));
  }
}
