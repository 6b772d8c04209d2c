/** The pages are written in the shapes of common shop software. */
import { deepStrictEqual, match, strictEqual } from "node:assert";
import { parseHtml } from "../parse.ts";
import { type Product, type ProductReading, readProduct } from "./product.ts";
import type { Variant } from "./variants.ts";

const URL_OF_PAGE = "https://shop.example.com/kettle";
const HEADING = "<h1>Steel kettle</h1>";
const BUTTON = "<button>Add to basket</button>";

function read(html: string, url = URL_OF_PAGE): ProductReading | undefined {
  return readProduct(parseHtml(`<title>Steel kettle | Example</title>${html}`, { url }));
}

/** Compares only the fields that `expected` has. */
function check(html: string, expected: Partial<Product>, url?: string): void {
  const product = read(html, url)?.product;
  const fields = Object.keys(expected) as (keyof Product)[];
  deepStrictEqual(product && Object.fromEntries(fields.map((field) => [field, product[field]])), expected, html);
}

function jsonLd(data: object): string {
  return `<script type="application/ld+json">${JSON.stringify(data)}</script>`;
}

function offer(price: number | string, more: object = {}): object {
  return { "@type": "Offer", price, priceCurrency: "GBP", availability: "https://schema.org/InStock", ...more };
}

function kettle(offers: object, more: object = {}): string {
  return jsonLd({ "@type": "Product", name: "Steel kettle", offers, ...more });
}

function cards(count: number, inner: (index: number) => string = () => ""): string {
  const card = (index: number): string =>
    `<li class="product post-${index}"><a href="/p/${index}"><img src="/${index}.jpg"><h3>Kettle ${index}</h3></a>
      <span class="price">£${index + 5}.00</span>${inner(index)}${BUTTON}</li>`;
  return `<ul>${Array.from({ length: count }, (_, index) => card(index)).join("")}</ul>`;
}

Deno.test("JSON-LD gives every field, and each value's source is known", () => {
  const more = { sku: "K-1", gtin13: "4006381333931", brand: { name: "Acme &amp; Co" }, image: [{ url: "/k.jpg" }] };
  const html = `<link rel="Canonical" href="/kettle">${kettle(offer("19.99"), more)}${HEADING}<s>£24</s> £19.99`;
  deepStrictEqual(read(html, `${URL_OF_PAGE}?utm_source=mail`), {
    product: {
      name: "Steel kettle",
      price: 19.99,
      currency: "GBP",
      regularPrice: 24,
      availability: "InStock",
      sku: "K-1",
      gtin: "4006381333931",
      brand: "Acme & Co",
      image: "https://shop.example.com/k.jpg",
      variants: [],
    },
    sources: {
      ...Object.fromEntries(
        ["name", "price", "currency", "availability", "sku", "gtin", "brand", "image"].map((one) => [one, "json-ld"]),
      ),
      regularPrice: "page",
    },
    priceNote: "The page shows the markup's price.",
    canonicalUrl: URL_OF_PAGE,
  });
});

Deno.test("a graph's references are followed, and a list price is not the price", () => {
  const priceSpecification = [
    { price: "24.00", priceCurrency: "EUR", priceType: "https://schema.org/ListPrice" },
    { price: "17.00", priceCurrency: "EUR", validForMemberTier: { "@id": "#gold" } },
    { price: "19.99", priceCurrency: "EUR" },
  ];
  const graph = [
    { "@type": "WebPage", mainEntity: { "@id": "#product" } },
    { "@type": ["Product"], "@id": "#product", name: "Steel kettle", sku: 17, offers: { "@id": "#offer" } },
    { "@type": "Offer", "@id": "#offer", priceSpecification, availability: "out of stock" },
  ];
  const expected = { price: 19.99, regularPrice: 24, currency: "EUR", sku: "17", availability: "OutOfStock" } as const;
  check(jsonLd({ "@graph": graph }), expected);
});

Deno.test("microdata and Open Graph are read", () => {
  check(
    `<div itemscope itemtype="http://schema.org/Product"><h1 itemprop="name">Steel kettle</h1>
      <div itemprop="offers" itemscope itemtype="http://schema.org/Offer"><span itemprop="price">1.299,00 €</span>
      <link itemprop="availability" href="http://schema.org/PreOrder"></div></div>`,
    { price: 1299, currency: "EUR", availability: "PreOrder" },
  );
  check(
    `<meta property="og:type" content="product"><meta property="product:price:amount" content="24.00">
      <meta property="product:sale_price:amount" content="19.99">
      <meta property="product:price:currency" content="cad">`,
    { name: "Steel kettle", price: 19.99, regularPrice: 24, currency: "CAD" },
  );
});

Deno.test("a point in markup is a decimal point, unless the currency has no cents", () => {
  check(kettle(offer("19.990")), { price: 19.99 });
  check(kettle(offer("24.990", { priceCurrency: "CLP" })), { price: 24990 });
  check(kettle(offer("0.00")), { price: undefined });
});

Deno.test("the members of a group are variants", () => {
  const hasVariant = [
    { "@type": "Product", name: "Red", sku: "K-R", offers: offer(18, { availability: "OutOfStock" }) },
    { "@type": "Product", name: "Steel kettle, blue", sku: "K-B", offers: offer(21) },
    { "@type": "Product", name: "Green", offers: offer(22) },
  ];
  const { product } = read(jsonLd({ "@type": "ProductGroup", name: "Steel kettle", hasVariant }))!;
  deepStrictEqual(product.variants.map(({ name, sku, price, availability }) => [name, sku, price, availability]), [
    ["Steel kettle - Red", "K-R", 18, "OutOfStock"],
    ["Steel kettle, blue", "K-B", 21, "InStock"],
  ]);
  strictEqual(product.price, 21);
});

Deno.test("of several offers, the product has the one that is shown or asked for", () => {
  const markup = kettle([
    offer(20, { sku: "S", url: "/kettle?variant=1" }),
    offer(25, { sku: "M", url: "/kettle?variant=2" }),
    offer(25, { sku: "L", url: "/kettle?variant=3" }),
  ]);
  check(markup, { price: 20, sku: "S" });
  check(`${markup}${HEADING}<p class="price">£25</p>`, { price: 25, sku: "M" });
  check(markup, { price: 25, sku: "L" }, `${URL_OF_PAGE}?variant=3`);
  deepStrictEqual(read(markup)!.product.variants.map(({ sku }) => sku), ["S", "M", "L"]);
});

Deno.test("offers of several sellers are no variants, and a used one is not the price", () => {
  const offers = [offer(25, { sku: "K" }), offer(22, { sku: "K" }), offer(9, { itemCondition: "UsedCondition" })];
  check(kettle({ "@type": "AggregateOffer", lowPrice: 9, offers }), { price: 22, variants: [] });
});

Deno.test("where the page clearly shows another price than the markup, it is the page's", () => {
  check(`${kettle(offer(24))}${HEADING}<p><del>£24.00</del> £19.99</p>`, { price: 19.99, regularPrice: 24 });
  check(`${kettle(offer(24))}${HEADING}<p class="price"><i>£24.00</i> <i>£19.99</i></p>`, { price: 19.99 });
  check(`${kettle(offer(1999))}${HEADING}<p class="price">£19.99</p>`, { price: 19.99 });
  check(`${kettle(offer(20))}${HEADING}<p class="price">23,50 €</p>`, { price: 23.5, currency: "EUR" });
  const sentence = "<p>A matching tea pot is sold apart for £24 in all of our shops.</p>";
  check(`${kettle(offer(24))}${HEADING}<p class="price">£19.99</p>${sentence}`, { price: 19.99 });
  const stale = `${kettle([offer(16, { sku: "S" }), offer(17, { sku: "L" })])}${HEADING}<p class="price">£19.99</p>`;
  check(stale, { price: 19.99 });
  match(read(stale)!.priceNote!, /says 16, but the page shows 19.99/);
});

Deno.test("where neither is clearly right, there is no price", () => {
  const expected = { name: "Steel kettle", price: undefined };
  check(`${kettle(offer(24))}${HEADING}<p>£19.99</p>`, expected);
  check(`${kettle(offer(24))}${HEADING}<p><s>£24.00</s> See the price in your basket</p>`, expected);
  check(`${kettle(offer(24))}<meta property="og:price:amount" content="19.99">`, expected);
  check(`${HEADING}<p class="price">£10.00 – £20.00</p>${BUTTON}`, expected);
});

Deno.test("other amounts near the heading are not the price", () => {
  const others = [
    `<p class="price">or 4 payments of £5.00</p>`,
    `<p class="price">£1.67/month</p>`,
    `<p class="price">£9.99 per kg</p>`,
    `<p class="price">You save: £4.01 (17%)</p>`,
    `<p>Free delivery over £50</p>`,
    `<p class="price">Your basket: £74.00</p>`,
    `<p>Gift wrap + £2.00</p>`,
    `<p class="price">RRP £30.00</p>`,
    `<table><tr><td>List Price:<td class="price">£30.00</table>`,
    `<p class="price" style="text-decoration: line-through">£30.00</p>`,
    `<p class="price d-none">£30.00</p>`,
    `<div class="minicart"><span class="price">£74.00</span></div>`,
    `<a href="/sellers">Used from <span class="price">£12.00</span></a>`,
    `<select><option>Large, £29.00</select>`,
  ];
  for (const other of others) {
    check(`${HEADING}${other}<p class="price">£19.99</p>${BUTTON}`, { price: 19.99 });
    check(`${kettle(offer(19.99))}${HEADING}${other}`, { price: 19.99 });
    check(`${HEADING}<p>SKU: K-100</p>${other}${BUTTON}`, { price: undefined });
  }
});

Deno.test("a basket's total and recommended products don't lend their price", () => {
  const header = `<header><a href="/cart">Basket</a> <span class="price">£74.00</span></header>`;
  const recommended = jsonLd({ "@type": "Product", name: "Tea pot", url: "/pot", offers: offer(5) });
  const html = `${header}<main>${HEADING}<p>Out of stock</p><p>Item no. 4711</p>${cards(3)}</main>`;
  const expected = { name: "Steel kettle", price: undefined, availability: "OutOfStock", sku: "4711" } as const;
  check(html, expected);
  check(recommended + html, expected);
  check(recommended + kettle(offer(19.99)) + html, { price: 19.99 });
});

Deno.test("a listing has no main product", () => {
  const heading = "<h1>Steel kettles</h1>";
  const item = (index: number): object => ({ "@type": "Product", name: `Kettle ${index}`, offers: offer(index + 5) });
  const range = { "@type": "AggregateOffer", lowPrice: 5, highPrice: 9, offerCount: 5 };
  const rows = [5, 6, 7].map((price) => `<div class="row">Kettle <b class="price">£${price}</b>${BUTTON}</div>`);
  const listings = [
    heading + cards(5),
    heading + cards(1),
    `${heading}<p>20 products</p><p class="facet">The highest price is £99.00</p>`,
    heading + rows.join(""),
    heading + cards(5, (index) => jsonLd(item(index))),
    heading + cards(1, (index) => jsonLd(item(index))),
    heading + cards(5) + jsonLd({ "@type": "ItemList", itemListElement: [{ item: item(0) }] }),
    heading + cards(5) + jsonLd({ "@type": "Product", name: "Steel kettles", offers: range }),
    `<meta property="og:type" content="product">${heading}${cards(5)}`,
    `${heading}<ul><li>£5 - £10<li>£10 - £20<li>£20 - £50</ul>${cards(5)}`,
  ];
  deepStrictEqual(listings.filter((html) => read(html) !== undefined), []);
});

Deno.test("an article that names a price is no product", () => {
  strictEqual(read(`${HEADING}<p>We paid £19.99 for it, and it was the best of those that we tried.</p>`), undefined);
  strictEqual(read(`${HEADING}<p>£19.99</p>`), undefined);
});

Deno.test("a sale in the shape of WooCommerce, with no markup", () => {
  const amount = (digits: string): string =>
    `<span class="woocommerce-Price-amount amount"><bdi><span>&pound;</span>${digits}</bdi></span>`;
  check(
    `<div class="product instock"><a href="/k.jpg"><img src="/k.jpg"></a><div class="summary">${HEADING}
      <p class="price"><del aria-hidden="true">${amount("24.00")}</del>
      <span class="screen-reader-text">Original price was: £24.00.</span><ins>${amount("19.99")}</ins>
      <span class="screen-reader-text">Current price is: £19.99.</span></p><p class="stock">3 in stock</p>
      <form class="cart">${BUTTON}</form><span>SKU: <span class="sku">K-100</span></span></div>
      <section class="related products">${cards(4)}</section></div>`,
    { price: 19.99, regularPrice: 24, currency: "GBP", availability: "InStock", sku: "K-100" },
  );
});

Deno.test("a Shopify theme prints every state, and shows one", () => {
  const price = (regular: string, sale: string): string =>
    `${HEADING}<div class="price"><div class="price__regular"><span class="visually-hidden">Regular price</span>
      <span class="price-item price-item--regular">${sale}</span></div><div class="price__sale">
      <span class="visually-hidden">Regular price</span><s class="price-item price-item--regular">${regular}</s>
      <span class="visually-hidden">Sale price</span><span class="price-item price-item--sale">${sale}</span></div>
      <span class="badge price__badge-sale">Sale</span>
      <span class="badge price__badge-sold-out">Sold out</span></div>`;
  const expected = { price: 19.99, currency: "CAD", availability: "InStock" } as const;
  check(price("$24.00 CAD", "$19.99 CAD") + BUTTON, { ...expected, regularPrice: 24 });
  check(price("", "$19.99 CAD") + BUTTON, { ...expected, regularPrice: undefined });
  check(`${kettle(offer(19.99))}${price("", "£19.99")}<button name="add" disabled>Sold out</button>`, {
    availability: "OutOfStock",
  });
});

Deno.test("pages in the shapes of Magento, PrestaShop, OpenCart and Shopware", () => {
  check(
    `${HEADING}<div class="price-box"><span class="special-price"><span>Special Price</span>
      <span class="price">$19.99</span></span><span class="old-price"><span>Regular Price</span>
      <span class="price">$24.00</span></span></div><div class="stock available"><span>In stock</span></div>
      <div class="product attribute sku"><strong>SKU</strong><div class="value">24-MB01</div></div>`,
    { price: 19.99, regularPrice: 24, availability: "InStock", sku: "24-MB01" },
  );
  check(
    `${HEADING}<div class="product-prices">
      <div class="product-discount"><span class="regular-price">24,00 €</span></div>
      <div class="product-price has-discount"><div class="current-price"><span>19,20 €</span>
      <span class="discount">Économisez 20%</span></div></div><div class="tax-shipping-delivery-label">TTC</div></div>
      <button>Ajouter au panier</button><div><label>Référence </label><span>demo_1</span></div>`,
    { price: 19.2, regularPrice: 24, currency: "EUR", availability: "InStock", sku: "demo_1" },
  );
  check(
    `${HEADING}<ul><li>Product Code: K100<li>Availability: Out Of Stock</ul><ul><li>
      <span style="text-decoration: line-through;">$122.00</span><li><h2>$110.00</h2><li>Ex Tax: $90.00
      <li>10 or more $107.60<li>20 or more $94.40</ul>${BUTTON}`,
    { price: 110, regularPrice: 122, availability: "OutOfStock", sku: "K100" },
  );
  check(
    `${HEADING}<p class="product-detail-price">1.299,00&nbsp;€*</p>
      <div class="product-detail-price-unit">Inhalt: 2 Liter (649,50 €* / 1 Liter)</div>
      <p>Preise inkl. MwSt. zzgl. Versandkosten</p><p>Sofort verfügbar, Lieferzeit: 1-3 Tage</p>
      <button>In den Warenkorb</button><div><span>Artikel-Nr.:</span> <span>SW10001</span></div><p>EAN: 4006381333931`,
    { price: 1299, availability: "InStock", sku: "SW10001", gtin: "4006381333931" },
  );
});

Deno.test("a name that is no heading, and a price above the name, are found", () => {
  check(`<table><tr><td><b>Steel kettle</b><tr><td>Price: $19<sup>99</sup></table>${BUTTON}`, { price: 19.99 });
  check(`<main><p class="price">£19.99</p>${HEADING}${BUTTON}</main>`, { price: 19.99 });
});

Deno.test("the page overrules the markup's stock only if nothing can be bought", () => {
  const html = `${kettle(offer(19.99))}${HEADING}<p>£19.99</p>`;
  check(`${html}<p>Out of stock</p><button disabled>Add to basket</button>`, { availability: "OutOfStock" });
  check(`${html}<p>Out of stock</p>${BUTTON}`, { availability: "InStock" });
  check(`${html}<label>XL: sold out</label>`, { availability: "InStock" });
  check(`${html}<p class="hidden">Out of stock</p>`, { availability: "InStock" });
  check(`${kettle({ price: 19.99 })}${HEADING}<p>Email me when back in stock</p>`, { availability: undefined });
});

Deno.test("a class is enough to call an amount the price, and a code the SKU", () => {
  check(`${HEADING}<p class="sku">K-100</p><p class="price">€ 19.99</p>`, { price: 19.99, sku: "K-100" });
  check(`${HEADING}<p class="price">19.99</p>`, { price: 19.99, currency: undefined, availability: undefined });
});

Deno.test("a code in the address is the SKU only if the page uses it too", () => {
  const html = `${HEADING}<p class="price">£19.99</p>${BUTTON}`;
  const url = "https://shop.example.com/item/K0012345";
  check(`${html}<input type="hidden" name="id" value="K0012345">`, { sku: "K0012345" }, url);
  check(html, { sku: undefined }, url);
});

const TOASTER = `<a href="/toaster">Toaster</a> <span class="price">£9.00</span>${BUTTON}`;

/** Ways to offer one other product, with no picture and no telling class. */
const NEIGHBOURS = [
  `<section><h2>You may also like</h2><div>${TOASTER}</div></section>`,
  `<h2>Passt dazu</h2><div>${TOASTER}</div>`,
  `<h2>Related products</h2>${TOASTER}`,
  `<h2>You may also like</h2><p>Toaster</p><p class="price">£9.00</p>${BUTTON}`,
  `<ul><li>${TOASTER}</ul>`,
  `<div class="product-card">${TOASTER}</div>`,
  `<table><tr><td>${TOASTER}</table>`,
  `<h2>Passt dazu</h2>${TOASTER}`,
  `<h2>Passt dazu</h2><div><h3>Toaster</h3><p class="price">£9.00</p>${BUTTON}</div>`,
  `<h2>Passt dazu</h2><div><a href="/toaster"><img alt="Toaster"></a><p class="price">£9.00</p>${BUTTON}</div>`,
  `<div>You may also like</div><div>${TOASTER}</div>`,
  `<div><h2><a href="/toaster">Toaster</a></h2><p class="price">£9.00</p>${BUTTON}</div>`,
];

Deno.test("a lone neighbour lends neither its price nor its button", () => {
  const afterSoldOut = [`<h2>Passt dazu</h2><p>Toaster</p><p class="price">£9.00</p>${BUTTON}`, `<p>${TOASTER}</p>`];
  for (const neighbour of [...NEIGHBOURS, ...afterSoldOut]) {
    const expected = { name: "Steel kettle", price: undefined, availability: "OutOfStock" } as const;
    check(`${HEADING}<p>Sold out</p>${neighbour}`, expected);
    check(`${kettle(offer(24))}${HEADING}<p>Sold out</p>${neighbour}`, { ...expected, price: 24 });
  }
  for (const neighbour of NEIGHBOURS) {
    check(`${kettle({})}${HEADING}<p>Call us for a price</p>${neighbour}`, { price: undefined });
    check(`${HEADING}<p class="price">£24</p><p>Sold out</p>${neighbour}`, { price: 24, availability: "OutOfStock" });
  }
  check(`${HEADING}<p>Sold out</p><h2>Details</h2><p>SKU: K-100</p>${NEIGHBOURS[0]}`, { sku: "K-100" });
});

Deno.test("a subtitle, a brand or a link to reviews doesn't part a product from its price", () => {
  const price = `<span class="price">£24.00</span>${BUTTON}`;
  const pages = [
    `<h2>Boils in a minute</h2><div>${price}</div>`,
    `<h2><a href="/acme">Acme</a></h2><div>${price}</div>`,
    `<div class="product-info"><a href="/acme">Acme</a> ${price}</div>`,
    `<h2>Boils in a minute</h2><div><a href="/brands/acme">Acme</a> <a href="/reviews/7">12 reviews</a> ${price}</div>`,
    `<p>Sold out</p><h2>£24.00</h2>${BUTTON}`,
    `<table><tr><td>${price} <a href="/delivery">Delivery</a> + £4.00</table>`,
    `<h2>Also great for camping</h2>${price}`,
    `<div><h3>Also in red</h3></div><div>${price}</div>`,
    `<ul><li>${price} <a href="/delivery">Delivery</a></ul>`,
  ];
  for (const page of pages) check(HEADING + page, { price: 24 });
});

Deno.test("a listing of one product, and a notice that a product is gone, give no product", () => {
  const headings = ["Kettles", "Page not found", "Sorry, this product is no longer available"];
  const pages = headings.flatMap((heading) => NEIGHBOURS.map((neighbour) => `<h1>${heading}</h1>${neighbour}`));
  pages.push(`<h1>Kettles</h1><ul><li><p>Sold out</p>${TOASTER}</ul>`);
  pages.push(`<h1>No longer available</h1><p>This item is sold out.</p>`);
  pages.push(`<h1>No longer available</h1><h2>Passt dazu</h2><p>Toaster</p><p class="price">£9.00</p>`);
  pages.push(`${kettle(offer(24))}<h1>Sorry, this product is no longer available</h1>`);
  pages.push(`<h1>Kettles</h1><p>Out of stock (3)</p>`, `<h1>News</h1><p>Why kettles are sold out everywhere</p>`);
  deepStrictEqual(pages.filter((html) => read(html) !== undefined), []);
  check(`<h1>Steel kettle (sold out)</h1><p class="price">£24.00</p>`, { price: 24 });
});

/** A group with a variant for each SKU, which has these offers. */
function sizes(offersBySku: Record<string, object | undefined>): string {
  const hasVariant = Object.entries(offersBySku).map(([sku, offers]) => ({ "@type": "Product", sku, offers }));
  return jsonLd({ "@type": "ProductGroup", name: "Steel kettle", hasVariant }) + HEADING;
}

function checkVariants(html: string, field: keyof Variant, expected: Record<string, unknown>, url?: string): void {
  const { variants } = read(html, url)!.product;
  deepStrictEqual(Object.fromEntries(variants.map((variant) => [variant.sku, variant[field]])), expected, html);
}

const SOLD_OUT = { availability: "OutOfStock" };

Deno.test("a variant stays when it loses its price", () => {
  const shown = `<p class="price">£9.00</p>${BUTTON}`;
  checkVariants(sizes({ S: offer(9), L: SOLD_OUT }) + shown, "price", { S: 9, L: undefined });
  checkVariants(sizes({ S: offer(9), L: undefined }) + shown, "price", { S: 9, L: undefined });
  checkVariants(kettle([offer(9, { sku: "S" }), { sku: "L", ...SOLD_OUT }]), "price", { S: 9, L: undefined });
  const allGone = `${sizes({ S: offer(0, SOLD_OUT), L: offer(0, SOLD_OUT) })}<p>Sold out</p>`;
  checkVariants(allGone, "availability", { S: "OutOfStock", L: "OutOfStock" });
  checkVariants(`${sizes({ S: undefined, L: undefined })}<p>Sold out</p>`, "price", { S: undefined, L: undefined });
  // Here the sizes are not sold apart.
  check(sizes({ S: undefined, L: undefined }) + shown, { price: 9, variants: [] });
});

Deno.test("variants whose price the page contradicts have the page's if they had one price, or else none", () => {
  const sale = `<p class="price"><del>£24.00</del> £19.00</p>`;
  const alike = sizes({ S: offer(24), L: offer(24) });
  checkVariants(alike + sale, "price", { S: 19, L: 19 });
  checkVariants(alike + sale, "regularPrice", { S: 24, L: 24 });
  checkVariants(sizes({ S: offer(24), L: offer(26) }) + sale, "price", { S: undefined, L: undefined });
  checkVariants(`${alike}<p>£19.00</p>`, "price", { S: undefined, L: undefined });
});

Deno.test("variants have their prices in the currency that the page shows", () => {
  const dollars = (price: number): object => offer(price, { priceCurrency: "USD" });
  const markup = sizes({ S: [dollars(30), offer(24)], M: [dollars(33), offer(26)], L: dollars(36) });
  checkVariants(`${markup}<p class="price">£24.00</p>`, "price", { S: 24, M: 26, L: undefined });
  checkVariants(`${markup}<p class="price">$30.00</p>`, "price", { S: 30, M: 33, L: 36 });
  checkVariants(`${sizes({ S: dollars(24), M: dollars(24) })}<p class="price">£24</p>`, "currency", {
    S: "GBP",
    M: "GBP",
  });
  checkVariants(`${sizes({ S: dollars(24), M: dollars(24) })}<p class="price">£24</p>`, "price", { S: 24, M: 24 });
  // That a price in dollars has the same number confirms nothing.
  checkVariants(`${markup}<p class="price">£30.00</p>`, "price", { S: undefined, M: undefined, L: undefined });
});

Deno.test("a page that is sold out speaks for the variant that it shows, and puts the others in doubt", () => {
  const shown = `<p class="price">£24.00</p><p>Out of stock</p><button disabled>Sold out</button>`;
  const alike = sizes({ S: offer(24, { url: "?size=s" }), L: offer(24, { url: "?size=l" }) }) + shown;
  const checkStock = (html: string, S: string | undefined, L: string | undefined, url?: string): void =>
    checkVariants(html, "availability", { S, L }, url);
  checkStock(alike, undefined, undefined);
  checkStock(alike, undefined, "OutOfStock", `${URL_OF_PAGE}?size=l`);
  checkStock(sizes({ S: offer(24), L: offer(26) }) + shown, "OutOfStock", undefined);
  checkStock(sizes({ S: offer(24), L: offer(26, SOLD_OUT) }) + shown, "OutOfStock", "OutOfStock");
  checkStock(sizes({ S: offer(24, SOLD_OUT), L: offer(24) }) + shown, "OutOfStock", "InStock");
  const labelled = `${sizes({ "K-100": offer(24), "K-200": offer(24) })}${shown}<p>SKU: K-200</p>`;
  checkVariants(labelled, "availability", { "K-100": undefined, "K-200": "OutOfStock" });
});

const PRICED = `${HEADING}<p class="price">£19.99</p>`;

Deno.test("a line that denies that a product is in stock means that it is out of stock", () => {
  const denials = ["No longer in stock", "Not currently in stock", "0 in stock", "Ikke på lager", "Ej i lager"];
  for (const line of [...denials, "Pas en stock", "Ei varastossa", "Nie je skladom", "Нет в наличии"]) {
    check(`${PRICED}<p>${line}</p>`, { availability: "OutOfStock" });
  }
  for (const line of ["10 in stock", "Size 0 in stock", "På lager", "Why not? In stock"]) {
    check(`${PRICED}<p>${line}</p>`, { availability: "InStock" });
  }
});

Deno.test("a button that is disabled for screen readers is no sign of stock", () => {
  check(`${PRICED}<a href="#" aria-disabled="true">Add to basket</a>`, { availability: undefined });
});

Deno.test("the product at ?id=12 is not that of the page at ?id=1", () => {
  const pageWith = (url: string): string =>
    jsonLd({ "@type": "Product", name: "Oak table", sku: "T-12", url }) + PRICED;
  check(pageWith("/kettle?id=12"), { sku: undefined }, `${URL_OF_PAGE}?id=1`);
  check(pageWith("/kettle?id=1&size=m"), { sku: "T-12" }, `${URL_OF_PAGE}?id=1`);
});
