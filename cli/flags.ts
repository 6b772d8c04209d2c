/**
 * Every flag of every command, with its help. To add a flag, give it a record here, name it in the `flags` of each
 * command that takes it, and read it there from the command's `Args`.
 */

export interface FlagSpec {
  /** Without the two dashes. */
  name: string;
  /** What the help calls the flag's value. A flag without one is a switch. */
  value?: string;
  /** Whether the help offers to give the flag several times. The command reads such a flag with `Args.list`. */
  repeatable?: boolean;
  /** One line. A default goes at its end, in brackets. */
  help: string;
}

/** By task, in the order of the help. */
const FLAGS_BY_TASK = {
  "Choosing pages": [
    {
      name: "urls",
      value: "FILE",
      repeatable: true,
      help: "Start URLs, one a line, or a CSV file. - is standard input",
    },
    { name: "column", value: "NAME", help: "The column of that CSV file that has the URLs, by name or number" },
    { name: "sitemaps", help: "Also read the sitemaps in robots.txt, or else /sitemap.xml" },
    { name: "no-parent", help: "Stay in the start URL's folder, and below it" },
    { name: "include", value: "GLOB", repeatable: true, help: "Follow only links that match, such as '/products/*'" },
    { name: "exclude", value: "GLOB", repeatable: true, help: "Follow no link that matches, such as '*.{pdf,zip}'" },
    {
      name: "allow-host",
      value: "HOST",
      repeatable: true,
      help: "Also crawl this host; *.example.com covers subdomains",
    },
    { name: "types", value: "LIST", repeatable: true, help: "Read only these types of file, such as html,pdf" },
    { name: "depth", value: "N", help: "Links followed in a row. 0 fetches only the start URLs" },
    { name: "max-pages", value: "N", help: "Pages in one pass" },
    { name: "max-pages-per-host", value: "N", help: "Pages from one host" },
    { name: "prefer", value: "GLOB", repeatable: true, help: "Fetch URLs that match first" },
    { name: "ignore-nofollow", help: "Follow links that are marked nofollow" },
    {
      name: "ignore-param",
      value: "NAME",
      repeatable: true,
      help: "URLs that differ only in this parameter are one page",
    },
    {
      name: "trap",
      value: "LIMIT=N",
      repeatable: true,
      help: "Change the limit that a trap skip names, such as same-pages=100",
    },
  ],
  "Reading pages": [
    { name: "select", value: "SELECTOR", help: "Print what this CSS selector matches" },
    { name: "products", help: "Give an item for each product, with its price and stock. It needs no selectors" },
    {
      name: "field",
      value: "NAME=SELECTOR",
      repeatable: true,
      help: "Give items with this field, such as 'price=.price'",
    },
    { name: "each", value: "SELECTOR", help: "With --field: an item for each match, and not for each page" },
    { name: "key", value: "FIELD", repeatable: true, help: "With --field: what makes two items the same" },
    { name: "key-scope", value: "SCOPE", help: "What a key is unique in: host or crawl (host)" },
    { name: "text", help: "The page's main content, as plain text" },
    { name: "markdown", help: "The page's main content, as Markdown" },
    { name: "no-links", help: "With --markdown: keep a link's words, and drop its address" },
    { name: "metadata", help: "Add each page's headline, author, dates and language to its row" },
    { name: "json-ld", help: "Add each page's JSON-LD to its row" },
    { name: "spider", value: "FILE", help: "A module whose parse(page) yields items and URLs" },
    { name: "callback", value: "NAME", help: "The spider's function that reads the page (parse)" },
    { name: "data", value: "JSON", help: "What that function gets as page.data" },
    { name: "base", value: "URL", help: "The URL that a saved file came from, for its links" },
    { name: "dedupe", value: "FIELD", repeatable: true, help: "Drop items that repeat these fields" },
    { name: "redact", help: "Replace e-mail addresses and phone numbers" },
    { name: "default-encoding", value: "LABEL", help: "The encoding of pages that declare none (utf-8)" },
  ],
  "Output": [
    {
      name: "out",
      value: "FILE",
      repeatable: true,
      help: "A .jsonl, .json, .csv, .sqlite or .warc.gz file (JSON Lines to standard output)",
    },
    { name: "excel", help: "Begin a CSV file with a byte order mark, which Excel needs" },
    { name: "save", value: "DIR", help: "Also write each body to a file in this folder" },
    { name: "stats", value: "FILE", help: "Write the closing statistics as JSON" },
    { name: "json", help: "JSON Lines instead of a table" },
    { name: "html", value: "FILE", help: "Write the report as one HTML page" },
    { name: "quiet", help: "No progress or summary: only warnings and errors" },
  ],
  "Running again, and changes": [
    {
      name: "name",
      value: "NAME",
      help: "The crawl's name. Without one, a crawl is known by a hash of its start URLs and scope",
    },
    { name: "changed-only", help: "Give only what is new, has changed or has gone since the last pass" },
    {
      name: "compare",
      value: "WHAT",
      help: "What counts as a change: bytes, text or items (bytes; items with --products)",
    },
    {
      name: "ignore-text",
      value: "REGEX",
      repeatable: true,
      help: "Take this out of the text or items before comparing",
    },
    { name: "revisit", value: "N", help: "Visit only the N known pages that are most worth it, and new pages" },
    { name: "accept-changes", help: "Take suspect values as true, and rows behind a notice as gone" },
    { name: "accept-host", value: "HOST", repeatable: true, help: "Like --accept-changes, for this host only" },
    { name: "restart", help: "Give up an unfinished pass and begin a new one" },
    { name: "resume-only", help: "Finish the unfinished pass, however old, and begin no new one" },
    { name: "dry-run", help: "Show which URL would be fetched when, and send nothing" },
  ],
  "Being polite": [
    {
      name: "user-agent",
      value: "TEXT",
      help: 'Who you are, with a contact: "PriceBot/1.0 (+https://example.org/bot)"',
    },
    {
      name: "interval",
      value: "SECONDS",
      help: "The least gap between requests to a host (1). 0 is for your own servers",
    },
    { name: "server-interval", value: "SECONDS", help: "The least gap for one IP address (a tenth of --interval)" },
    { name: "jitter", value: "SHARE", help: "Adds up to this share of the gap at random (0)" },
    { name: "per-host", value: "N", help: "Requests at once to a host, with --interval 0 (1)" },
    { name: "concurrency", value: "N", help: "Requests at once over all hosts (128)" },
    { name: "policy", value: "FILE", help: "A policy file" },
    { name: "use", value: "NAME", help: "What the pages are for: one of the policy's allowed_use" },
    { name: "purpose", value: "USE", help: "Leave out pages that opt out of this: search, ai-input, ai-train or tdm" },
    { name: "ignore-robots", help: "Neither read nor obey robots.txt" },
  ],
  "Logging in, and signing": [
    {
      name: "header",
      value: "'NAME: VALUE'",
      repeatable: true,
      help: "Sent to the origins of the URLs that you give, and to no other",
    },
    { name: "cookies", help: "Keep cookies for the run" },
    { name: "cookie-file", value: "FILE", help: "Load and save cookies, in curl's and wget's format" },
    { name: "sign-key", value: "FILE", help: "Sign each request with this key, for Web Bot Auth. See keygen" },
    { name: "signature-agent", value: "URL", help: "Where sites find the public half of that key" },
  ],
  "Pages that need JavaScript": [
    { name: "render", help: "Run each page's scripts in Chromium or Chrome, and read the page that they make" },
    {
      name: "wait-for",
      value: "SELECTOR",
      help: "A rendered page is ready when this matches, and fails if it never does",
    },
    { name: "scroll", help: "Scroll each rendered page until it stops growing, for 100 screens at most" },
    { name: "render-host", value: "HOST", repeatable: true, help: "Scripts may load from this host, and POST to it" },
    { name: "browser", value: "PATH", help: "The browser to render with (chromium or google-chrome on the PATH)" },
  ],
  "Waiting and retrying": [
    { name: "timeout", value: "SECONDS", help: "Time for one request, its body included (20)" },
    { name: "max-attempts", value: "N", help: "Tries for one request (4)" },
    { name: "give-up", value: "SECONDS", help: "For how long a failing URL or host is tried again (90)" },
    { name: "max-wait", value: "SECONDS", help: "The longest hold to sit out; beyond it, exit 3 (300)" },
    { name: "max-bytes", value: "SIZE", help: "The largest body after decompression, such as 500k or 2M (32M)" },
    { name: "max-redirects", value: "N", help: "Redirects followed for one URL (10)" },
  ],
  "Choosing entries of the log": [
    { name: "host", value: "HOST", help: "Only this host" },
    { name: "url", value: "URL", help: "Only this URL" },
    {
      name: "since",
      value: "TIME",
      help: "From this time: 2026-01-14, 2026-01-14T09:30Z, or an age such as 30m, 12h, 7d",
    },
    { name: "until", value: "TIME", help: "Before this time" },
    {
      name: "outcome",
      value: "NAME",
      repeatable: true,
      help: "fetched, revalidated, failed, refused, skipped or unconfirmed",
    },
    { name: "status", value: "LIST", repeatable: true, help: "Only answers with such a status: 404, 404,410 or 5xx" },
    {
      name: "policy-version",
      value: "VERSION",
      repeatable: true,
      help: "Only what was done under this version, or one whose hash begins so",
    },
    { name: "except-policy", value: "FILE", help: "Only what was not done under this file's version" },
    { name: "check", help: "Exit 1 if a pass is in doubt, or a host's success rate is under 80% in the last hour" },
  ],
  "The state and the cache": [
    { name: "state", value: "PATH-OR-URL", help: "The state, shared by all jobs that name it (.doorstep/state.db)" },
    {
      name: "cache",
      value: "MODE",
      help: "default, no-cache, reload, no-store, force-cache (replay) or only-if-cached (offline)",
    },
    { name: "lease", value: "SECONDS", help: "How long a killed process keeps its hosts (6)" },
    { name: "log-days", value: "DAYS", help: "How long the log is kept, from now on (90)" },
    {
      name: "unused-days",
      value: "DAYS",
      help: "How long unused pages and finished crawls are kept, from now on (90)",
    },
  ],
} as const satisfies Record<string, FlagSpec[]>;

const FLAGS = Object.values(FLAGS_BY_TASK).flat();

/** The name of a flag. */
export type Flag = typeof FLAGS[number]["name"];

const COMMON_FLAGS: Flag[] = [
  "user-agent",
  "out",
  "urls",
  "depth",
  "products",
  "field",
  "markdown",
  "name",
];

const HELP_COLUMN = 29;

function specOf(flag: Flag): FlagSpec {
  return FLAGS.find((spec) => spec.name === flag)!;
}

/** The flag's value as the help writes it, such as `FILE`. It is empty for a switch. */
export function placeholderOf(flag: Flag): string {
  return specOf(flag).value ?? "";
}

export function isRepeatable(flag: Flag): boolean {
  return specOf(flag).repeatable === true;
}

function flagHelp(flag: Flag): string {
  const usage = `--${flag} ${placeholderOf(flag)}`;
  const repeat = isRepeatable(flag) ? ". May be repeated" : "";
  return `  ${usage.padEnd(HELP_COLUMN)}${specOf(flag).help}${repeat}`;
}

export function commonFlagsHelp(): string[] {
  return ["", "The flags that most people need:", ...COMMON_FLAGS.map(flagHelp)];
}

/** The help's lines on these flags, under a heading for each task. */
export function flagsHelp(flags: Flag[]): string[] {
  return Object.entries(FLAGS_BY_TASK).flatMap(([task, specs]) => {
    const names = specs.map(({ name }) => name).filter((name) => flags.includes(name));
    return names.length > 0 ? ["", `${task}:`, ...names.map(flagHelp)] : [];
  });
}
