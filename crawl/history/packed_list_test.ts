import { deepStrictEqual as same } from "node:assert";
import { seeded } from "../../tests/helpers.ts";
import { KeyPositions, numberOf } from "./key_positions.ts";
import { PackedList } from "./packed_list.ts";
import { PageBeliefs } from "./page_beliefs.ts";

Deno.test("a list gives back each value in any order, long after it has begun to pack them", () => {
  const random = seeded(1);
  const list = new PackedList();
  const valueAt = (index) => ({ index, text: "é\n\ud800".repeat(index % 7 === 0 ? 900 : 9) });
  for (let index = 0; index < 9000; index++) {
    same(index % 2 ? list.add(valueAt(index)) : list.addJson(JSON.stringify(valueAt(index))), index);
    const earlier = index % 10 === 0 ? Math.floor(random() * (index + 1)) : index;
    same(list.at(earlier), valueAt(earlier));
  }
});

Deno.test("a large host's beliefs are found by key, and come in the keys' order once sorted", () => {
  const keys = Array.from({ length: 12_000 }, (_, n) => `/${n}`);
  const pages = new PageBeliefs(keys.map((key) => ({ key, kind: "page" })));
  pages.sortByKey();
  same([pages.get("/11000"), pages.get("/none"), pages.size], [{ key: "/11000", kind: "page" }, undefined, 12_000]);
  same(pages.values().map(({ key }) => key).toArray(), keys.sort());
});

Deno.test("a key's pages are found, and a key is shared only if it is on different pages", () => {
  const positions = new KeyPositions();
  for (let page = 0; page < 500; page++) positions.add(`own ${page}`, page);
  for (const page of [7, 400, 3]) positions.add("shared", page);
  positions.add("own 9", 9);
  same(["shared", "own 499", "none"].map((key) => positions.positionsOf(key)), [[3, 7, 400], [499], []]);
  same([...positions.lastOfShared()], [[numberOf("shared"), 400]]);
});
