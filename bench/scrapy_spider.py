"""Scrapy's side of the benchmark: follow <a> links within each start URL's host."""
from urllib.parse import urlsplit

import scrapy
from scrapy.linkextractors import LinkExtractor


class Follow(scrapy.Spider):
    name = "follow"
    # With `-a extract=1`, each item has what spider.js takes from a page.
    extract = False
    links = LinkExtractor(tags=["a"], deny_extensions=[])

    async def start(self):
        with open(self.urls) as lines:
            for line in lines:
                yield scrapy.Request(line.strip())

    def parse(self, response):
        if not isinstance(response, scrapy.http.HtmlResponse):
            return
        item = {"url": response.url}
        if self.extract:
            item["links"] = len(response.css("a[href]"))
            item["paragraphs"] = len(response.css("div.body section > p"))
            item["functions"] = response.css("dl.py.function > dt[id] span.sig-name ::text").getall()
        yield item
        host = urlsplit(response.url).netloc
        for link in self.links.extract_links(response):
            if urlsplit(link.url).netloc == host:
                yield scrapy.Request(link.url)
