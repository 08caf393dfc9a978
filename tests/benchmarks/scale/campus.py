"""A generated campus: a host on each of some loopback addresses. As a program, it serves one on port 80.

A page has about 300 words, a menu of 20 links and 13 more links. A fifth of the URLs are pictures of 8 kB. A tenth of
all change each month.
"""

import asyncio
import json
import random
import re
import sys
from pydoc_data.topics import topics

SECTIONS = ("study", "research", "news", "people", "library", "about")
SITEMAP_URLS = 50_000


def address(host):
    return f"127.0.{1 + host // 250}.{1 + host % 250}"


def skewed(hosts, urls):
    """The sizes of the hosts, where the n-th is an n-th of the first."""
    shares = [1 / rank for rank in range(1, hosts + 1)]
    return [max(5, round(urls * share / sum(shares))) for share in shares]


def word(rank):
    """A made-up word. The n-th commonest comes about once in n."""
    syllables = ""
    while rank:
        rank, place = divmod(rank, 60)
        syllables += "bdfgklmnprst"[place // 5] + "aeiou"[place % 5]
    return syllables + "x"


def corpus():
    """English, so that its language is told as a real page's is, with a long tail of rarer words."""
    chance, english = random.Random(1), re.findall(r"\b[a-z]+\b", " ".join(topics.values()))
    tail = (word(int(200_000 ** chance.random())) for _ in range(2_000_000))
    return " ".join(rare if chance.random() < 0.15 else chance.choice(english) for rare in tail)


def path(page):
    return f"/{SECTIONS[page % len(SECTIONS)]}/{page}.html" if page else "/"


def page_count(size):
    return size * 4 // 5


class Campus:
    def __init__(self, sizes, has_sitemaps):
        self.hosts = {address(host): (host, page_count(size)) for host, size in enumerate(sizes)}
        self.has_sitemaps, self.month, self.text = has_sitemaps, 0, corpus()
        self.noise = random.Random(2).randbytes(1 << 20)
        self.served = {"requests": 0, "sitemaps": 0, "by_host": dict.fromkeys(self.hosts, 0)}

    def words(self, seed, length):
        start = self.text.index(" ", hash(seed) % (len(self.text) - 1000)) + 1
        return self.text[start : self.text.index(" ", start + length)]

    def page(self, host, pages, page):
        edition = (self.month + page) // 10
        onward = [*range(page * 8 + 1, min(page * 8 + 9, pages)), *(hash((page, n)) % pages for n in range(5))]
        menu, links = (
            "".join(f'<li><a href="{path(other)}">{self.words((host, other), 12)}</a></li>' for other in others)
            for others in (range(min(20, pages)), onward)
        )
        prose = "".join(f"<p>{self.words((host, page, edition, n), 60 + n)}.</p>" for n in range(25))
        picture = f'<img src="/files/{page}.png" alt="">' if page % 4 == 0 else ""
        return (
            f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{self.words((host, page), 12)}</title>'
            f'<link rel="icon" href="data:,"><nav><ul>{menu}</ul></nav><main>{prose}{picture}<ul>{links}</ul></main>'
        ).encode()

    def picture(self, host, page):
        edition = (self.month + page // 4) // 10
        start = hash((host, page, edition)) % (len(self.noise) - 8000)
        head = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\1\0\0\0\1\0" + str((host, page, edition)).encode()
        return head + self.noise[start : start + 8000]

    def sitemap(self, name, pages, first):
        self.served["sitemaps"] += 1
        listed = range(first, min(first + SITEMAP_URLS, pages))
        return f"<urlset>{''.join(f'<url><loc>http://{name}{path(page)}</loc></url>' for page in listed)}</urlset>"

    def answer(self, name, target):
        """The media type and the body, or None."""
        if target.startswith("/month/"):
            self.month = int(target.removeprefix("/month/"))
        if name not in self.hosts:
            return "application/json", json.dumps(self.served).encode()
        host, pages = self.hosts[name]
        self.served["requests"] += 1
        self.served["by_host"][name] += 1
        stem, _, ending = target.rpartition("/")[2].partition(".")
        if target == "/" or ending == "html":
            return "text/html", self.page(host, pages, int(stem or 0))
        if ending == "png":
            return "image/png", self.picture(host, int(stem))
        if self.has_sitemaps and stem == "robots":
            lines = (f"Sitemap: http://{name}/{first}.xml\n" for first in range(0, pages, SITEMAP_URLS))
            return "text/plain", "".join(lines).encode()
        if self.has_sitemaps and ending == "xml":
            return "application/xml", self.sitemap(name, pages, int(stem)).encode()
        return None


class Connection(asyncio.Protocol):
    def __init__(self, campus):
        self.campus, self.request = campus, b""

    def connection_made(self, transport):
        self.transport, self.name = transport, transport.get_extra_info("sockname")[0]

    def data_received(self, data):
        self.request += data
        if self.request.endswith(b"\r\n\r\n"):
            found = self.campus.answer(self.name, self.request.split(b" ", 2)[1].decode())
            (media_type, body), status = found or ("text/plain", b"none"), "200 OK" if found else "404 Not Found"
            head = f"HTTP/1.1 {status}\r\nContent-Type: {media_type}\r\nContent-Length: {len(body)}\r\n\r\n"
            self.transport.write(head.encode() + body)
            self.request = b""


async def serve(campus):
    server = await asyncio.get_running_loop().create_server(lambda: Connection(campus), "0.0.0.0", 80, backlog=1024)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(Campus(*json.loads(sys.argv[1]))))
