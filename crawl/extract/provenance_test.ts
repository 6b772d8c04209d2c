import { deepStrictEqual } from "node:assert";
import { State } from "../../mod.ts";
import { crawled, pretend } from "../../tests/helpers.ts";
import { listChanges } from "../mod.ts";
import { contentOf } from "./provenance.ts";

Deno.test("a change in a field of the user's is found, even if Doorstep has a field of that name", async () => {
  for (const name of ["outcome", "use_case", "policy_version", "stale", "opt_out"]) {
    await using state = await State.open(":memory:");
    const options = { state, name: "cases", compare: "items", fields: { id: "h1", [name]: "p" }, key: "id" };
    for (const value of ["pending", "dismissed"]) {
      const fetch = pretend(() => `<h1>Case 1</h1><p>${value}</p>`);
      await crawled("http://127.0.0.1/", { ...options, fetch });
    }
    const changes = await Array.fromAsync(listChanges(state, "cases"));
    const values = changes.map(({ before, after }) => ({ before: before[name], after: after[name] }));
    deepStrictEqual(values, [{ before: "pending", after: "dismissed" }], name);
  }
});

Deno.test("the fields that Doorstep adds, or that a spider copies from the row, are no content", () => {
  const added = { outcome: "revalidated", policy_version: "p@1", use_case: null, stale: true, opt_out: ["search"] };
  deepStrictEqual(contentOf({ price: 5, fetched_at: "now", ...added }, "item"), { price: 5 });
});
