/** The ceiling: fetches the URLs in a file, 16 at a time, and does nothing with them. */
const urls = Deno.readTextFileSync(Deno.args[0]).trim().split("\n").values();
await Promise.all(Array.from({ length: 16 }, async () => {
  for (const url of urls) await (await fetch(url)).bytes();
}));
