/** Finds where the text ends in elements that hold no tags, such as `<script>` (HTML standard, §13.2.5.9 to 31). */
import { asciiLowerCase, isSpace } from "../ascii.ts";

// `<!` is matched without its dashes, since they are also the dashes of `-->` in `<!-->`.
const SCRIPT_MARKS = /<!(?=--)|-->|<\/?script[\t\n\f\r />]/gi;

/** The position of the appropriate end tag, or the end of the source. */
export function endOfRawText(source: string, from: number, tagName: string): number {
  if (tagName === "plaintext") return source.length;
  if (tagName === "script") return endOfScriptData(source, from);
  for (let at = source.indexOf("</", from); at >= 0; at = source.indexOf("</", at + 2)) {
    const nameEnd = at + 2 + tagName.length;
    const endsName = source[nameEnd] === ">" || source[nameEnd] === "/" || isSpace(source.charCodeAt(nameEnd));
    if (endsName && asciiLowerCase(source.slice(at + 2, nameEnd)) === tagName) return at;
  }
  return source.length;
}

/** After `<!--`, a `<script>` inside a script hides the next `</script>`. */
function endOfScriptData(source: string, from: number): number {
  let state: "data" | "escaped" | "doubleEscaped" = "data";
  SCRIPT_MARKS.lastIndex = from;
  for (let match = SCRIPT_MARKS.exec(source); match; match = SCRIPT_MARKS.exec(source)) {
    const [mark] = match;
    if (mark === "<!") {
      if (state === "data") state = "escaped";
    } else if (mark === "-->") {
      state = "data";
    } else if (mark.startsWith("</")) {
      if (state !== "doubleEscaped") return match.index;
      state = "escaped";
    } else if (state === "escaped") {
      state = "doubleEscaped";
    }
  }
  return source.length;
}
