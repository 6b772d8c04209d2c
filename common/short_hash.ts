/** A hash that is short enough for a key of the state. */
import { hash } from "node:crypto";

export function shortHash(data: string | Uint8Array, length = 22): string {
  return hash("sha256", data, "base64url").slice(0, length);
}
