/** The fastest that any crawler could be: it fetches the URLs in a file, and does nothing with them. */
const CONCURRENCY = 16;

/** All the loops draw from this one iterator, so each URL is fetched once. */
const urls = Deno.readTextFileSync(Deno.args[0]).trim().split("\n").values();

async function fetchRemaining(): Promise<void> {
  for (const url of urls) {
    const response = await fetch(url);
    await response.bytes();
  }
}

await Promise.all(Array.from({ length: CONCURRENCY }, fetchRemaining));
