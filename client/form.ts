/** Builds the request that a browser sends for a form (HTML standard, §4.10.21.3). The steps are in `form/`. */
import { Buffer } from "node:buffer";
import { asciiLowerCase } from "../html/ascii.ts";
import { type Element, isHtmlElement } from "../html/nodes.ts";
import { encodeEntries, formBody, urlEncoded } from "./form/body.ts";
import { charsetName, pickEncoding } from "./form/charset.ts";
import { FilledForm, type FormValue } from "./form/fill.ts";
import { referrerOf } from "./form/referrer.ts";

export type { FormValue };

export interface FormRequest {
  url: string;
  method: "GET" | "POST";
  /** With names in lower case. */
  headers: Record<string, string>;
  body?: Uint8Array;
}

/** What the tree doesn't tell of a form's page. The fetcher's result for the page fits. */
export interface FormPage {
  /** The encoding that the page was read in. Without it, the page's `<meta>` counts, or else UTF-8. */
  encoding?: string;
  /** The response headers, for their `Referrer-Policy`. */
  headers?: Headers;
}

/** Where a form is sent. An empty action means the page itself, whatever its `<base>` says. */
function actionUrl(form: Element, action: string): URL {
  const resolved = URL.parse(action, form.baseURI) ?? URL.parse(action);
  const url = action === "" ? URL.parse(form.ownerDocument.URL) : resolved;
  if (url?.protocol === "javascript:") throw new Error("The form is sent by a script, so it can't be submitted");
  if (url?.protocol !== "http:" && url?.protocol !== "https:") {
    throw new Error("The form's action is not an http or https URL");
  }
  url.hash = "";
  return url;
}

/**
 * The request for a form that is filled in with `values`, by field name. All other fields keep their defaults.
 *
 * - A checkbox takes true or false. Checkboxes, radio buttons and options are also chosen by their values.
 * - A submit button's name, with its value or with true, presses that button instead of the first.
 * - An array is for a `<select multiple>`, or for several fields of one name.
 */
export function formRequest(form: Element, values: Record<string, FormValue>, page: FormPage = {}): FormRequest {
  if (!isHtmlElement(form, "form")) throw new TypeError(`Only a <form> can be submitted, not a <${form.localName}>`);
  const filled = new FilledForm(form);
  for (const [name, value] of Object.entries(values)) filled.fill(name, value);

  // The button's formaction, formmethod and formenctype come before the form's own attributes.
  const setting = (name: string): string =>
    filled.submitter?.getAttribute(`form${name}`) ?? form.getAttribute(name) ?? "";
  const method = asciiLowerCase(setting("method"));
  if (method === "dialog") throw new Error("The form only closes a dialog, and sends nothing");
  const url = actionUrl(form, setting("action"));

  const encoding = pickEncoding(form, page.encoding);
  const entries = encodeEntries(filled.entries(charsetName(encoding)), encoding);
  const { referer, origin } = referrerOf(form, url, page.headers?.get("referrer-policy") ?? null);
  const headers: Record<string, string> = referer === undefined ? {} : { referer };
  if (method !== "post") {
    url.search = `?${urlEncoded(entries)}`;
    return { url: url.href, method: "GET", headers };
  }
  const { contentType, content } = formBody(entries, asciiLowerCase(setting("enctype")));
  return {
    url: url.href,
    method: "POST",
    headers: { ...headers, origin, "content-type": contentType },
    // A small Buffer is a view of a pool that holds other data, so it is copied.
    body: new Uint8Array(Buffer.from(content, "latin1")),
  };
}
