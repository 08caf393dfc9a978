"""Asks queries of yearbook and of OpenSearch."""

import json
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

import opensearch
from meters import Client
from sites import COMMON_WORDS, Page, Sites

# The results in order, each as the names of its page and of that page's copies.
Answer = list[list[str]]

DEPTH = 10
# OpenSearch is tuned on the tuning half too. These did best there.
TITLE_BOOST = 3
MATCH_TYPE = "cross_fields"
# Each analyser drops all three languages' stop words, or "the" is a rare word in a partly translated page. The English
# and French lists that come with it lack the words of a question.
STOP_WORDS = [
    *(f"_{language}_" for language in COMMON_WORDS),
    *("how", "do", "does", "i", "my", "me", "can", "what", "why", "which", "who", "where", "when"),
    *("comment", "quel", "quelle", "quels", "quelles", "pourquoi"),
]


def ask_yearbook(program: Path, data: Path, sites: Sites, query: str) -> Answer:
    """Full matches, then near ones, as the results page lists them."""
    words = [program, "--data", data, "search", "--json", "--limit", str(DEPTH), "--", query]
    found = json.loads(subprocess.check_output(words))
    results = (found["results"] + found.get("near", []))[:DEPTH]
    return [[sites.name(url) for url in (result["url"], *result["copies"])] for result in results]


def fill(client: Client, sites: Sites) -> None:
    """Indexes each text once, in the fields of its language."""
    client.ask("/_cluster/health?wait_for_status=green&timeout=120s")
    fields = {"names": {"type": "keyword"}} | {
        f"{field}_{language}": {"type": "text", "analyzer": language}
        for field in ("title", "text")
        for language in COMMON_WORDS
    }
    analysers = {language: {"type": language, "stopwords": STOP_WORDS} for language in COMMON_WORDS}
    settings = {"number_of_replicas": 0, "analysis": {"analyzer": analysers}}
    client.ask("/pages", json.dumps({"settings": settings, "mappings": {"properties": fields}}), "PUT")
    copies: dict[Page, list[str]] = defaultdict(list)
    for name, page in sites.pages():
        copies[page].append(name)
    lines = []
    for page, names in copies.items():
        language = page.language()
        document = {"names": names, f"title_{language}": page.title, f"text_{language}": page.text}
        lines.append('{"index":{}}\n' + json.dumps(document) + "\n")
    assert not json.loads(client.ask("/pages/_bulk?refresh=true", "".join(lines)))["errors"]


def search(client: Client, query: str) -> Answer:
    """Any word may match, in any language."""
    match = {"query": query, "type": MATCH_TYPE, "fields": [f"title_*^{TITLE_BOOST}", "text_*"], "operator": "or"}
    request = {"size": DEPTH, "_source": ["names"], "query": {"multi_match": match}}
    hits = json.loads(client.ask("/pages/_search", json.dumps(request)))["hits"]["hits"]
    return [hit["_source"]["names"] for hit in hits]


def ask_opensearch(prefix: Path, kept: Path, sites: Sites, queries: list[str]) -> dict[str, Answer]:
    """Starts it only if the file `kept` lacks an answer, and stops it when it has answered."""
    answers = json.loads(kept.read_text()) if kept.exists() else {}
    if missing := [query for query in queries if query not in answers]:
        with tempfile.TemporaryDirectory() as folder, opensearch.node(prefix, Path(folder)):
            client = Client(opensearch.PORT)
            fill(client, sites)
            answers |= {query: search(client, query) for query in missing}
        kept.write_text(json.dumps(answers))
    return answers
