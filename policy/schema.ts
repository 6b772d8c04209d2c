/** The keys of a policy file. One table serves the checks, their messages and the JSON Schema. */
import type { Purpose } from "../mod.ts";

/** What a policy says for one domain, or for all. */
export interface PolicyRules {
  /** Sent with every request. Required in `defaults`. */
  user_agent?: string;
  /** Default `true`. */
  respect_robots?: boolean;
  /** Requests a second. Default: the fetcher's interval. */
  max_rps?: number;
  /**
   * Requests in a UTC day, robots.txt aside, over all jobs. Default: no limit. A request is counted before it is sent,
   * so a crash never refills the budget.
   */
  max_pages_per_day?: number;
  /** The uses that may fetch. Default: any. */
  allowed_use?: string[];
  /** What the pages are fetched for. Those that opt out of it are left out. Default: none is left out. */
  purpose?: Purpose;
  /** Days for which a body may be kept and served. Default: while it is in use. */
  retain_raw_html_days?: number;
  /** The hold after a 429 or 503 without Retry-After. Default 30. */
  cooldown_seconds?: number;
  /**
   * Days for which this policy's part of the log is kept. In `defaults` only. Default 90.
   *
   * An edit also applies to the file's earlier entries. Where it is not known which file an entry is from, as with a
   * policy that was made in code, the longer time applies.
   */
  retain_log_days?: number;
  /** The environment variable that holds the domain's key. In a domain only. */
  api_key_env?: string;
  /** The header that takes the key as it is. Default: `Authorization`, with `Bearer` before the key. */
  api_key_header?: string;
  /** For the record: what is fetched there. */
  source?: "html" | "api" | "feed";
  /** For the record: where the agreement is. */
  contract?: string;
  /** For the record. */
  notes?: string;
  /** For the record, as YYYY-MM-DD. */
  reviewed_at?: string;
  /** For the record. */
  reviewed_by?: string;
}

/** The part of JSON Schema that the keys need. `description` completes "It must be". */
export interface KeySchema {
  type: "string" | "number" | "integer" | "boolean" | "array";
  description: string;
  minimum?: number;
  pattern?: string;
  enum?: string[];
  items?: KeySchema;
}

const TEXT: KeySchema = { type: "string", description: "text in quotes" };
const DAYS: KeySchema = { type: "number", minimum: 0, description: "a number of days, such as 14" };

/** The keys that may stand both in `defaults` and in a domain. */
const SHARED_KEYS = {
  user_agent: {
    type: "string",
    pattern: "^[!-~][ -~]*$",
    description: 'a line of ASCII, such as "PriceBot/1.0 (+https://example.org/bot)"',
  },
  respect_robots: { type: "boolean", description: "true or false, without quotes" },
  max_rps: { type: "number", minimum: 0.00001, description: "a number of requests a second above 0, such as 0.5" },
  max_pages_per_day: { type: "integer", minimum: 1, description: "a whole number from 1 up, such as 2000" },
  allowed_use: { type: "array", items: TEXT, description: 'a list of names, such as ["aggregate_metrics"]' },
  purpose: {
    type: "string",
    enum: ["search", "ai-input", "ai-train", "tdm"] satisfies Purpose[],
    description: '"search", "ai-input", "ai-train" or "tdm"',
  },
  retain_raw_html_days: DAYS,
  cooldown_seconds: { type: "number", minimum: 0, description: "a number of seconds, such as 30" },
  source: { type: "string", enum: ["html", "api", "feed"], description: '"html", "api" or "feed"' },
  contract: TEXT,
  notes: TEXT,
  reviewed_at: {
    type: "string",
    pattern: "^\\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\\d|3[01])$",
    description: 'a date such as "2026-01-14"',
  },
  reviewed_by: TEXT,
} satisfies Record<string, KeySchema>;

/** The keys of `defaults`. */
export const DEFAULT_KEYS: Record<string, KeySchema> = { ...SHARED_KEYS, retain_log_days: DAYS };

/** The keys of an entry in `domains`. */
export const DOMAIN_KEYS: Record<string, KeySchema> = {
  ...SHARED_KEYS,
  api_key_env: {
    type: "string",
    pattern: "^[A-Za-z_]\\w*$",
    description: 'the name of an environment variable, such as "PARTNER_KEY", and not the key itself',
  },
  api_key_header: { type: "string", pattern: "^[\\w-]+$", description: 'a header\'s name, such as "X-Api-Key"' },
};

function fitsString(value: unknown, schema: KeySchema): boolean {
  if (typeof value !== "string") return false;
  if (schema.pattern && !new RegExp(schema.pattern).test(value)) return false;
  return !schema.enum || schema.enum.includes(value);
}

/** Whether a key may have this value. */
export function fits(value: unknown, schema: KeySchema): boolean {
  const { minimum = -Infinity } = schema;
  switch (schema.type) {
    case "array":
      return Array.isArray(value) && value.every((item) => fits(item, schema.items!));
    case "boolean":
      return typeof value === "boolean";
    case "string":
      return fitsString(value, schema);
    case "integer":
      return typeof value === "number" && Number.isInteger(value) && value >= minimum;
    case "number":
      return typeof value === "number" && Number.isFinite(value) && value >= minimum;
  }
}

/** The JSON Schema of an object that may have these properties and no others. */
function objectWithOnly(properties: object): object {
  return { type: "object", properties, additionalProperties: false };
}

/** The JSON Schema of a policy file, for editors. */
export function policySchema(): Record<string, unknown> {
  return {
    $schema: "http://json-schema.org/draft-07/schema#",
    title: "Doorstep policy",
    ...objectWithOnly({
      $schema: TEXT,
      defaults: { ...objectWithOnly(DEFAULT_KEYS), required: ["user_agent"] },
      domains: { type: "object", additionalProperties: objectWithOnly(DOMAIN_KEYS) },
    }),
    required: ["defaults"],
  };
}
