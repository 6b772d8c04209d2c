/** What a licence in Really Simple Licensing (RSL 1.0) refuses. These are decisions only, with no I/O. */
import { decodeEntities } from "../../html/entities.ts";
import { firstMatchingPattern, type OptOut, type Purpose } from "../../mod.ts";
import { PURPOSES } from "./opt_outs.ts";

/** Gives the uses that a document refuses for a URL. */
export type RslTerms = (url: URL) => OptOut[];

/** One `<license>`. The licences of a `<content>` are offers, of which a user takes one. */
interface Licence {
  /** Absent if it has no list, and so permits all that it doesn't prohibit. */
  permits?: Purpose[];
  prohibits: Purpose[];
  /** Whether it must be paid for, or be got from a licence server. Doorstep does neither. */
  mustBeObtained: boolean;
}

/** One `<content>`. */
interface Content {
  /** A pattern as in robots.txt. */
  path: string;
  /** Set if its `url` is a whole URL. */
  site?: string;
  hasServer: boolean;
  licences: Licence[];
}

/** RSL's words for a use, and those of the IETF's vocabulary, which its guides use too. */
const PURPOSES_OF_WORD = new Map<string, Purpose[]>([
  ["all", PURPOSES],
  ["ai-all", ["ai-input", "ai-train"]],
  ["ai-train", ["ai-train"]],
  ["train-ai", ["ai-train"]],
  ["ai-input", ["ai-input"]],
  ["ai-use", ["ai-input"]],
  ["search", ["search"]],
]);
const FREE_PAYMENTS = ["free", "attribution"];
const LONGEST_QUOTE = 200;

const COMMENT_OR_CDATA_MARK = /<!--[^]*?(?:-->|$)|<!\[CDATA\[|\]\]>/g;
/** A start tag and the text after it. In a feed, the name has a prefix. */
const START_TAG =
  /<(?:\w+:)?(?<name>content|license|permits|prohibits|payment)(?<attributes>\s[^<>]*)?\/?>(?<text>[^<]*)/g;
/** The templates in RSL's own guide have curly quotes. */
const ATTRIBUTE = /\s(?<name>url|server|type)\s*=\s*(?:["“”](?<double>[^"“”]*)|'(?<single>[^']*))/g;
const WHOLE_URL = /^(?<origin>https?:\/\/[^/?*$]+)\/?(?<rest>.*)/i;

function readAttributes(text: string): Record<string, string | undefined> {
  const pairs = text.matchAll(ATTRIBUTE).map(({ groups }) => {
    const { name, double, single } = groups!;
    return [name, decodeEntities(double ?? single, true).trim()];
  });
  return Object.fromEntries(pairs);
}

/** An author who writes the site's URL isn't careful about the scheme, the port or `www.`. */
function siteOf({ hostname }: URL): string {
  return hostname.replace(/^www\./, "");
}

/** An empty `url` stands for whatever has named the document. */
function placeOf(url: string): Pick<Content, "path" | "site"> {
  const whole = WHOLE_URL.exec(url)?.groups;
  const origin = whole && URL.parse(whole.origin);
  return origin ? { path: `/${whole.rest}`, site: siteOf(origin) } : { path: url };
}

function purposesNamedIn(text: string): Purpose[] {
  const words = text.toLowerCase().split(/[\s,]+/);
  return [...new Set(words.flatMap((word) => PURPOSES_OF_WORD.get(word) ?? []))];
}

/** Takes in an element inside a `<license>`. Lists of users and of countries are passed over. */
function addTerm(licence: Licence, name: string, type: string | undefined, text: string): void {
  if (name === "payment") {
    licence.mustBeObtained ||= !FREE_PAYMENTS.includes(type ?? "free");
    return;
  }
  if (type !== undefined && type !== "usage") return;
  const list = name === "permits" ? "permits" : "prohibits";
  licence[list] = [...new Set([...licence[list] ?? [], ...purposesNamedIn(text)])];
}

/** Each element belongs to the last `<content>` and `<license>` before it, so end tags don't matter. */
function readContents(xml: string): Content[] {
  const contents: Content[] = [];
  for (const { groups } of xml.replace(COMMENT_OR_CDATA_MARK, "").matchAll(START_TAG)) {
    const { name, attributes = "", text } = groups!;
    const { url = "", server, type } = readAttributes(attributes);
    const content = contents.at(-1);
    const licence = content?.licences.at(-1);
    if (name === "content") contents.push({ ...placeOf(url), hasServer: Boolean(server), licences: [] });
    else if (name === "license") content?.licences.push({ prohibits: [], mustBeObtained: content.hasServer });
    else if (licence) addTerm(licence, name, type, text);
  }
  return contents.filter(({ licences }) => licences.length > 0);
}

/** Why no licence lets us use the content for a purpose, if none does. */
function whyRefused(licences: Licence[], purpose: Purpose): string | undefined {
  if (licences.some(({ prohibits }) => prohibits.includes(purpose))) return `prohibits ${purpose}`;
  const permitting = licences.filter(({ permits }) => permits?.includes(purpose) ?? true);
  if (permitting.length === 0) return `doesn't permit ${purpose}`;
  const isFree = permitting.some(({ mustBeObtained }) => !mustBeObtained);
  return isFree ? undefined : `asks for a payment or a licence server's leave for ${purpose}`;
}

/** `source` begins each rule, and says where the document is. The longest `url` that matches decides. */
export function parseRsl(xml: string, source: string): RslTerms {
  const contents = readContents(xml).map((content) => ({ ...content, indexIn: firstMatchingPattern([content.path]) }));
  contents.sort((one, other) => other.path.length - one.path.length);
  return (url) => {
    const site = siteOf(url);
    const matching = contents.filter((content) => (content.site ?? site) === site && content.indexIn(url) === 0);
    if (matching.length === 0) return [];
    const { path } = matching[0];
    const deciding = matching.filter((content) => content.path.length === path.length);
    const licences = deciding.flatMap((content) => content.licences);
    return PURPOSES.flatMap((purpose) => {
      const why = whyRefused(licences, purpose);
      return why ? [{ purpose, rule: `${source}: ${why} for ${path.slice(0, LONGEST_QUOTE) || "this page"}` }] : [];
    });
  };
}
