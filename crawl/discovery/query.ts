/** The parts of a URL that `webUrl` has given, as text. Parameters stay as they are spelt: `name=value`. */
import { Buffer } from "node:buffer";
import { unescape } from "node:querystring";

/** `/` and `http` in base64. */
const BASE64_URL = /^(L[\w+/-]{1,}|aHR0c[\w+/-]+)[=,]*$/;
const URL_OR_PATH = /^(\/|https?:\/\/)[!-~]*$/;

export function withoutQuery(href: string): string {
  return href.split("?", 1)[0];
}

export function parametersOf(href: string): string[] {
  const questionMark = href.indexOf("?");
  if (questionMark < 0) return [];
  return href.slice(questionMark + 1).split("&").filter((parameter) => parameter !== "");
}

export function withParameters(href: string, parameters: string[]): string {
  return parameters.length > 0 ? `${withoutQuery(href)}?${parameters.join("&")}` : withoutQuery(href);
}

export function nameOf(parameter: string): string {
  return parameter.split("=", 1)[0];
}

export function valueOf(parameter: string): string {
  return parameter.slice(nameOf(parameter).length + 1);
}

/** The first name that stands more than once, as in `?lang=en&lang=de`. */
export function repeatedName(parameters: string[]): string | undefined {
  const seen = new Set<string>();
  for (const name of parameters.map(nameOf)) {
    if (seen.has(name)) return name;
    seen.add(name);
  }
  return undefined;
}

/** The URL or path that a parameter holds, as in `back=%2Fcart`, if it holds one. */
export function carriedUrl(parameter: string): string | undefined {
  const value = unescape(valueOf(parameter));
  const text = BASE64_URL.test(value) ? Buffer.from(value, "base64").toString("latin1") : value;
  return URL_OR_PATH.test(text) ? text : undefined;
}

/** The parameter in which the link `to` holds the URL of its own page, `from`, if it has one. */
export function returnParameter(from: string, to: string): string | undefined {
  return parametersOf(to).find((parameter) => {
    const carried = carriedUrl(parameter);
    const href = carried && URL.parse(carried, from)?.href;
    if (!href) return false;
    // A site may leave the query out, or not escape it, so that the parameter ends at its first `&`.
    return href === from || from.startsWith(`${href}?`) || from.startsWith(`${href}&`);
  });
}
