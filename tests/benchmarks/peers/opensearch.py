"""OpenSearch as an archive's search engine. As a program, it sends the pages and PDF files of a WARC to it."""

import json
import os
import shutil
import subprocess
import sys
from urllib.parse import urlsplit

import lxml.etree
import lxml.html
from meters import Client, serving
from warcio.archiveiterator import ArchiveIterator

PORT = 9200
FACETS = ("host", "type", "year", "language")


def node(prefix, folder):
    """With the heap that it comes with. It refuses to run as root."""
    home = prefix / "libexec/opensearch"
    for name in ("plugins", "extensions"):
        (home / name).mkdir(exist_ok=True)
    shutil.copytree(home / "config", folder / "config")
    for path in (folder, *folder.rglob("*")):
        shutil.chown(path, "nobody")
    options = folder / "config/jvm.options"
    options.write_text(options.read_text().replace("logs/", f"{folder}/"))
    settings = {
        "discovery.type": "single-node",
        "network.host": "127.0.0.1",
        "path.data": folder / "data",
        "path.logs": folder / "logs",
        "cluster.routing.allocation.disk.threshold_enabled": "false",
    }
    env = {
        "PATH": os.defpath,
        "OPENSEARCH_JAVA_HOME": prefix / "lib/jvm",
        "OPENSEARCH_PATH_CONF": folder / "config",
        "OPENSEARCH_TMPDIR": folder,
    }
    words = [f"-E{name}={value}" for name, value in settings.items()]
    return serving(PORT, home / "bin/opensearch", *words, env=env, user="nobody")


def create(client, index_options="positions"):
    """With `offsets`, it finds snippets without analysing the texts again."""
    client.ask("/_cluster/health?wait_for_status=green&timeout=120s")
    fields = {name: {"type": "keyword"} for name in ("url", *FACETS)}
    fields |= {name: {"type": "text", "index_options": index_options} for name in ("title", "text")}
    client.ask("/pages", json.dumps({"settings": {"number_of_replicas": 0}, "mappings": {"properties": fields}}), "PUT")


def index_bytes(client):
    return json.loads(client.ask("/pages/_stats/store"))["_all"]["primaries"]["store"]["size_in_bytes"]


def search(client, query):
    """Any word may match, since yearbook too fills a page with results that lack some."""
    request = {
        "size": 20,
        "_source": ["url", "title"],
        "query": {"simple_query_string": {"query": query, "fields": ["title^3", "text"], "default_operator": "or"}},
        "highlight": {"fields": {"text": {"number_of_fragments": 1, "fragment_size": 250}}},
        "collapse": {"field": "url"},
        "aggs": {name: {"terms": {"field": name}} for name in FACETS},
    }
    return client.ask("/pages/_search?request_cache=false", json.dumps(request))


def page(content):
    tree = lxml.html.fromstring(content)
    lxml.etree.strip_elements(tree, "script", "style", with_tail=False)
    text = " ".join(tree.text_content().split())
    return {"type": "html", "language": tree.get("lang"), "title": tree.findtext(".//title"), "text": text}


def pdf(content):
    text = subprocess.run(["pdftotext", "-", "-"], input=content, capture_output=True, check=True).stdout
    return {"type": "pdf", "text": " ".join(text.decode(errors="replace").split())}


def pages(warc):
    for record in ArchiveIterator(warc):
        head = record.http_headers
        if record.rec_type != "response" or head.get_statuscode() != "200":
            continue
        url, year = record.rec_headers["WARC-Target-URI"], record.rec_headers["WARC-Date"][:4]
        for kind, read in (("html", page), ("pdf", pdf)):
            if kind in head["Content-Type"]:
                yield {"url": url, "host": urlsplit(url).hostname, "year": year} | read(record.content_stream().read())


def send(path):
    client = Client(PORT)
    with open(path, "rb") as warc:
        lines = ['{"index":{}}\n' + json.dumps(page) + "\n" for page in pages(warc)]
    for start in range(0, len(lines), 500):
        assert not json.loads(client.ask("/pages/_bulk", "".join(lines[start : start + 500])))["errors"]
    client.ask("/pages/_refresh", method="POST")
    client.ask("/pages/_flush", method="POST")


if __name__ == "__main__":
    send(sys.argv[1])
