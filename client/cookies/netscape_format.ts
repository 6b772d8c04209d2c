/** The cookie files of curl and wget. A line has a host, a flag for subdomains, a path, Secure, expiry, name and value. */
import { Buffer } from "node:buffer";
import { isIPv6 } from "node:net";
import { fromByteString } from "../byte_string.ts";
import { type Cookie, hasControlCharacter, trimBlanks } from "./cookie.ts";
import { type CookieFile, expirySeconds, parseExpiry, parseHost, setterToSave } from "./file_fields.ts";

const HEADER = "# Netscape HTTP Cookie File";
const HTTP_ONLY_MARK = "#HttpOnly_";
/** The format has no field for the host that set a cookie, so a comment on the line before has it. */
const SETTER_MARK = "# Set by ";
const FIELDS_BEFORE_VALUE = 6;

/** The fields of a line. The value may be missing if it is empty, since editors remove a tab at the end of a line. */
function splitFields(line: string): string[] {
  const fields = line.split("\t");
  if (fields.length >= FIELDS_BEFORE_VALUE) {
    const value = fields.slice(FIELDS_BEFORE_VALUE).join("\t");
    return [...fields.slice(0, FIELDS_BEFORE_VALUE), value].map(trimBlanks);
  }
  // A file that was pasted from a terminal has spaces for its tabs. Its value may have spaces of its own.
  const words = [...line.matchAll(/[^ \t]+/g)];
  const valueStart = words.at(FIELDS_BEFORE_VALUE)?.index ?? line.length;
  const leading = words.slice(0, FIELDS_BEFORE_VALUE).map(([word]) => word);
  return [...leading, trimBlanks(line.slice(valueStart))];
}

function parseLine(line: string, lineNumber: number): Cookie {
  const fault = (what: string): Error => new Error(`line ${lineNumber} ${what}`);
  function parseFlag(text: string, ordinal: string): boolean {
    const word = text.toUpperCase();
    if (word !== "TRUE" && word !== "FALSE") throw fault(`needs TRUE or FALSE as its ${ordinal} field`);
    return word === "TRUE";
  }

  if (hasControlCharacter(line)) throw fault("has a control character");
  const httpOnly = line.startsWith(HTTP_ONLY_MARK);
  const fields = splitFields(httpOnly ? line.slice(HTTP_ONLY_MARK.length) : line);
  if (fields.length <= FIELDS_BEFORE_VALUE) throw fault("doesn't have the seven fields of the Netscape format");
  const [hostText, subdomains, path, secure, expiry, name, value] = fields;
  const host = parseHost(fromByteString(hostText));
  if (!host) throw fault("doesn't begin with a host name");
  const isForSubdomains = parseFlag(subdomains, "second") || hostText.startsWith(".");
  if (path !== "" && !path.startsWith("/")) throw fault("needs a path as its third field");
  // Python leaves the expiry of a session cookie empty.
  if (!/^(-?\d+(\.\d+)?)?$/.test(expiry)) throw fault("needs a number, the expiry, as its fifth field");
  if (name === "" && value === "") throw fault("has no name and no value");
  return {
    ...host,
    name,
    value,
    hostOnly: !isForSubdomains,
    path: path || "/",
    expiresAt: parseExpiry(Number(expiry)),
    secure: parseFlag(secure, "fourth"),
    httpOnly,
  };
}

/** curl and wget know an IPv6 address only without brackets. Those stay if the port would read as part of it. */
function formatHost({ domain, port }: Cookie): string {
  const bare = domain.replace(/[[\]]/g, "");
  if (!port) return bare;
  return isIPv6(`${bare}:${port}`) ? `${domain}:${port}` : `${bare}:${port}`;
}

function formatLine(cookie: Cookie): string {
  const formatFlag = (flag: boolean): string => flag ? "TRUE" : "FALSE";
  const dot = cookie.hostOnly ? "" : ".";
  return [
    dot + formatHost(cookie),
    formatFlag(!cookie.hostOnly),
    cookie.path,
    formatFlag(cookie.secure),
    expirySeconds(cookie) ?? 0,
    cookie.name,
    cookie.value,
  ].join("\t");
}

/** Reads a file's content, given with one character for each byte. */
export function parseNetscapeFile(content: string): CookieFile {
  const cookies: Cookie[] = [];
  let setBy: string | undefined;
  for (const [index, rawLine] of content.split(/\r*\n|\r/).entries()) {
    const line = rawLine.replace(/^[ \t]+/, "");
    const isComment = line.startsWith("#") && !line.startsWith(HTTP_ONLY_MARK);
    if (line !== "" && !isComment) cookies.push({ ...parseLine(line, index + 1), setBy });
    setBy = line.startsWith(SETTER_MARK) ? parseHost(line.slice(SETTER_MARK.length))?.domain : undefined;
  }
  // wget takes a marked line for a comment, and so loses the login. Only a file that has such marks gets more of them.
  const marksHttpOnly = cookies.some(({ httpOnly }) => httpOnly);

  function serialize(toWrite: Cookie[]): Uint8Array {
    const lines = toWrite.flatMap((cookie) => {
      const mark = marksHttpOnly && cookie.httpOnly ? HTTP_ONLY_MARK : "";
      const line = mark + formatLine(cookie);
      const setter = setterToSave(cookie);
      return setter ? [SETTER_MARK + setter, line] : [line];
    });
    return Buffer.from([HEADER, "", ...lines, ""].join("\n"), "latin1");
  }
  return { cookies, serialize };
}
