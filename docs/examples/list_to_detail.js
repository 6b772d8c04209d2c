export const start = ["https://shop.example.com/"];

export function* parse(page) {
  for (const card of page.querySelectorAll("article")) {
    yield page.follow(card.get("h3 a::url"), { callback: "detail", data: { badge: card.get(".badge") } });
  }
  yield page.get("li.next a::url");
}

export const detail = (page) => [{ ...page.data, sku: page.get(".sku"), price: page.get(".price") }];
