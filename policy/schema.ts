/** The keys of a policy file. One table serves the checks, their messages and the JSON Schema. */

/** What a policy says for one domain, or for all. */
export interface PolicyRules {
  /** Sent with every request. Required in `defaults`. */
  user_agent?: string;
  /** Default `true`. */
  respect_robots?: boolean;
  /** Requests a second. Default: the fetcher's interval. */
  max_rps?: number;
  /** Requests in a UTC day, robots.txt aside, over all jobs. Default: no limit. */
  max_pages_per_day?: number;
  /** The uses that may fetch. Default: any. */
  allowed_use?: string[];
  /** Days for which a body may be kept and served. Default: while it is in use. */
  retain_raw_html_days?: number;
  /** The hold after a 429 or 503 without Retry-After. Default 30. */
  cooldown_seconds?: number;
  /** Days for which this policy's part of the log is kept. In `defaults` only. Default 90. */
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

const text: KeySchema = { type: "string", description: "text in quotes" };
const days: KeySchema = { type: "number", minimum: 0, description: "a number of days, such as 14" };

const SHARED = {
  user_agent: {
    type: "string",
    pattern: "^[!-~][ -~]*$",
    description: 'a line of ASCII, such as "PriceBot/1.0 (+https://example.org/bot)"',
  },
  respect_robots: { type: "boolean", description: "true or false, without quotes" },
  max_rps: { type: "number", minimum: 0.00001, description: "a number of requests a second above 0, such as 0.5" },
  max_pages_per_day: { type: "integer", minimum: 1, description: "a whole number from 1 up, such as 2000" },
  allowed_use: { type: "array", items: text, description: 'a list of names, such as ["aggregate_metrics"]' },
  retain_raw_html_days: days,
  cooldown_seconds: { type: "number", minimum: 0, description: "a number of seconds, such as 30" },
  source: { type: "string", enum: ["html", "api", "feed"], description: '"html", "api" or "feed"' },
  contract: text,
  notes: text,
  reviewed_at: {
    type: "string",
    pattern: "^\\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\\d|3[01])$",
    description: 'a date such as "2026-01-14"',
  },
  reviewed_by: text,
} satisfies Record<string, KeySchema>;

export const DEFAULT_KEYS: Record<string, KeySchema> = { ...SHARED, retain_log_days: days };
export const DOMAIN_KEYS: Record<string, KeySchema> = {
  ...SHARED,
  api_key_env: {
    type: "string",
    pattern: "^[A-Za-z_]\\w*$",
    description: 'the name of an environment variable, such as "PARTNER_KEY", and not the key itself',
  },
  api_key_header: { type: "string", pattern: "^[\\w-]+$", description: 'a header\'s name, such as "X-Api-Key"' },
};

export function fits(value: unknown, schema: KeySchema): boolean {
  if (schema.type === "array") return Array.isArray(value) && value.every((item) => fits(item, schema.items!));
  if (schema.type === "boolean") return typeof value === "boolean";
  if (schema.type === "string") {
    return typeof value === "string" && new RegExp(schema.pattern ?? "").test(value) &&
      schema.enum?.includes(value) !== false;
  }
  return (schema.type === "integer" ? Number.isInteger : Number.isFinite)(value) && value as number >= schema.minimum!;
}

/** The JSON Schema of a policy file, for editors. */
export function policySchema(): Record<string, unknown> {
  const closed = (properties: object) => ({ type: "object", properties, additionalProperties: false });
  return {
    $schema: "http://json-schema.org/draft-07/schema#",
    title: "Doorstep policy",
    ...closed({
      $schema: text,
      defaults: { ...closed(DEFAULT_KEYS), required: ["user_agent"] },
      domains: { type: "object", additionalProperties: closed(DOMAIN_KEYS) },
    }),
    required: ["defaults"],
  };
}
