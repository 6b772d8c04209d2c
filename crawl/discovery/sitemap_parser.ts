/** Finds the URLs in the text of a sitemap, a sitemap index, a plain list, or an RSS or Atom feed. */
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

const ROOT_ELEMENTS = new Set(["urlset", "sitemapindex", "rss", "rdf", "feed"]);
/** The element that holds one URL in a sitemap, in an index, in RSS and in Atom. */
const RECORD_ELEMENTS = new Set(["url", "sitemap", "item", "entry"]);
/** What can begin at a `<`. A tag comes last, since the others begin as it does. */
const MARKUP = [
  { kind: "comment", opening: "<!--", closing: "-->" },
  { kind: "cdata", opening: "<![CDATA[", closing: "]]>" },
  { kind: "tag", opening: "<", closing: ">" },
] as const;
/** The slash of an end tag, the namespace prefix with its colon, and the name. */
const TAG_NAME = /^(\/?)([\w.-]+:)?([\w.-]+)/;
const URL_LINE = /^https?:\/\/\S+$/i;
/** The format is judged by this many characters. */
const SAMPLE_LENGTH = 2048;

type Format = "xml" | "text" | "other";

function formatOf(text: string): Format {
  if (text.startsWith("<")) return "xml";
  const lines = text.slice(0, SAMPLE_LENGTH).split(/\s*[\r\n]\s*/).filter((line) => line && !line.startsWith("#"));
  const urls = lines.filter((line) => URL_LINE.test(line));
  // Notes that mention a URL or two are no sitemap.
  return urls.length > lines.length / 2 ? "text" : "other";
}

function attributeOf(tag: string, name: string): string | undefined {
  const match = new RegExp(`\\s${name} ?= ?(?:"([^"]*)"|'([^']*)')`).exec(tag);
  if (!match) return undefined;
  const [, doubleQuoted, singleQuoted] = match;
  return doubleQuoted ?? singleQuoted;
}

/** Takes a sitemap's text piece by piece, and holds no more of it than one unfinished tag or line. */
export class SitemapParser {
  readonly #sitemap: Sitemap = { pages: [], sitemaps: [] };
  #format?: Format;
  #unparsed = "";
  /** Parsing waits until `#unparsed` is this long. */
  #parseAtLength = SAMPLE_LENGTH;
  /** The namespace prefix of the format's own elements. It is `undefined` until the root element has been read. */
  #prefix?: string;
  /** Which of `RECORD_ELEMENTS` is open. */
  #record?: string;
  /** The text so far of the `loc` or `link` element that is open. */
  #urlText?: string;

  /** Whether more text would be of no use. */
  get isDone(): boolean {
    return this.#sitemap.cut !== undefined || this.#format === "other";
  }

  write(text: string): void {
    this.#unparsed += text;
    if (this.#unparsed.length >= this.#parseAtLength) this.#parse({ isLast: false });
  }

  /** Records why the rest of the text can't be read. */
  cutShort(why: string): void {
    this.#sitemap.cut = why;
  }

  /** Call it after the last piece. Returns `undefined` if the text was no sitemap or feed. */
  end(): Sitemap | undefined {
    this.#parse({ isLast: true });
    if (this.#format === "xml") return this.#sitemap;
    if (this.#format === "text" && this.#sitemap.pages.length > 0) return this.#sitemap;
    return undefined;
  }

  #parse({ isLast }: { isLast: boolean }): void {
    if (!this.#format) this.#unparsed = this.#unparsed.trimStart();
    if (!this.#unparsed) return;
    this.#format ??= formatOf(this.#unparsed);
    if (this.#format === "xml") this.#unparsed = this.#parseXml(this.#unparsed);
    else if (this.#format === "text") {
      this.#unparsed = this.#parseLines(isLast ? `${this.#unparsed}\n` : this.#unparsed);
    }
    // An unfinished tag or line is looked at again only once it has doubled, so a huge one takes linear time.
    this.#parseAtLength = 2 * this.#unparsed.length;
    const hasRoot = this.#prefix !== undefined;
    if (isLast && this.#format === "xml" && !hasRoot) this.#format = "other";
  }

  /** Returns the unfinished last line. */
  #parseLines(text: string): string {
    const lines = text.split(/[\r\n]+/);
    const unfinished = lines.pop()!;
    for (const line of lines) {
      if (URL_LINE.test(line.trim())) this.#addUrl(line);
    }
    return unfinished;
  }

  /** Returns what follows the last complete piece of markup. */
  #parseXml(text: string): string {
    let position = 0;
    while (this.#format === "xml") {
      const start = text.indexOf("<", position);
      if (start < 0) break;
      const { kind, opening, closing } = MARKUP.find(({ opening }) => text.startsWith(opening, start))!;
      const end = text.indexOf(closing, start + opening.length);
      if (end < 0) break;
      const inside = text.slice(start + opening.length, end);
      if (this.#urlText !== undefined) {
        this.#urlText += decodeEntities(text.slice(position, start), true);
        if (kind === "cdata") this.#urlText += inside;
      }
      if (kind === "tag") this.#readTag(inside);
      position = end + closing.length;
    }
    return text.slice(position);
  }

  /** `tag` is what stands between `<` and `>`. */
  #readTag(tag: string): void {
    const match = TAG_NAME.exec(tag.slice(0, 200).toLowerCase());
    // It is `<?xml ...?>` or a doctype.
    if (!match) return;
    const [, slash, prefix = "", name] = match;
    const isEndTag = slash === "/";
    if (this.#prefix === undefined) this.#readRoot(prefix, name);
    // Extensions have their own prefix: an `image:loc` is no page.
    if (prefix !== this.#prefix) return;

    // Any tag ends a URL's text, so that a missing end tag loses nothing.
    if (this.#urlText !== undefined) this.#addUrl(this.#urlText);
    this.#urlText = undefined;

    // A `url` inside an RSS item is one of its details, such as an image's address.
    const isItemDetail = name === "url" && this.#record === "item";
    if (RECORD_ELEMENTS.has(name) && !isItemDetail) this.#record = isEndTag ? undefined : name;
    if (!isEndTag && this.#record && (name === "loc" || name === "link")) this.#openUrlElement(tag);
  }

  #readRoot(prefix: string, name: string): void {
    // In RSS 1.0 the root is `rdf:RDF`, but the items have no prefix.
    this.#prefix = name === "rdf" ? "" : prefix;
    if (!ROOT_ELEMENTS.has(name)) this.#format = "other";
  }

  #openUrlElement(tag: string): void {
    if (this.#record === "entry") {
      // Atom has the URL in an attribute. A link with another `rel` leads to comments or media, not to the page.
      const rel = attributeOf(tag, "rel") ?? "alternate";
      if (rel === "alternate") this.#addUrl(decodeEntities(attributeOf(tag, "href") ?? "", true));
      return;
    }
    const isEmptyElement = tag.endsWith("/");
    if (!isEmptyElement) this.#urlText = "";
  }

  #addUrl(text: string): void {
    const { pages, sitemaps } = this.#sitemap;
    if (pages.length + sitemaps.length >= SITEMAP_LIMITS.urls) {
      this.cutShort("It lists more than 50,000 URLs");
      return;
    }
    const url = text.trim();
    if (!url) return;
    if (this.#record === "sitemap") sitemaps.push(url);
    else pages.push(url);
  }
}
