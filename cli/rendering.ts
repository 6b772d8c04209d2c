/** The flags for rendering, and what the user is told about it. */
import type { RenderOptions } from "../crawl/rendering.ts";
import type { RenderStats } from "../crawl/stats.ts";
import type { FetchResult } from "../mod.ts";
import { formatBytes, plural } from "../policy/format.ts";
import type { Args } from "./args.ts";
import type { Flag } from "./flags.ts";
import { quoteForShell } from "./terminal.ts";

export const RENDER_FLAGS: Flag[] = ["render", "wait-for", "scroll", "render-host", "browser"];

export function renderOptions(args: Args): RenderOptions {
  return {
    render: args.switch("render"),
    waitFor: args.text("wait-for"),
    scroll: args.switch("scroll"),
    renderHosts: args.list("render-host"),
    browser: args.text("browser"),
  };
}

function hostWarnings(what: string, counts: Record<string, number>): string[] {
  const lines = Object.entries(counts).map(([host, count]) => {
    // A site chooses these names, so they must not run as commands.
    return `  --render-host ${quoteForShell(host)}  (${plural(count, "request")})`;
  });
  return lines.length > 0 ? [`Warning: ${what}. If a page lacks something, add:`, ...lines] : [];
}

function listed(heading: string, messages: Record<string, string>): string[] {
  const lines = Object.entries(messages).map(([url, message]) => `  ${url}: ${message}`);
  return lines.length > 0 ? [heading, ...lines] : [];
}

/** What rendered pages had to do without. */
export function renderWarnings(stats: RenderStats | undefined): string[] {
  if (!stats) return [];
  const { refusedHosts, refusedPosts, refusedUrls, unmatched } = stats;
  const messages = [
    ...hostWarnings("requests to other hosts were refused", refusedHosts),
    ...hostWarnings("POSTs to other hosts were refused", refusedPosts),
    ...listed("Warning: pages were rendered without these:", refusedUrls),
  ];
  if (unmatched > 0) {
    const advice = 'Give it a selector for each kind of page, such as ".price, .product-list".';
    messages.push(`Warning: ${plural(unmatched, "page")} failed, because --wait-for matched nothing. ${advice}`);
  }
  return messages;
}

export function renderFailures(stats: RenderStats | undefined): string[] {
  const heading = "Warning: these pages could not be rendered. A page on which --wait-for matches counts as good:";
  return listed(heading, stats?.failures ?? {});
}

/** The line for one of a script's requests, if its answer is JSON. */
export function jsonLine(result: FetchResult, method: string): string | undefined {
  if (!result.hasPage || result.status >= 300) return undefined;
  const isJson = /json/i.test(result.headers.get("content-type") ?? "") || /^\s*(\{\s*"|\[\s*\{)/.test(result.text());
  return isJson ? `  ${method} ${result.url}  (${formatBytes(result.body.length)})` : undefined;
}
