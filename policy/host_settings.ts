/** What a policy says about a URL, put into the fetcher's `HostSettings`. */
import type { HostSettings } from "../mod.ts";
import type { DomainRules, Policy } from "./policy.ts";
import { DAY_MS, SECOND_MS } from "../common/time.ts";

const DEFAULT_COOLDOWN_SECONDS = 30;
const PRINTABLE_ASCII = /^[ -~]+$/;

function refusalForUse({ domain, allowed_use }: DomainRules, use: string | undefined): HostSettings | undefined {
  if (!allowed_use) return undefined;
  if (use !== undefined && allowed_use.includes(use)) return undefined;
  const asked = use === undefined ? "no use was given (--use)" : `not for "${use}"`;
  return {
    refuse: `The policy allows ${domain} for ${allowed_use.join(", ") || "no use"}, and ${asked}`,
    rule: `policy: ${domain} has allowed_use ${JSON.stringify(allowed_use)}`,
  };
}

function refusalForMissingKey({ domain, api_key_env }: DomainRules): HostSettings {
  return {
    refuse: `The key for ${domain} is missing: set ${api_key_env} to one line of ASCII`,
    rule: `policy: ${domain} needs a key in ${api_key_env}`,
  };
}

/** The header that carries the domain's key. There is none if the variable is unset, or unfit for a header. */
function keyHeader(variable: string, headerName: string | undefined): Record<string, string> | undefined {
  const key = Deno.env.get(variable)?.trim() ?? "";
  if (!PRINTABLE_ASCII.test(key)) return undefined;
  return headerName ? { [headerName]: key } : { authorization: `Bearer ${key}` };
}

export function hostSettingsFor(policy: Policy, use: string | undefined, { hostname }: URL): HostSettings {
  const rules = policy.rulesFor(hostname);
  if (!rules) {
    return { refuse: `The policy does not list ${hostname}`, rule: `policy: ${hostname} is not in "domains"` };
  }
  const refusal = refusalForUse(rules, use);
  if (refusal) return refusal;
  const headers = rules.api_key_env ? keyHeader(rules.api_key_env, rules.api_key_header) : undefined;
  if (rules.api_key_env && !headers) return refusalForMissingKey(rules);

  const { max_rps, retain_raw_html_days } = rules;
  return {
    rule: `policy: ${rules.domain}`,
    // All the hosts under one entry share its rate and its daily budget.
    group: rules.domain,
    userAgent: rules.user_agent,
    respectRobots: rules.respect_robots ?? true,
    intervalMs: max_rps === undefined ? undefined : Math.ceil(SECOND_MS / max_rps),
    dailyBudget: rules.max_pages_per_day,
    cooldownMs: (rules.cooldown_seconds ?? DEFAULT_COOLDOWN_SECONDS) * SECOND_MS,
    retainMs: retain_raw_html_days === undefined ? undefined : retain_raw_html_days * DAY_MS,
    headers,
    purpose: rules.purpose,
  };
}
