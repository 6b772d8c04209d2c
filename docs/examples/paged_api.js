const url = "https://shop.example.com/api/search";

export const start = [{ url, json: { page: 1 }, idempotent: true }];

export function* parse(page) {
  const { products, nextPage } = page.json();
  yield* products;
  if (nextPage) yield page.follow(url, { json: { page: nextPage }, idempotent: true });
}
