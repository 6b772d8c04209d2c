/** Recognises the button that puts a product in a basket. */
import { isDisabled } from "../forms.ts";
import type { Element } from "../nodes.ts";
import { availabilityOfText } from "./availability.ts";
import type { Declarations } from "./declarations.ts";
import { Passage } from "./passage.ts";
import { anyPhrase, namesOf } from "./wording.ts";

const BUY_WORDS = anyPhrase(
  `add to (?:\\p{L}+ )?(?:cart|basket|bag|trolley)|(?:buy|order) (?:it )?now|^buy$|place bid
    |in den (?:warenkorb|einkaufswagen)|jetzt kaufen|^kaufen$|ajouter au panier|^acheter$|^comprar|(?:añadir
    |agregar) a(?:l| la) (?:carrito|carro|cesta|bolsa)|adicionar ao carrinho|aggiungi al carrello|^acquista
    |in (?:de |het )?winkel(?:wagen|mand)\\p{L}*|do koszyka|kup teraz|do košík[ua]|koupit|kúpiť|kosárba|^köp$
    |^kjøp$|^køb$|adaug[aă] [iî]n co[sș]|i (?:varukorg|kundvagn|kurv|handlekurv)\\p{L}*|ostoskoriin
    |sepete ekle|στο καλάθι|в корзину|^купить|^купити|^купи$|в кошик|カートに入れる|加入購物車|加入购物车
    |立即購買|立即购买|장바구니`,
);

const BUY_NAME = /add-?(?:to-?|2)?(?:cart|basket|bag)|buy-?(?:now|button|btn)|btn-buy/;

const LONGEST_LABEL = 60;

/** Only so many of a page's controls are looked at. */
const MOST_CONTROLS = 1000;

/** Whether an element is a button or a link that buys something, and can be pressed. */
export function isBuyButton(element: Element): boolean {
  const label = labelOf(element)?.slice(0, LONGEST_LABEL);
  if (label === undefined || isDisabled(element)) return false;
  if (BUY_WORDS.test(label)) return true;
  // The same button often reads "Sold out".
  return BUY_NAME.test(namesOf(element)) && availabilityOfText(label) === undefined;
}

/** The words on a button or a link, or those that stand for its picture. Any other element has none. */
function labelOf(element: Element): string | undefined {
  if (element.localName === "input") {
    const isButton = /^(?:submit|button|image)$/i.test(element.getAttribute("type") ?? "");
    return isButton ? element.getAttribute("value") ?? element.getAttribute("alt") ?? "" : undefined;
  }
  if (element.localName !== "button" && element.localName !== "a") return undefined;
  const { text } = Passage.inside(element, LONGEST_LABEL);
  if (text !== "") return text;
  return element.getAttribute("aria-label") ?? element.children[0]?.getAttribute("alt") ?? "";
}

/** Whether there is such a button anywhere. A column with the order form may be far from the heading in the source. */
export function hasBuyButton(page: Declarations): boolean {
  return page.controls.slice(0, MOST_CONTROLS).some(isBuyButton);
}
