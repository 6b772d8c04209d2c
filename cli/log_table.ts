/** Log entries as text. In a pipe each entry is one line, for `grep`. In a terminal it takes the lines that it needs. */
import { formatDuration } from "../policy/format.ts";
import type { LogEntry } from "../policy/log/entry.ts";
import { wrap } from "./layout.ts";
import { escapeUnsafe } from "./terminal.ts";

interface LogColumn {
  heading: string;
  /** Fixed, so that a long log can be printed as it is read. */
  width: number;
  cell: (entry: LogEntry) => string | number | undefined;
}

const COLUMNS: LogColumn[] = [
  { heading: "Time", width: 24, cell: (entry) => entry.time },
  { heading: "Outcome", width: 11, cell: (entry) => entry.outcome },
  { heading: "Status", width: 6, cell: (entry) => entry.status },
  { heading: "Try", width: 3, cell: (entry) => entry.attempt },
  { heading: "Bytes", width: 8, cell: (entry) => entry.bytes },
  { heading: "Gap", width: 19, cell: gapText },
];

/** From this width on, most URLs fit beside the figures. */
const WIDE_TERMINAL = 160;
const INDENT = "  ";

function gapText({ gap_ms, gap_source }: LogEntry): string | undefined {
  return gap_ms === undefined ? undefined : `${formatDuration(gap_ms)} ${gap_source}`;
}

function requestText({ method, url, reason, message, rule, from, policy_version }: LogEntry): string {
  const request = method ? `${method} ${url}` : url;
  const remarks = [reason, message, rule, from && `linked from ${from}`, policy_version].filter(Boolean);
  return remarks.length > 0 ? `${request}  (${remarks.join("; ")})` : request;
}

/** `width` is the terminal's, and `Infinity` for a pipe. */
export function logHeading(width: number): string {
  const headings = COLUMNS.map(({ heading, width }) => heading.padEnd(width));
  return width < WIDE_TERMINAL ? headings.join(" ").trimEnd() : [...headings, "URL"].join("  ");
}

export function logLines(entry: LogEntry, width: number): string[] {
  const cells = COLUMNS.map(({ cell, width }) => String(cell(entry) ?? "-").padEnd(width));
  // Escaping makes text longer, so it comes before measuring.
  const request = escapeUnsafe(requestText(entry));
  const isWide = width >= WIDE_TERMINAL;
  const oneLine = [...cells, request].join("  ");
  if (isWide && oneLine.length <= width) return [oneLine];
  const figures = cells.join(isWide ? "  " : " ").trimEnd();
  return [...wrap(figures, width, ""), ...wrap(request, width, INDENT)];
}
