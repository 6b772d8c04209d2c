/** The `Referer` and `Origin` of a form's request, by the Referrer Policy and Fetch standards. */
import { asciiLowerCase, splitOnSpace } from "../../html/ascii.ts";
import type { Element } from "../../html/nodes.ts";
import { isSecureUrl } from "../secure_url.ts";

/** How much of the page's URL is told. */
type Detail = "url" | "origin" | "nothing";

/** What a policy tells the page's own origin, another origin, and an insecure one when the page is secure. */
interface Policy {
  sameOrigin: Detail;
  crossOrigin: Detail;
  downgrade: Detail;
}

const NO_REFERRER: Policy = { sameOrigin: "nothing", crossOrigin: "nothing", downgrade: "nothing" };
const DEFAULT_POLICY: Policy = { sameOrigin: "url", crossOrigin: "origin", downgrade: "nothing" };
const POLICIES = new Map<string, Policy>([
  ["no-referrer", NO_REFERRER],
  ["no-referrer-when-downgrade", { sameOrigin: "url", crossOrigin: "url", downgrade: "nothing" }],
  ["same-origin", { sameOrigin: "url", crossOrigin: "nothing", downgrade: "nothing" }],
  ["origin", { sameOrigin: "origin", crossOrigin: "origin", downgrade: "origin" }],
  ["strict-origin", { sameOrigin: "origin", crossOrigin: "origin", downgrade: "nothing" }],
  ["origin-when-cross-origin", { sameOrigin: "url", crossOrigin: "origin", downgrade: "origin" }],
  ["strict-origin-when-cross-origin", DEFAULT_POLICY],
  ["unsafe-url", { sameOrigin: "url", crossOrigin: "url", downgrade: "url" }],
]);
const MAX_REFERRER_LENGTH = 4096;

/** The last policy that we know counts, and a `<meta>` comes after the header. */
function policyOf(form: Element, policyHeader: string | null): Policy {
  if (splitOnSpace(asciiLowerCase(form.getAttribute("rel") ?? "")).includes("noreferrer")) return NO_REFERRER;
  const inPage = form.ownerDocument.getAll('meta[name="referrer" i]::attr(content)');
  const names = [...(policyHeader ?? "").split(","), ...inPage];
  const policies = names.map((name) => POLICIES.get(asciiLowerCase(name.trim())));
  return policies.findLast((policy) => policy !== undefined) ?? DEFAULT_POLICY;
}

function detailFor(policy: Policy, page: URL, target: URL): Detail {
  if (page.origin === target.origin) return policy.sameOrigin;
  return isSecureUrl(page) && !isSecureUrl(target) ? policy.downgrade : policy.crossOrigin;
}

/** `policyHeader` is the `Referrer-Policy` of the form's page. Only a POST sends the origin. */
export function referrerOf(
  form: Element,
  target: URL,
  policyHeader: string | null,
): { referer?: string; origin: string } {
  const page = URL.parse(form.ownerDocument.URL);
  if (!page || page.origin === "null") return { origin: "null" };
  const detail = detailFor(policyOf(form, policyHeader), page, target);
  if (detail === "nothing") return { origin: "null" };
  const { origin, pathname, search } = page;
  const url = origin + pathname + search;
  return { origin, referer: detail === "url" && url.length <= MAX_REFERRER_LENGTH ? url : `${origin}/` };
}
