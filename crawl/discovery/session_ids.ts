/**
 * Which parameters of a host's URLs are session ids. A name proves little, since `sid` is as often a story's id. The
 * evidence is a value that the site made up, set as a cookie, and put into its links. These are decisions only.
 */
import type { SessionParameter } from "../link_notes.ts";
import { shortHash } from "../../common/short_hash.ts";
import { unescape } from "node:querystring";
import { nameOf, parametersOf, valueOf, withoutQuery, withParameters } from "./query.ts";

export interface Cookie {
  name: string;
  value: string;
}

/** A parameter whose value is a cookie's. */
export interface Sighting {
  name: string;
  value: string;
  /** Whether the cookie's name says that it is a session. */
  isSessionCookie: boolean;
}

/** Servlet containers and PHP give these names to nothing else. */
const CERTAIN_NAME = /^(jsessionid|phpsessid)$/i;
const SESSION_COOKIE = /sess|sid$/i;
const PATH_PARAMETER = /;([\w.-]+=[^;/]*)/g;
const LENGTH_TOLERANCE = 2;
const LONGEST_NAME = 40;
/** A short value may equal a cookie's by chance, so links to this many pages must carry it. */
const LEAST_TARGETS_OF_SHORT_VALUE = 3;

/** Whether a value looks made up by a machine, unlike a word, a date or a small number. */
export function isToken(value: string): boolean {
  if (value.length >= 16) return true;
  if (!/\d/.test(value)) return false;
  return value.length >= 12 || value.length >= 6 && /[a-z]/i.test(value);
}

export function hashOfValue(value: string): string {
  return shortHash(value, 11);
}

/** Reads `name=value`, or a Set-Cookie line that begins so. */
export function parseCookie(text: string): Cookie {
  const pair = text.split(";", 1)[0].trim();
  return { name: nameOf(pair), value: unescape(valueOf(pair).replaceAll('"', "")) };
}

export function isSessionCookie({ name }: Cookie): boolean {
  return SESSION_COOKIE.test(name);
}

/** The parameters of the query, and those of the path, such as `;jsessionid=1A`. */
export function allParametersOf(href: string): string[] {
  const inPath = [...withoutQuery(href).matchAll(PATH_PARAMETER)].map((match) => match[1]);
  return [...inPath, ...parametersOf(href)];
}

/** The URL without the parameters, of its path or its query, that `isDropped` picks. */
export function withoutParameters(href: string, isDropped: (parameter: string) => boolean): string {
  const path = withoutQuery(href).replace(PATH_PARAMETER, (whole, parameter) => isDropped(parameter) ? "" : whole);
  return withParameters(path, parametersOf(href).filter((parameter) => !isDropped(parameter)));
}

/** Whether the parameter has this name, and a value of about this length. */
export function looksLike(parameter: string, { name, length }: SessionParameter): boolean {
  return nameOf(parameter) === name && Math.abs(unescape(valueOf(parameter)).length - length) <= LENGTH_TOLERANCE;
}

export function isSessionId(parameter: string, known: SessionParameter[]): boolean {
  if (CERTAIN_NAME.test(nameOf(parameter))) return true;
  return known.some((session) => {
    if (!looksLike(parameter, session)) return false;
    return session.onlyValue === undefined || session.onlyValue === hashOfValue(unescape(valueOf(parameter)));
  });
}

/** How many of a page's links must carry the cookie's value in the parameter `name`. */
function leastTargets(name: string, cookie: Cookie): number {
  const namesAgree = isSessionCookie(cookie) || cookie.name.toLowerCase() === name.toLowerCase();
  if (isToken(cookie.value)) return namesAgree ? 1 : 2;
  return namesAgree && /\d/.test(cookie.value) ? LEAST_TARGETS_OF_SHORT_VALUE : Infinity;
}

/** The parameter in which the links of one page carry the cookie's value, if they do so as with a session id. */
export function findSighting(cookie: Cookie, links: string[]): Sighting | undefined {
  const { value } = cookie;
  const parameters = [...new Set(links)].flatMap(allParametersOf);
  const carriers = parameters.filter((parameter) => unescape(valueOf(parameter)) === value);
  if (carriers.length === 0) return undefined;
  const name = nameOf(carriers[0]);
  if (name.length > LONGEST_NAME || carriers.length < leastTargets(name, cookie)) return undefined;
  // A list of stories has many values of one name, and a cookie may well name one of them.
  const alike = parameters.filter((parameter) => looksLike(parameter, { name, length: value.length }));
  if (carriers.length <= alike.length * 2 / 3) return undefined;
  return { name, value, isSessionCookie: isSessionCookie(cookie) };
}
