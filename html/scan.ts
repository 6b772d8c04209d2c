/** What a page's HTML says: links, title, meta tags, JSON-LD and visible text. */
import { Buffer } from "node:buffer";
import { decodeEntities } from "./entities.ts";
import { type Attributes, passOver, tokenize } from "./scan_tokens.ts";

/** A link as it is written, without its fragment. */
export interface RawLink {
  href: string;
  /** In lower case. */
  rel: string;
}

/** The result of {@linkcode scanHtml}. */
export interface Scan {
  base?: string;
  title?: string;
  canonical?: string;
  /** Each different link once. */
  links: RawLink[];
  /** Whether there were more links than the limit. */
  cut: boolean;
  /** Name (or property) in lower case, and content. */
  meta: [string, string][];
  jsonLd: string[];
}

const DULL = passOver(["area", "frame", "base", "link", "meta", "svg", "template"]);
const INLINE =
  /^(a|abbr|b|bd[io]|cite|code|data|em|font|i|kbd|label|mark|q|s|small|span|strong|su[bp]|time|u|var|wbr)$/;
const LONGEST_TITLE = 2000;
const MOST_META = 1000;

const squeeze = (text: string): string => text.replace(/[\t\n\f\r ]+/g, " ").trim();

/** Whether a `rel` holds a keyword. */
export const hasRel = (rel: string, keyword: string): boolean => rel !== "" && rel.split(/[\s,]+/).includes(keyword);

const fromUtf8 = (piece: string): string => /[\x80-\xff]/.test(piece) ? Buffer.from(piece, "latin1").toString() : piece;

/**
 * Reads a document once, keeping at most `maxLinks` different links. UTF-8 can be given as bytes, which takes half
 * the time: markup is ASCII, so only the pieces that are kept need decoding.
 */
export function scanHtml(source: string | Uint8Array, maxLinks: number): Scan {
  const [html, recode] = typeof source === "string"
    ? [source, String]
    : [Buffer.from(source.buffer, source.byteOffset, source.length).toString("latin1"), fromUtf8];
  const scan: Scan = { links: [], cut: false, meta: [], jsonLd: [] };
  const seen = new Set<string>();
  const depth = { svg: 0, template: 0 };
  let last: string | undefined;

  function link(target: string | undefined, rel = ""): void {
    if (target === undefined) return;
    const fragment = target.indexOf("#");
    const href = fragment < 0 ? target : target.slice(0, fragment);
    const key = rel ? `${href}#${rel}` : href;
    if (seen.has(key)) return;
    if (seen.size >= maxLinks) return void (scan.cut = true);
    seen.add(key);
    scan.links.push({ href, rel: rel.toLowerCase() });
  }

  function meta(attributes: Attributes): void {
    const [name, content] = [attributes.get("name") ?? attributes.get("property"), attributes.get("content")];
    if (content === undefined) return;
    if (name && scan.meta.length < MOST_META) scan.meta.push([name.trim().toLowerCase(), content]);
    if (attributes.get("http-equiv")?.toLowerCase() !== "refresh") return;
    link(/^[\d.]+ ?[;,] ?(?:url ?= ?)?['"]?([^'"]+)/i.exec(squeeze(content))?.[1]);
  }

  tokenize(html, {
    dull: DULL,
    recode,
    link: (href) => href === last || depth.template || link(last = href),
    open(name, attributes, content, selfClosing): void {
      if (name === "template" || name === "svg" && !selfClosing) depth[name]++;
      if (depth.template) return;
      if (name === "a" || name === "area") link(attributes.get("href"), attributes.get("rel"));
      else if (name === "frame") link(attributes.get("src"));
      else if (name === "base") scan.base ??= attributes.get("href");
      else if (name === "meta") meta(attributes);
      else if (name === "title" && !depth.svg) {
        scan.title ??= squeeze(decodeEntities(recode(content))).slice(0, LONGEST_TITLE);
      } else if (name === "script" && /^\s*application\/ld\+json/i.test(attributes.get("type") ?? "")) {
        scan.jsonLd.push(recode(content));
      } else if (name === "link") {
        const rel = attributes.get("rel")?.toLowerCase() ?? "";
        if (hasRel(rel, "canonical")) scan.canonical ??= attributes.get("href");
        if (hasRel(rel, "next")) link(attributes.get("href"), rel);
      }
    },
    close(name): void {
      if ((name === "template" || name === "svg") && depth[name]) depth[name]--;
    },
  });
  return scan;
}

/** The text that a reader sees, a line for each block. */
export function visibleText(html: string): string {
  const lines = [""];
  let templates = 0;
  function edge(name: string, step: number): void {
    if (name === "template") templates = Math.max(0, templates + step);
    if (name === "td" || name === "th") lines[lines.length - 1] += " ";
    else if (!INLINE.test(name) && lines.at(-1)) lines.push("");
  }
  tokenize(html, {
    open: (name) => edge(name, 1),
    close: (name) => edge(name, -1),
    text: (raw) => void (templates || (lines[lines.length - 1] += decodeEntities(raw))),
  });
  return lines.map(squeeze).filter(Boolean).join("\n");
}
