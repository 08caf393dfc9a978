"""The crawled sites. A page is named SITE/PATH, as in the files of queries."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

import lxml.html

# What is not main text in these manuals: DocBook's, Publican's, AsciiDoc's, Sphinx's and Apache's navigation.
AROUND_THE_TEXT = """
    //script | //style | //*[@role='navigation'] | //*[@id='banner' or @id='title' or @id='footer' or @id='page-header']
    | //*[@class='navheader' or @class='navfooter' or @class='footer' or starts-with(@class, 'docnav')]
"""
# Words on the two sides of these do not run together.
BLOCKS = ("p", "div", "pre", "br", "li", "dt", "dd", "td", "th", "h1", "h2", "h3", "h4", "h5", "h6")
# Most of the pages declare no language, so it is told from these.
COMMON_WORDS = {
    "english": {"the", "and", "of", "is", "to", "with"},
    "german": {"der", "die", "und", "das", "sie", "mit"},
    "french": {"le", "la", "les", "et", "de", "est"},
}
# A page that is partly translated is looked for in the translation's language, even if most of it is still English.
TRANSLATED_SHARE = 0.15


@dataclass(frozen=True)
class Page:
    """What a search engine is given of a page."""

    title: str
    text: str

    def language(self) -> str:
        """The name of its analyser in OpenSearch."""
        words = self.text.lower().split()
        counts = {language: sum(word in common for word in words) for language, common in COMMON_WORDS.items()}
        translation = max(("german", "french"), key=counts.__getitem__)
        return translation if counts[translation] > TRANSLATED_SHARE * sum(counts.values()) else "english"


def rows(path: Path) -> list[list[str]]:
    """The lines of a tab-separated file, without comments."""
    return [line.split("\t") for line in path.read_text().splitlines() if line and not line.startswith("#")]


class Sites:
    """What ranking.sh left in its scratch folder."""

    def __init__(self, scratch: Path) -> None:
        self.folder = scratch / "sites"
        self.by_host = dict(rows(scratch / "hosts.tsv"))
        self.crawled = {
            self.by_host[host] + path
            for host, path, status, kind in rows(scratch / "served.tsv")
            if status == "200" and kind == "text/html"
        }

    def name(self, url: str) -> str:
        """The name of the page at a URL."""
        parts = urlsplit(url)
        return self.by_host[parts.hostname] + unquote(parts.path) + ("index.html" if parts.path.endswith("/") else "")

    def pages(self) -> Iterator[tuple[str, Page]]:
        """Each crawled page, with its name."""
        for name in sorted(self.crawled):
            tree = lxml.html.document_fromstring((self.folder / name).read_bytes())
            for element in tree.xpath(AROUND_THE_TEXT):
                element.drop_tree()
            for element in tree.iter(*BLOCKS):
                element.text, element.tail = f" {element.text or ''}", f" {element.tail or ''}"
            yield name, Page(tree.findtext(".//title", ""), " ".join(tree.body.text_content().split()))
