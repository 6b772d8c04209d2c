/** Whether a product can be bought, in schema.org's words. */
import { shortName } from "./schema.ts";
import { anyPhrase } from "./wording.ts";

/** A member of schema.org's `ItemAvailability`. */
export type Availability =
  | "InStock"
  | "OutOfStock"
  | "PreOrder"
  | "PreSale"
  | "BackOrder"
  | "Discontinued"
  | "SoldOut"
  | "LimitedAvailability"
  | "InStoreOnly"
  | "OnlineOnly"
  | "MadeToOrder"
  | "Reserved";

/** By schema.org's and Open Graph's words, in lower case and without spaces. */
const BY_WORD = new Map<string, Availability>([
  ["instock", "InStock"],
  ["available", "InStock"],
  ["outofstock", "OutOfStock"],
  ["oos", "OutOfStock"],
  ["preorder", "PreOrder"],
  ["presale", "PreSale"],
  ["backorder", "BackOrder"],
  ["availablefororder", "BackOrder"],
  ["discontinued", "Discontinued"],
  ["soldout", "SoldOut"],
  ["limitedavailability", "LimitedAvailability"],
  ["instoreonly", "InStoreOnly"],
  ["onlineonly", "OnlineOnly"],
  ["madetoorder", "MadeToOrder"],
  ["reserved", "Reserved"],
]);

/** The words for "in stock" that a denial may stand before. */
const IN_STOCK = `in stock|auf lager|vorrätig|en stock|em estoque|op voorraad|w magazynie|skladem|skladom|na sklade
  |[iî]n stoc|i lager|på lager|varastossa|raktáron|в наличии|в наявності`;

/** A count of 0 is one too, but not the 0 of "Size 0 in stock". */
const DENIAL = `(?<=^|: )0|not(?: currently| yet)?|no longer|none|nicht(?: mehr)?|pas|no (?:hay|está)|não(?: há| está)?
  |niet(?: meer)?|nie(?: ma| je)?|není|nu (?:este|e)|ikke|inte|ej|ei|nincs|не|нет|немає`;

/** In this order, since "not in stock" has "in stock" in it. */
const BY_PHRASE: [RegExp, Availability][] = [
  [
    anyPhrase(
      `out of stock|sold out|no longer available|(?:currently|temporarily
        |availability:) (?:unavailable|not available)|ausverkauft|vergriffen|nicht (?:mehr )?(?:verfügbar
        |lieferbar)|rupture de stock|épuisé|indisponible|agotado|sin stock|no disponible
        |esgotado|indisponível|esaurito|non disponibile|uitverkocht|niet leverbaar|niedostępny
        |brak w magazynie|vyprodáno|vypredané|nedostupn\\p{L}+|stoc epuizat|indisponibil|slutsåld
        |udsolgt|utsolgt|tükendi|stokta yok|在庫切れ|売り切れ|품절|缺货
        |缺貨|售完`,
    ),
    "OutOfStock",
  ],
  [anyPhrase(`(?:${DENIAL}) (?:${IN_STOCK})`), "OutOfStock"],
  [anyPhrase(`^(?:available (?:for|to) )?pre-?order|^vorbestell\\p{L}+|^précommande|^preventa`), "PreOrder"],
  [anyPhrase(`on back-?order`), "BackOrder"],
  [
    anyPhrase(
      `(?<!back |when |when it['’]s )(?:${IN_STOCK})|^available(?: now)?\\.?$|sofort (?:lieferbar|verfügbar)
        |^(?:subito )?(?:disponible|disponibile|disponível)|disponibilità(?: immediata|: solo)|^dostępny|stokta
        |在庫あり|有货|現貨`,
    ),
    "InStock",
  ],
];

/** The availability that markup gives, as a URL, a word or a phrase. */
export function availabilityOfData(written: string | undefined): Availability | undefined {
  if (written === undefined) return undefined;
  return BY_WORD.get(shortName(written).toLowerCase().replace(/[^a-z]/g, "")) ?? availabilityOfText(written);
}

/** The availability that a line for readers gives, such as "Only 3 left in stock". */
export function availabilityOfText(line: string): Availability | undefined {
  return BY_PHRASE.find(([phrase]) => phrase.test(line))?.[1];
}

/** Whether a product can't be ordered. */
export function isUnavailable(availability: Availability | undefined): boolean {
  return availability === "OutOfStock" || availability === "SoldOut" || availability === "Discontinued";
}
