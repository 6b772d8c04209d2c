/** Finds the URLs in the text of a sitemap, a sitemap index, a plain list, or an RSS or Atom feed. */
import { decodeEntities } from "../../html/entities.ts";
import { sitemapTime } from "./sitemap_dates.ts";

/** The protocol's limits, from sitemaps.org. */
export const SITEMAP_LIMITS = { urls: 50_000, bytes: 50 * 1024 * 1024 };

/** What a sitemap lists. */
export interface Sitemap {
  pages: string[];
  sitemaps: string[];
  /** When a page or a sitemap last changed, in milliseconds since 1970, by its URL as it stands in the two lists. */
  lastModified: Map<string, number>;
  /** Present for RSS and Atom, which hold content of their own besides URLs. */
  isFeed?: true;
  /** Why the rest could not be read. */
  cut?: string;
}

const FEED_ROOTS = ["rss", "rdf", "feed"];
const ROOT_ELEMENTS = new Set(["urlset", "sitemapindex", ...FEED_ROOTS]);
/** The element that holds one URL in a sitemap, in an index, in RSS and in Atom. */
const RECORD_ELEMENTS = new Set(["url", "sitemap", "item", "entry"]);
/** The elements of a record whose text is read, by what that text is. */
const FIELD_ELEMENTS = new Map<string, Field>([
  ["loc", "url"],
  ["link", "url"],
  ["guid", "guid"],
  ["lastmod", "date"],
  ["updated", "date"],
  ["pubdate", "date"],
]);
/** The extensions that give an RSS item its date. */
const DATE_EXTENSIONS = new Set(["dc:date", "atom:updated"]);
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
/** A base is repeated in every URL, so a huge one would take time and memory out of all proportion. */
const LONGEST_BASE = 2000;

type Format = "xml" | "text" | "other";
/** `bare` is text that stands in the record itself, in no element. */
type Field = "url" | "guid" | "date" | "bare";

/** What has been read of one of `RECORD_ELEMENTS`. */
interface OpenRecord {
  name: string;
  /** The `xml:base` in force. */
  base?: string;
  urls: string[];
  /** A guid or bare text that looks like a URL. It counts only if the record has no proper URL. */
  fallbackUrl?: string;
  modifiedAt?: number;
  /** Whether Atom's `source` is open, whose links and dates are those of another feed. */
  isInSource?: boolean;
}

/** The base URL inside an element. `outer` is the one around it. */
function baseInside(tag: string, outer: string | undefined, documentUrl: string | undefined): string | undefined {
  // This runs for every record, and the search for an attribute is slow.
  const own = tag.includes("xml:base") ? attributeOf(tag, "xml:base") : undefined;
  if (own === undefined) return outer;
  const base = URL.parse(decodeEntities(own, true), outer ?? documentUrl)?.href;
  return base && base.length <= LONGEST_BASE ? base : outer;
}

function formatOf(text: string): Format {
  if (text.startsWith("<")) return "xml";
  const lines = text.slice(0, SAMPLE_LENGTH).split(/\s*[\r\n]\s*/).filter((line) => line && !line.startsWith("#"));
  const urls = lines.filter((line) => URL_LINE.test(line));
  // Notes that mention a URL or two are no sitemap.
  return urls.length > lines.length / 2 ? "text" : "other";
}

function attributeOf(tag: string, name: string): string | undefined {
  const match = new RegExp(`\\s${name}\\s*=\\s*(?:"([^"]*)"|'([^']*)')`, "i").exec(tag);
  if (!match) return undefined;
  const [, doubleQuoted, singleQuoted] = match;
  return doubleQuoted ?? singleQuoted;
}

/** Takes a sitemap's text piece by piece, and holds no more of it than one unfinished tag or line. */
export class SitemapParser {
  readonly #sitemap: Sitemap = { pages: [], sitemaps: [], lastModified: new Map() };
  #format?: Format;
  #unparsed = "";
  /** Parsing waits until `#unparsed` is this long. */
  #parseAtLength = SAMPLE_LENGTH;
  /** The namespace prefix of the format's own elements. It is `undefined` until the root element has been read. */
  #prefix?: string;
  /** The root element's name with its prefix, and whether its end tag has been read. */
  #root?: string;
  #isComplete = false;
  /** The `xml:base` of the root, or of RSS's `channel`. */
  #base?: string;
  #record?: OpenRecord;
  /** The field that is open, with its text so far. */
  #field?: { kind: Field; text: string };

  constructor(readonly url?: string) {}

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
    this.#sitemap.cut ??= why;
  }

  /** Call it after the last piece. Returns `undefined` if the text was no sitemap or feed. */
  end(): Sitemap | undefined {
    this.#parse({ isLast: true });
    if (this.#format === "xml") {
      this.#closeRecord();
      // A script that dies half way leaves a sitemap that looks good, but lacks pages that still exist.
      if (!this.#isComplete) this.cutShort("It ends before its closing tag");
      return this.#sitemap;
    }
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
      if (URL_LINE.test(line.trim())) this.#addUrl(line.trim());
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
      if (this.#field) {
        this.#field.text += decodeEntities(text.slice(position, start), true);
        if (kind === "cdata") this.#field.text += inside;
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
    const isEmptyElement = tag.endsWith("/");
    if (this.#prefix === undefined) this.#readRoot(prefix, name, tag);
    if (prefix + name === this.#root) this.#isComplete = isEndTag || isEmptyElement;

    // Any tag ends a field's text, so that a missing end tag loses nothing.
    this.#closeField();
    const opensText = !isEndTag && !isEmptyElement;
    // Extensions have their own prefix: an `image:loc` is no page.
    if (prefix !== this.#prefix) {
      if (this.#record && opensText && DATE_EXTENSIONS.has(prefix + name)) this.#openField("date");
      return;
    }

    // A `url` inside an RSS item is one of its details, such as an image's address.
    const isDetail = name === "url" && (this.#record?.name === "item" || this.#record?.name === "entry");
    if (RECORD_ELEMENTS.has(name) && !isDetail) {
      this.#closeRecord();
      if (opensText) this.#openRecord(name, tag);
    } else if (!this.#record) {
      if (name === "channel") this.#base = baseInside(tag, this.#base, this.url);
    } else if (name === "source") {
      this.#record.isInSource = opensText;
    } else if (isEndTag) {
      this.#openBareText();
    } else if (!this.#record.isInSource) {
      this.#readRecordElement(this.#record, name, tag);
    }
  }

  #readRoot(prefix: string, name: string, tag: string): void {
    // In RSS 1.0 the root is `rdf:RDF`, but the items have no prefix.
    this.#prefix = name === "rdf" ? "" : prefix;
    this.#root = prefix + name;
    this.#base = baseInside(tag, undefined, this.url);
    if (!ROOT_ELEMENTS.has(name)) this.#format = "other";
    if (FEED_ROOTS.includes(name)) this.#sitemap.isFeed = true;
  }

  #openRecord(name: string, tag: string): void {
    this.#record = { name, urls: [], base: baseInside(tag, this.#base, this.url) };
    this.#openBareText();
  }

  /** Some sites put the URL straight into `sitemap` or `url`. Outside a `urlset`, a `url` is a feed's logo. */
  #openBareText(): void {
    const name = this.#record?.name;
    if (name === "sitemap" || name === "url" && this.#root!.endsWith("urlset")) this.#openField("bare");
  }

  #readRecordElement(record: OpenRecord, name: string, tag: string): void {
    if (record.name === "entry" && name === "link") {
      // Atom has the URL in an attribute. A link with another `rel` leads to comments or media, not to the page.
      const rel = attributeOf(tag, "rel") ?? "alternate";
      const href = decodeEntities(attributeOf(tag, "href") ?? "", true);
      if (rel === "alternate") this.#noteUrl(record, href, baseInside(tag, record.base, this.url));
      return;
    }
    const kind = FIELD_ELEMENTS.get(name);
    // Such a guid is only a name, even where it looks like a URL.
    if (kind === "guid" && attributeOf(tag, "isPermaLink")?.toLowerCase() === "false") return;
    if (kind && !tag.endsWith("/")) this.#openField(kind);
  }

  #openField(kind: Field): void {
    this.#field = { kind, text: "" };
  }

  #closeField(): void {
    const record = this.#record;
    if (!this.#field || !record) return;
    const { kind } = this.#field;
    const text = this.#field.text.trim();
    this.#field = undefined;
    if (kind === "url") {
      this.#noteUrl(record, text, record.base);
    } else if (kind === "date") {
      const time = sitemapTime(text);
      if (time !== undefined) record.modifiedAt = Math.max(time, record.modifiedAt ?? time);
    } else if (URL_LINE.test(text)) {
      record.fallbackUrl ??= text;
    }
  }

  #noteUrl(record: OpenRecord, text: string, base: string | undefined): void {
    const href = text.trim();
    if (!href || record.urls.length > SITEMAP_LIMITS.urls) return;
    const isRelative = base !== undefined && !URL_LINE.test(href);
    record.urls.push(isRelative ? URL.parse(href, base)?.href ?? href : href);
  }

  #closeRecord(): void {
    if (!this.#record) return;
    const { urls, fallbackUrl } = this.#record;
    if (urls.length === 0 && fallbackUrl) urls.push(fallbackUrl);
    for (const url of urls) this.#addUrl(url, this.#record);
    this.#record = undefined;
  }

  #addUrl(url: string, record?: OpenRecord): void {
    const { pages, sitemaps, lastModified } = this.#sitemap;
    if (pages.length + sitemaps.length >= SITEMAP_LIMITS.urls) {
      this.cutShort("It lists more than 50,000 URLs");
      return;
    }
    if (record?.name === "sitemap") sitemaps.push(url);
    else pages.push(url);
    const time = record?.modifiedAt;
    if (time !== undefined) lastModified.set(url, Math.max(time, lastModified.get(url) ?? time));
  }
}
