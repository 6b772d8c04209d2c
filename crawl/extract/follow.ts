/** The requests that a spider asks for, checked at the line that makes them. */
import { Buffer } from "node:buffer";
import type { CrawlRequest } from "../request.ts";

/** Options of `page.follow`. They are stored with the request, so they survive a crash and pass between workers. */
export interface FollowOptions {
  /** The name of the spider's function that reads the page. Default `parse`. */
  callback?: string;
  /** Becomes `page.data` there. It must be an object that JSON can hold, of 16,000 bytes at most. */
  data?: object;
  /** Higher goes first on its host. */
  priority?: number;
  /** Default `POST` if there is a body, and else `GET`. */
  method?: string;
  /** A body, sent as JSON. */
  json?: unknown;
  /** A body, sent as a form. A list gives its field several times. */
  form?: Record<string, string | number | boolean | (string | number)[]> | URLSearchParams;
  /** A body, sent as it is. Any body has 1 MiB at most. */
  body?: string | Uint8Array;
  /** Sent with this request only. */
  headers?: HeadersInit;
  /** Says that a POST or the like does no harm if it is sent twice, so that it may be retried. */
  idempotent?: boolean;
  /** Whether the page's scripts are run in a browser. Default: the crawl's option `render`. */
  render?: boolean;
}

/** A request to begin a crawl with. */
export interface StartRequest extends FollowOptions {
  /** An http or https URL. */
  url: string | URL;
}

/** A request for a spider to yield, from `page.follow`. */
export interface Follow {
  /** Absolute, or relative to the page. */
  readonly url: string;
  /** Higher goes first on its host. */
  readonly priority?: number;
  /** The spider's function that reads the page, unless that is `parse`. */
  readonly callback?: string;
  /** What that function gets as `page.data`. */
  readonly data?: Record<string, unknown>;
  /** The method, unless it is GET. */
  readonly method?: string;
}

const OPTION_NAMES: Record<keyof FollowOptions, true> = {
  callback: true,
  data: true,
  priority: true,
  method: true,
  json: true,
  form: true,
  body: true,
  headers: true,
  idempotent: true,
  render: true,
};

/** A request must fit in one stored value of 64 KiB. Only a large body is stored apart. */
export const MOST_BYTES = { data: 16_000, body: 1024 * 1024, headers: 4000 };
const METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "QUERY"];

/** Marks a `Follow`. A spider may import another copy of this module than the crawl does, so `instanceof` won't do. */
const FOLLOW = Symbol.for("doorstep.follow");

/** A {@linkcode Follow} with all that the crawl needs of it. Its URL may still be relative. */
export type FollowRequest = CrawlRequest & Follow;

export function isFollow(value: unknown): value is FollowRequest {
  return typeof value === "object" && value !== null && FOLLOW in value;
}

function checkSize(part: keyof typeof MOST_BYTES, content: string | Uint8Array): void {
  const bytes = Buffer.byteLength(content);
  if (bytes > MOST_BYTES[part]) {
    throw new RangeError(`A request's ${part} may have ${MOST_BYTES[part]} bytes, and this has ${bytes}`);
  }
}

/** A copy, so that the spider may go on changing its own object. */
function copyData(data: unknown): CrawlRequest["data"] {
  if (data === undefined) return undefined;
  const json = JSON.stringify(data) ?? "";
  const isCollection = data instanceof Map || data instanceof Set;
  if (!json.startsWith("{") || isCollection) {
    throw new TypeError("A request's data must be a plain object, such as { sku }");
  }
  checkSize("data", json);
  return JSON.parse(json);
}

function formText(form: NonNullable<FollowOptions["form"]>): string {
  if (form instanceof URLSearchParams) return form.toString();
  const fields = new URLSearchParams();
  for (const [name, values] of Object.entries(form)) {
    for (const value of [values].flat()) {
      if (value === undefined || value === null) throw new TypeError(`The form field "${name}" is ${value}`);
      fields.append(name, String(value));
    }
  }
  return fields.toString();
}

function encodeBody({ json, form, body }: FollowOptions): { content: string | Uint8Array; type?: string } | undefined {
  const given = [json, form, body].filter((part) => part !== undefined);
  if (given.length > 1) throw new TypeError("A request takes only one of json, form and body");
  if (json !== undefined) return { content: JSON.stringify(json), type: "application/json" };
  if (form !== undefined) return { content: formText(form), type: "application/x-www-form-urlencoded" };
  if (body === undefined) return undefined;
  if (typeof body === "string") return { content: body, type: "text/plain;charset=UTF-8" };
  if (body instanceof Uint8Array) return { content: body };
  throw new TypeError("A request's body is a string or bytes. For an object, use json or form");
}

function checkMethod(given: string | undefined, hasBody: boolean): string | undefined {
  const method = String(given ?? (hasBody ? "POST" : "GET")).toUpperCase();
  if (!METHODS.includes(method)) {
    throw new TypeError(`A request's method is one of ${METHODS.join(", ")}, not ${given}`);
  }
  if (hasBody && (method === "GET" || method === "HEAD")) throw new TypeError(`A ${method} request can't have a body`);
  return method === "GET" ? undefined : method;
}

function headersOf(given: HeadersInit | undefined, bodyType: string | undefined): CrawlRequest["headers"] {
  if (given === undefined && bodyType === undefined) return undefined;
  const headers = new Headers(given);
  if (headers.has("user-agent")) {
    throw new TypeError("A request can't have its own User-Agent: use the option userAgent");
  }
  if (bodyType && !headers.has("content-type")) headers.set("content-type", bodyType);
  const record = Object.fromEntries(headers);
  checkSize("headers", JSON.stringify(record));
  return record;
}

function checkOptions(options: FollowOptions): void {
  if (typeof options !== "object" || options === null) {
    throw new TypeError('The second argument of follow is an object, such as { callback: "detail" }');
  }
  const unknown = Object.keys(options).find((name) => !Object.hasOwn(OPTION_NAMES, name));
  if (unknown !== undefined) {
    throw new TypeError(`"${unknown}" is not an option of a request. They are ${Object.keys(OPTION_NAMES).join(", ")}`);
  }
  const { callback, priority, render = false } = options;
  if (typeof render !== "boolean") throw new TypeError(`render is true or false, not ${render}`);
  if (callback !== undefined && typeof callback !== "string") {
    throw new TypeError('callback is the name of a function of the spider, in quotes, such as "detail"');
  }
  if (priority !== undefined && !Number.isFinite(priority)) {
    throw new TypeError(`A priority must be a number, not ${priority}`);
  }
}

/** It throws for anything that could not be stored or sent as it was meant. */
export function makeFollow(url: unknown, options: FollowOptions = {}): FollowRequest {
  if (typeof url !== "string" && !(url instanceof URL)) {
    throw new TypeError(`follow(${url}): there is no URL to follow. Did a selector match nothing?`);
  }
  checkOptions(options);
  const body = encodeBody(options);
  if (body) checkSize("body", body.content);
  const request: FollowRequest = {
    url: String(url),
    priority: options.priority,
    callback: options.callback === "parse" ? undefined : options.callback,
    data: copyData(options.data),
    method: checkMethod(options.method, body !== undefined),
    body: body && Buffer.from(body.content).toString("base64"),
    headers: headersOf(options.headers, body?.type),
    idempotent: options.idempotent || undefined,
    render: options.render,
  };
  return Object.assign(request, { [FOLLOW]: true });
}
