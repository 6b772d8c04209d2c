/**
 * How soon `--revisit` sees a change. It replays two years of real pages' changes through the product's own rule,
 * visiting a tenth of the pages each night.
 */
import { DAY_MS } from "../common/time.ts";
import { byUrgency, historyAfterVisit, urgencyOf, type VisitHistory } from "../crawl/history/revisit.ts";

const WARM_UP_DAYS = 90;

interface KnownPage {
  changeDays: number[];
  history: VisitHistory;
}

type Rule = (pages: KnownPage[], now: number) => KnownPage[];

function byProductRule(pages: KnownPage[], now: number): KnownPage[] {
  const ranked = pages.map((page) => ({ page, urgency: urgencyOf(page.history, undefined, now) }));
  return ranked.sort((first, second) => byUrgency(first.urgency, second.urgency)).map(({ page }) => page);
}

function oldestFirst(pages: KnownPage[]): KnownPage[] {
  return pages.toSorted((first, second) => first.history.at - second.history.at);
}

function score(rule: Rule, changeDaysByPage: number[][], days: number): { meanDays: string; longestWait: number } {
  const pages = changeDaysByPage.map((changeDays) => ({ changeDays, history: historyAfterVisit(undefined, true, 0) }));
  const delays: number[] = [];
  let longestWait = 0;
  for (let day = 1; day < days; day++) {
    for (const page of rule(pages, day * DAY_MS).slice(0, Math.floor(pages.length / 10))) {
      const lastVisit = page.history.at / DAY_MS;
      const seen = page.changeDays.filter((changeDay) => changeDay > lastVisit && changeDay <= day);
      for (const changeDay of seen) {
        if (changeDay >= WARM_UP_DAYS) delays.push(day - changeDay);
      }
      longestWait = Math.max(longestWait, day - lastVisit);
      page.history = historyAfterVisit(page.history, seen.length > 0, day * DAY_MS);
    }
  }
  const meanDays = delays.reduce((sum, delay) => sum + delay, 0) / delays.length;
  return { meanDays: meanDays.toFixed(2), longestWait };
}

const folder = Deno.env.get("DOORSTEP_DATA") ?? `${import.meta.dirname}/../../shared/data`;
const data: { days: number; pages: Record<string, number[]> } = JSON.parse(
  Deno.readTextFileSync(`${folder}/page-changes.json`),
);
const changeDaysByPage = Object.values(data.pages);
console.table({
  "--revisit": score(byProductRule, changeDaysByPage, data.days),
  "oldest first": score(oldestFirst, changeDaysByPage, data.days),
});
