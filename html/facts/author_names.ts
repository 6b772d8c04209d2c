/** Takes the names out of a byline, such as "By Ada Lovelace and Charles Babbage | 5 min read". */
import { datesIn } from "./dates.ts";
import { anyPhrase, longPattern, oneLine } from "./wording.ts";

/** The pattern of the words that lead up to a name. */
export const BY = longPattern(String.raw`(?:(?:written|posted|published|authored|words|story|text|article|created
  |started|geschrieben|verfasst|erstellt|veröffentlicht|gepostet|ein (?:beitrag|artikel|kommentar)|eine kolumne|écrit
  |publié|escrito|publicado) )?(?:by|von|par|por|door)(?::| |$)
  |(?:authors?|autor(?:in|en|a)?|auteur|autore|text)\s?:`).source;

const LEAD_IN = new RegExp(String.raw`^(?:${BY}|(?:about )?(?:the )?(?:author|autor(?:in)?)\b)\s*`, "iu");

/** What ends the names, and begins a date, a title or a count. */
const END = longPattern(
  String.raw`\s[-–—/]\s|[|•·(\n\t]|\s\d
    |\s(?:on|am|le|in|at|for|is|für|im|updated|published|posted|last|reviewed|edited)(?:[\s:]|$)`,
  "i",
);

/** As catalogues have it: "Lovelace, Ada". */
const SURNAME_FIRST = /^([\p{L}-]+), (\p{Lu}\p{Ll}+(?: \p{Lu}\.?)?)$/u;

const JOINER = /\s?[,;&]\s?|\s(?:and|und|et|y|with)\s/i;

/** What follows a name after a comma, or stands where a name should. */
const NO_NAME = anyPhrase(
  `^(?:ph\\.?d|m\\.?d|rdn?|mba|m\\.?sc?|cfa|cfp|cpa|jr|authors?|unknown|anonymous|guest|null|undefined|none
    |user|by|von|par|por|name|publisher|published|posted|veröffentlicht|publiziert)\\.?$|^(?:sr|senior|chief
    |head|director|founder|co-?founder|ceo|cto|vp|contribut\\p{L}+)|(?:writer|editor|reporter|correspondent
    |manager|specialist|expert|columnist| by)$|comments?|kommentare?|read more|view all|all posts|follow|share
    |subscribe|log ?in|sign (?:in|up)`,
);

const LONGEST = { byline: 300, name: 50, wordsInName: 5 };

/** The names in a byline. A text that is a sentence, an address or a date has none. */
export function namesIn(byline: string): string[] {
  const start = byline.slice(0, LONGEST.byline).replaceAll("\u00a0", " ").trim().replace(LEAD_IN, "");
  const names = start.slice(0, datesIn(start, "en")[0]?.start).split(END)[0];
  const parts = names.replace(SURNAME_FIRST, "$2 $1").split(JOINER).map((part) =>
    oneLine(part.replace(/^(?:and |@)|[:,\s-]+$/g, "")) ?? ""
  );
  return isName(parts[0]) ? parts.filter(isName) : [];
}

function isName(text: string): boolean {
  const isShort = text.length <= LONGEST.name && text.split(" ").length <= LONGEST.wordsInName;
  // One word in lower case may be a user's name. Several are a phrase.
  const isPhrase = /^\p{Ll}.* /u.test(text);
  return isShort && !isPhrase && /\p{L}.*\p{L}/u.test(text) && !/[@/:{}<>?!=]|^www\./.test(text) && !NO_NAME.test(text);
}
