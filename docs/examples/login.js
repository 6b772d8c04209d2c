export const start = ["https://shop.example.com/orders/"];
export const followLinks = true;

export async function login(session) {
  const page = await session.fetch("https://shop.example.com/login");
  await session.submit(page, "form#login", { user: "me", password: Deno.env.get("SHOP_PASSWORD") });
}

export const loggedOut = (page) => page.querySelector("form#login") !== null;

export const parse = (page) => [{ order: page.get("h1") }];
