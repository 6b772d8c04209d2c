/** References in XML (XML 1.0, §4.1). Feeds often use HTML's names without declaring them, so those are known too. */
import { decodeEntities } from "../entities.ts";

const REFERENCE = /&(#?[\w.:-]+);/g;

/** Only an entity whose value is in the document. One that names a file or a URL is never read. */
const DECLARATION = /^ENTITY\s+([\w.:-]+)\s+(?:"([^"]*)"|'([^']*)')/;

/** How many characters the declared entities may add to a document, however often it uses them. */
const MAX_EXPANSION = 1_000_000;

/** The entities of one document. */
export class Entities {
  readonly #declared = new Map<string, string>();
  #allowance = MAX_EXPANSION;

  /** Learns from what stands between `<!` and `>`, if that declares an entity. Its value is text, never markup. */
  declare(declaration: string): void {
    const [, name, doubleQuoted, singleQuoted] = DECLARATION.exec(declaration) ?? [];
    if (name === undefined || this.#declared.has(name)) return;
    this.#declared.set(name, this.decode(doubleQuoted ?? singleQuoted));
  }

  /** A reference that is unknown, or that the allowance can't pay for, stays as it is written. So does a bare `&`. */
  decode(text: string): string {
    if (!text.includes("&")) return text;
    return text.replace(REFERENCE, (reference: string, name: string) => {
      const value = this.#declared.get(name);
      // By the rule for attributes, `&copyright;` is unknown, and not `©right;`.
      if (value === undefined) return decodeEntities(reference, true);
      if (value.length > this.#allowance) return reference;
      this.#allowance -= value.length;
      return value;
    });
  }
}
