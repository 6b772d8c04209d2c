/** Finds a product's SKU and GTIN outside its markup. */
import { ELEMENT_NODE, nextNode } from "../nodes.ts";
import type { Declarations } from "./declarations.ts";
import type { Passage } from "./passage.ts";
import { anyPhrase } from "./wording.ts";

/** A code that a page shows. */
export interface ShownCode {
  code: string;
  /** Where it or its label is in the text. */
  start: number;
}

const SKU_LABEL = anyPhrase(
  `(?<!(?:manufacturer|mfr|mfg|supplier|vendor)\\W{0,3}s? ?)(?:sku|(?:product|item|stock
    |catalog(?:ue)?) ?(?:code|number|no|id|(?=#))|art(?:ikel)?\\.?[- ]?(?:nr|nummer|no)|bestell-?(?:nr|nummer)
    |code (?:article|produit)|c[óo]d(?:igo|ice)?\\.? (?:del? |do )?(?:produs|produc?to|articolo|prodotto)
    |k[óo]d (?:produktu|zboží|tovaru)|varenummer|cikkszám|ürün kodu|артикул|код товар[ау]
    |商品(?:編號|编号|番号|コード)|品番)`,
);

/** These may name the maker's code too, or a voucher in the middle of a sentence. */
const REFERENCE_LABEL = anyPhrase(
  `(?<!\\p{L}{2} )(?:r[ée]f(?:[ée]rence|erencia|erência)?|c[óo]d(?:e|igo|ice)?|k[óo]d|код)`,
);

const CODE = String.raw`[.:：# ]{0,5}\n?((?=[A-Z._/-]{0,38}\d)[A-Z\d][A-Z\d._/-]{1,38}[A-Z\d])(?![\p{L}\d])`;

const ONLY_CODE = new RegExp(`^${CODE}$`, "iu");

const PATTERNS = {
  sku: new RegExp(SKU_LABEL.source + CODE, "giu"),
  reference: new RegExp(REFERENCE_LABEL.source + CODE, "giu"),
  gtin: /\b(?:EAN|GTIN|UPC|ISBN)(?:-?1[234])?\W{0,4}(\d[\d-]{6,16}\d)(?!\d)/g,
};

/** The codes of a kind that a text has, as in "Item no. 4711". */
export function labelledCodes(text: string, kind: keyof typeof PATTERNS): ShownCode[] {
  return Array.from(text.matchAll(PATTERNS[kind]), (found) => ({ code: found[1], start: found.index }));
}

/** The codes that are all the text of an element whose class or `itemprop` calls it an SKU. */
export function markedSkus(passage: Passage): ShownCode[] {
  const marked = [...passage.elements()].filter(({ attributes }) =>
    attributes.some(({ name, value }) =>
      (name === "class" || name === "itemprop") && /(?:^|[\s_-])sku(?:\s|$)/.test(value)
    )
  );
  return marked.flatMap((element) => {
    const code = ONLY_CODE.exec(passage.textOf(element))?.[1];
    return code === undefined ? [] : { code, start: passage.spanOf(element)!.end - code.length };
  });
}

/** The digits of a GTIN, if a text is one. */
export function gtinOf(written: string | undefined): string | undefined {
  const digits = written?.replace(/[ -]/g, "") ?? "";
  return /^(?:\d{8}|\d{12,14})$/.test(digits) && Number(digits) > 0 ? digits : undefined;
}

/** A code in the page's address that the page also gives its order form or its scripts, as an attribute's value. */
export function codeInUrl({ canonicalUrl, document }: Declarations): string | undefined {
  const path = URL.parse(canonicalUrl ?? document.URL)?.pathname ?? "";
  const codes = new Set(path.split(/[/.,_-]/).filter((part) => /^[A-Z\d]{6,20}$/.test(part) && /\d/.test(part)));
  if (codes.size === 0) return undefined;
  for (let node = document.firstChild; node; node = nextNode(node, document)) {
    if (node.nodeType !== ELEMENT_NODE) continue;
    const attribute = node.attributes.find(({ value }) => value.length <= 20 && codes.has(value));
    if (attribute) return attribute.value;
  }
  return undefined;
}
