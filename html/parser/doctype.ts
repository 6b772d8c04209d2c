/** Reads a `<!DOCTYPE>`, and tells whether it puts the page in quirks mode. */
import { asciiLowerCase, isSpace, skipSpace } from "../ascii.ts";
import type { DoctypeToken } from "./tokens.ts";

interface Identifier {
  value: string;
  /** The position after its closing quote and any white space. Undefined if the quote is missing. */
  end: number | undefined;
}

function readIdentifier(text: string, at: number): Identifier | undefined {
  const quote = text[at];
  if (quote !== '"' && quote !== "'") return undefined;
  const closing = text.indexOf(quote, at + 1);
  if (closing < 0) return { value: text.slice(at + 1), end: undefined };
  return { value: text.slice(at + 1, closing), end: skipSpace(text, closing + 1) };
}

/**
 * HTML standard, §13.2.5.53 to 68. In each of these states `>` ends the token, so `text` is all that comes
 * before it.
 */
export function readDoctype(text: string): DoctypeToken {
  const token: DoctypeToken = {
    type: "doctype",
    name: undefined,
    publicId: undefined,
    systemId: undefined,
    forceQuirks: true,
  };

  const nameStart = skipSpace(text, 0);
  if (nameStart === text.length) return token;
  let at = nameStart;
  while (at < text.length && !isSpace(text.charCodeAt(at))) at++;
  token.name = asciiLowerCase(text.slice(nameStart, at));
  at = skipSpace(text, at);
  if (at === text.length) return wellFormed(token);

  const keyword = asciiLowerCase(text.slice(at, at + "public".length));
  if (keyword !== "public" && keyword !== "system") return token;
  at = skipSpace(text, at + keyword.length);

  if (keyword === "public") {
    const publicId = readIdentifier(text, at);
    token.publicId = publicId?.value;
    if (publicId?.end === undefined) return token;
    at = publicId.end;
    if (at === text.length) return wellFormed(token);
  }

  const systemId = readIdentifier(text, at);
  token.systemId = systemId?.value;
  return systemId?.end === undefined ? token : wellFormed(token);
}

function wellFormed(token: DoctypeToken): DoctypeToken {
  token.forceQuirks = false;
  return token;
}

const QUIRKY_PUBLIC_IDS = ["-//w3o//dtd w3 html strict 3.0//en//", "-/w3c/dtd html 4.0 transitional/en", "html"];
const QUIRKY_SYSTEM_ID = "http://www.ibm.com/data/dtd/v11/ibmxhtml1-transitional.dtd";
const QUIRKY_WITHOUT_SYSTEM_ID = ["-//w3c//dtd html 4.01 frameset//", "-//w3c//dtd html 4.01 transitional//"];
const QUIRKY_PREFIXES = [
  "+//silmaril//dtd html pro v0r11 19970101//",
  "-//as//dtd html 3.0 aswedit + extensions//",
  "-//advasoft ltd//dtd html 3.0 aswedit + extensions//",
  "-//ietf//dtd html 2.0 level 1//",
  "-//ietf//dtd html 2.0 level 2//",
  "-//ietf//dtd html 2.0 strict level 1//",
  "-//ietf//dtd html 2.0 strict level 2//",
  "-//ietf//dtd html 2.0 strict//",
  "-//ietf//dtd html 2.0//",
  "-//ietf//dtd html 2.1e//",
  "-//ietf//dtd html 3.0//",
  "-//ietf//dtd html 3.2 final//",
  "-//ietf//dtd html 3.2//",
  "-//ietf//dtd html 3//",
  "-//ietf//dtd html level 0//",
  "-//ietf//dtd html level 1//",
  "-//ietf//dtd html level 2//",
  "-//ietf//dtd html level 3//",
  "-//ietf//dtd html strict level 0//",
  "-//ietf//dtd html strict level 1//",
  "-//ietf//dtd html strict level 2//",
  "-//ietf//dtd html strict level 3//",
  "-//ietf//dtd html strict//",
  "-//ietf//dtd html//",
  "-//metrius//dtd metrius presentational//",
  "-//microsoft//dtd internet explorer 2.0 html strict//",
  "-//microsoft//dtd internet explorer 2.0 html//",
  "-//microsoft//dtd internet explorer 2.0 tables//",
  "-//microsoft//dtd internet explorer 3.0 html strict//",
  "-//microsoft//dtd internet explorer 3.0 html//",
  "-//microsoft//dtd internet explorer 3.0 tables//",
  "-//netscape comm. corp.//dtd html//",
  "-//netscape comm. corp.//dtd strict html//",
  "-//o'reilly and associates//dtd html 2.0//",
  "-//o'reilly and associates//dtd html extended 1.0//",
  "-//o'reilly and associates//dtd html extended relaxed 1.0//",
  "-//sq//dtd html 2.0 hotmetal + extensions//",
  "-//softquad software//dtd hotmetal pro 6.0::19990601::extensions to html 4.0//",
  "-//softquad//dtd hotmetal pro 4.0::19971010::extensions to html 4.0//",
  "-//spyglass//dtd html 2.0 extended//",
  "-//sun microsystems corp.//dtd hotjava html//",
  "-//sun microsystems corp.//dtd hotjava strict html//",
  "-//w3c//dtd html 3 1995-03-24//",
  "-//w3c//dtd html 3.2 draft//",
  "-//w3c//dtd html 3.2 final//",
  "-//w3c//dtd html 3.2//",
  "-//w3c//dtd html 3.2s draft//",
  "-//w3c//dtd html 4.0 frameset//",
  "-//w3c//dtd html 4.0 transitional//",
  "-//w3c//dtd html experimental 19960712//",
  "-//w3c//dtd html experimental 970421//",
  "-//w3c//dtd w3 html//",
  "-//w3o//dtd w3 html 3.0//",
  "-//webtechs//dtd mozilla html 2.0//",
  "-//webtechs//dtd mozilla html//",
];

/** §13.2.6.4.1. Limited-quirks mode changes only layout, so it counts as no quirks. */
export function asksForQuirksMode(doctype: DoctypeToken): boolean {
  if (doctype.forceQuirks || doctype.name !== "html") return true;
  const publicId = asciiLowerCase(doctype.publicId ?? "");
  if (QUIRKY_PUBLIC_IDS.includes(publicId)) return true;
  if (QUIRKY_PREFIXES.some((prefix) => publicId.startsWith(prefix))) return true;
  if (doctype.systemId !== undefined) return asciiLowerCase(doctype.systemId) === QUIRKY_SYSTEM_ID;
  return QUIRKY_WITHOUT_SYSTEM_ID.some((prefix) => publicId.startsWith(prefix));
}
