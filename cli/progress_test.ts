import { strictEqual } from "node:assert";
import { eventListener } from "./progress.ts";

Deno.test("the command line hands the log's promise on to the fetcher, which waits for it before sending", () => {
  const stored = Promise.resolve();
  const gate = { options: { onEvent: () => stored } };
  const intent = { type: "intent", id: "1", time: new Date(), url: "http://shop.test/", kind: "page" };
  for (const quiet of [false, true]) strictEqual(eventListener(gate, quiet)(intent), stored);
});
