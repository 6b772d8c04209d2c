/** Checks a selector before there is a page to use it on. */
import { parseSelector, type SelectorUse } from "./parse.ts";

/** Throws the `SyntaxError` that using this selector would throw, and otherwise does nothing. */
export function checkSelector(selector: string, use: SelectorUse): void {
  parseSelector(selector, use);
}
