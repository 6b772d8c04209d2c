/**
 * Permission and proof: a policy file, the gate that applies it, the log of every request, reports and retention.
 *
 * @module
 */
export { type Gate, type GateOptions, openGate } from "./gate.ts";
export type { Alert } from "./report/health.ts";
export { type PolicyRules, policySchema } from "./schema.ts";
export type { LogEntry, LogOutcome } from "./log/entry.ts";
export { type LogFilter, readLog } from "./log/reader.ts";
export { draftPolicy, loadPolicy, parsePolicy, type Policy, type PolicyDocument } from "./policy.ts";
export type { HostReport } from "./report/host_tally.ts";
export { buildReport, type Report } from "./report/report.ts";
export { reportHtml } from "./report/html.ts";
export { prune, type Pruned, type PruneOptions } from "./retention.ts";
export { listPolicies, type PolicyVersion, storedPolicy } from "./versions.ts";
