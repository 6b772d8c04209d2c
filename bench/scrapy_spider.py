"""Scrapy's side of the benchmark: follow <a> links within each start URL's host."""
from urllib.parse import urlsplit

import scrapy
from scrapy.linkextractors import LinkExtractor


class Follow(scrapy.Spider):
    name = "follow"
    links = LinkExtractor(tags=["a"], deny_extensions=[])

    async def start(self):
        with open(self.urls) as lines:
            for line in lines:
                yield scrapy.Request(line.strip())

    def parse(self, response):
        if not isinstance(response, scrapy.http.HtmlResponse):
            return
        yield {"url": response.url}
        host = urlsplit(response.url).netloc
        for link in self.links.extract_links(response):
            if urlsplit(link.url).netloc == host:
                yield scrapy.Request(link.url)
