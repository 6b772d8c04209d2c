/** The tree construction dispatcher (HTML standard, §13.2.6). */
import type { TreeBuilder } from "./builder.ts";
import { inForeignContent, isForeignContent } from "./foreign_content.ts";
import type { Token } from "./tokens.ts";

/** Hands a token to the rules that apply to it. */
export function dispatch(builder: TreeBuilder, token: Token): void {
  if (isForeignContent(builder, token)) inForeignContent(builder, token);
  else builder.mode(builder, token);
}
