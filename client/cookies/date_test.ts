import { strictEqual } from "node:assert";
import { parseCookieDate } from "./date.ts";

Deno.test("cookie dates are read in every order and spelling, as UTC", () => {
  const spellings = [
    "Sun, 06 Nov 1994 08:49:37 GMT",
    "Sunday, 06-Nov-94 08:49:37 GMT",
    "Sun Nov  6 08:49:37 1994",
    "8:49:37 6th NOVEMBER 1994 +0200",
    '"1994 nov 6 08:49:37.5"',
  ];
  for (const text of spellings) strictEqual(parseCookieDate(text), Date.UTC(1994, 10, 6, 8, 49, 37), text);
  strictEqual(parseCookieDate("1 Jan 69 00:00:00"), Date.UTC(2069, 0, 1));
  strictEqual(parseCookieDate("1 Jan 70 00:00:00"), 0);
});

Deno.test("what is no cookie date gives nothing", () => {
  const days = ["30 Feb 2030", "0 Jan 2030", "32 Jan 2030", "1 Jan 1600", "1 Jan 20300", "2030-01-01"];
  const times = ["24:00:00", "00:60:00", "00:00:60", "00:00", "00:00:000", ""];
  const texts = ["", "0", "-1", ...days.map((day) => `${day} 00:00:00`), ...times.map((time) => `1 Jan 2030 ${time}`)];
  for (const text of texts) strictEqual(parseCookieDate(text), undefined, text);
});
