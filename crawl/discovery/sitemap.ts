/** Sitemaps and feeds: XML, indexes, plain text, RSS and Atom, gzipped or not. */
import { decodeEntities } from "../../html/entities.ts";

/** The protocol's limits, from sitemaps.org. */
export const SITEMAP_LIMITS = { urls: 50_000, bytes: 50 * 1024 * 1024 };

/** What a sitemap lists. */
export interface Sitemap {
  pages: string[];
  sitemaps: string[];
  /** Why the rest could not be read. */
  cut?: string;
}

const ROOTS = /^(urlset|sitemapindex|rss|rdf|feed)$/;
const SECTIONS = [["<!--", "-->"], ["<![CDATA[", "]]>"], ["<", ">"]];
const SLICE_BYTES = 16_384;

/** Notes that mention a URL or two are no sitemap. */
function isUrlList(start: string): boolean {
  const lines = start.split(/\s*[\r\n]\s*/).filter((line) => line && line[0] !== "#");
  return 2 * lines.filter((line) => /^https?:\/\/\S+$/i.test(line)).length > lines.length;
}

/** Takes a sitemap's text piece by piece, and holds no more of it than one unfinished tag or line. */
class Reader {
  readonly sitemap: Sitemap = { pages: [], sitemaps: [] };
  kind?: "xml" | "text" | "other";
  #rest = "";
  /** An unfinished piece is looked at again only once it has doubled, which keeps the time linear. */
  #enough = 2048;
  #prefix?: string;
  #record = "";
  #value?: string;

  feed(text: string, last = false): void {
    this.#rest += text;
    if (this.#rest.length < this.#enough && !last) return;
    if (!this.kind) this.#rest = this.#rest.trimStart();
    if (!this.#rest) return;
    this.kind ??= this.#rest[0] === "<" ? "xml" : isUrlList(this.#rest.slice(0, 2048)) ? "text" : "other";
    this.#rest = this.kind === "xml" ? this.#xml(this.#rest) : this.#lines(this.#rest + (last ? "\n" : ""));
    this.#enough = 2 * this.#rest.length;
    if (last && this.kind === "xml" && this.#prefix === undefined) this.kind = "other";
  }

  #add(url: string): void {
    const { pages, sitemaps } = this.sitemap;
    if (pages.length + sitemaps.length >= SITEMAP_LIMITS.urls) this.sitemap.cut = "It lists more than 50,000 URLs";
    else if (url.trim()) (this.#record === "sitemap" ? sitemaps : pages).push(url.trim());
  }

  #lines(text: string): string {
    const lines = text.split(/[\r\n]+/);
    const rest = lines.pop()!;
    for (const line of lines) if (/^https?:\/\/\S+$/i.test(line.trim())) this.#add(line);
    return rest;
  }

  #xml(text: string): string {
    for (let at = 0;;) {
      const start = text.indexOf("<", at);
      if (start < 0 || this.kind === "other") return text.slice(at);
      const [opening, closing] = SECTIONS.find(([opening]) => text.startsWith(opening, start))!;
      const end = text.indexOf(closing, start + opening.length);
      if (end < 0) return text.slice(at);
      const inside = text.slice(start + opening.length, end);
      if (this.#value !== undefined) {
        this.#value += decodeEntities(text.slice(at, start), true) + (closing === "]]>" ? inside : "");
      }
      if (opening === "<") this.#tag(inside);
      at = end + closing.length;
    }
  }

  #tag(tag: string): void {
    const [, slash, prefix = "", name] = /^(\/?)([\w.-]+:)?([\w.-]+)/.exec(tag.slice(0, 200).toLowerCase()) ?? [];
    if (!name) return;
    if (this.#prefix === undefined) {
      this.#prefix = name === "rdf" ? "" : prefix;
      if (!ROOTS.test(name)) this.kind = "other";
    }
    // Extensions have their own prefix: an `image:loc` is no page.
    if (prefix !== this.#prefix) return;
    if (this.#value !== undefined) this.#add(this.#value);
    this.#value = undefined;
    if (/^(url|sitemap|item|entry)$/.test(name) && !(name === "url" && this.#record === "item")) {
      this.#record = slash ? "" : name;
    }
    if (slash || !this.#record || name !== "loc" && name !== "link") return;
    const attribute = (name: string) =>
      new RegExp(`\\s${name} ?= ?(?:"([^"]*)"|'([^']*)')`).exec(tag)?.slice(1).join("");
    if (this.#record !== "entry") this.#value = tag.endsWith("/") ? undefined : "";
    else if ((attribute("rel") ?? "alternate") === "alternate") {
      this.#add(decodeEntities(attribute("href") ?? "", true));
    }
  }
}

/** Resolves to `undefined` if the body is no sitemap or feed. Of a broken one, what can be read is kept. */
export async function readSitemap(body: Uint8Array): Promise<Sitemap | undefined> {
  let stream = ReadableStream.from((function* (): Generator<Uint8Array<ArrayBuffer>> {
    for (let at = 0; at < body.length; at += SLICE_BYTES) yield body.slice(at, at + SLICE_BYTES);
  })());
  if (body[0] === 0x1f && body[1] === 0x8b) stream = stream.pipeThrough(new DecompressionStream("gzip"));
  const reader = new Reader();
  const decoder = new TextDecoder();
  let bytes = 0;
  try {
    for await (const chunk of stream) {
      reader.feed(decoder.decode(chunk.subarray(0, SITEMAP_LIMITS.bytes - bytes), { stream: true }));
      if ((bytes += chunk.length) > SITEMAP_LIMITS.bytes) reader.sitemap.cut = "It unpacks to more than 50 MiB";
      if (reader.sitemap.cut || reader.kind === "other") break;
    }
  } catch {
    reader.sitemap.cut = "Its gzip data is damaged";
  }
  reader.feed("", true);
  return reader.kind === "xml" || reader.kind === "text" && reader.sitemap.pages.length ? reader.sitemap : undefined;
}
