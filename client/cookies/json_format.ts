/** Cookie files in JSON: the arrays of browser extensions, Puppeteer and Selenium, and Playwright's storage state. */
import { fromByteString, toByteString } from "../byte_string.ts";
import { type Cookie, hasControlCharacter, type SameSite } from "./cookie.ts";
import { type CookieFile, expirySeconds, parseExpiry, parseHost, setterToSave } from "./file_fields.ts";

type JsonObject = Record<string, unknown>;

const SAME_SITE_NAMES: Record<SameSite, { extension: string; playwright: string }> = {
  strict: { extension: "strict", playwright: "Strict" },
  lax: { extension: "lax", playwright: "Lax" },
  none: { extension: "no_restriction", playwright: "None" },
};

function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    // The runtime's message may quote the file, so only the line's number is taken from it.
    const line = /\(line (\d+) column \d+\)$/.exec((error as Error).message)?.[1];
    throw new Error(line ? `line ${line} is not valid JSON` : "it is not valid JSON");
  }
}

function parseEntry(entry: unknown, position: number): Cookie {
  const fault = (what: string): Error => new Error(`cookie ${position} ${what}`);
  if (!isObject(entry)) throw fault("is not an object");
  const readText = (field: string, fallback?: string): string => {
    const text = entry[field] ?? fallback;
    if (typeof text !== "string") throw fault(`needs a string as its "${field}"`);
    if (hasControlCharacter(text)) throw fault(`has a control character in its "${field}"`);
    return text;
  };
  const readFlag = (field: string, fallback: boolean = false): boolean => {
    const flag = entry[field] ?? fallback;
    if (typeof flag !== "boolean") throw fault(`needs true or false as its "${field}"`);
    return flag;
  };

  const hostText = readText("domain");
  const host = parseHost(hostText);
  if (!host) throw fault(`needs a host name as its "domain"`);
  const path = readText("path", "") || "/";
  if (!path.startsWith("/")) throw fault(`needs a "path" that begins with /`);
  const expiry = entry.expirationDate ?? entry.expires ?? entry.expiry ?? 0;
  if (typeof expiry !== "number") throw fault("needs a number as its expiry");
  return {
    domain: host.domain,
    name: toByteString(readText("name")),
    value: toByteString(readText("value")),
    hostOnly: readFlag("hostOnly", !hostText.startsWith(".")),
    path: toByteString(path),
    expiresAt: readFlag("session") ? undefined : parseExpiry(expiry),
    secure: readFlag("secure"),
    httpOnly: readFlag("httpOnly"),
    setBy: readText("setBy", "") || undefined,
    jsonEntry: entry,
  };
}

function commonFields(cookie: Cookie): JsonObject {
  return {
    name: fromByteString(cookie.name),
    value: fromByteString(cookie.value),
    domain: cookie.hostOnly ? cookie.domain : `.${cookie.domain}`,
    path: fromByteString(cookie.path),
    secure: cookie.secure,
    httpOnly: cookie.httpOnly,
    setBy: setterToSave(cookie),
  };
}

function extensionEntry(cookie: Cookie): JsonObject {
  return {
    ...commonFields(cookie),
    hostOnly: cookie.hostOnly,
    session: cookie.expiresAt === undefined,
    expirationDate: expirySeconds(cookie),
    sameSite: cookie.sameSite ? SAME_SITE_NAMES[cookie.sameSite].extension : "unspecified",
  };
}

function playwrightEntry(cookie: Cookie): JsonObject {
  return {
    ...commonFields(cookie),
    expires: expirySeconds(cookie) ?? -1,
    sameSite: SAME_SITE_NAMES[cookie.sameSite ?? "lax"].playwright,
  };
}

export function parseJsonFile(text: string): CookieFile {
  const root = parseJson(text);
  const entries = isObject(root) ? root.cookies : root;
  if (!Array.isArray(entries)) {
    throw new Error(`its JSON is neither an array of cookies nor an object with such an array as "cookies"`);
  }
  const cookies = entries.map((entry, index) => parseEntry(entry, index + 1));
  const isFromPlaywright = entries.some((entry) => "expires" in entry) || (isObject(root) && "origins" in root);
  const newEntry = isFromPlaywright ? playwrightEntry : extensionEntry;

  function serialize(toWrite: Cookie[]): Uint8Array {
    const list = toWrite.map((cookie) => cookie.jsonEntry ?? newEntry(cookie));
    const json = JSON.stringify(isObject(root) ? { ...root, cookies: list } : list, null, 2);
    return new TextEncoder().encode(`${json}\n`);
  }
  return { cookies, serialize };
}
