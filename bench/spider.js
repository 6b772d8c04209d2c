/** Doorstep's side of the benchmark with three selectors. scrapy_spider.py has the same ones. */
export const followLinks = true;

export function* parse(page) {
  yield {
    links: page.querySelectorAll("a[href]").length,
    paragraphs: page.querySelectorAll("div.body section > p").length,
    functions: page.getAll("dl.py.function > dt[id] span.sig-name ::text"),
  };
}
