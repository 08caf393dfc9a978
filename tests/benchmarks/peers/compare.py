"""Does each job with yearbook and with its peer, and prints a table. peers.sh runs it."""

import shutil
import sys
from pathlib import Path
from urllib.parse import quote

import opensearch
from meters import (
    Client,
    comes_to_listen,
    cpu_of_command,
    cpu_of_request,
    cpu_under_load,
    latencies,
    serving,
    size,
)

PROGRAM, PEERS, SCRATCH = map(Path, sys.argv[1:])
HERE = Path(__file__).parent
HOSTS = [f"127.0.0.{host}" for host in range(2, 6)]
SEEDS = [f"http://{host}/" for host in HOSTS]
WARC = SCRATCH / "wget/first.warc.gz"
REPLAYED = {
    "a 108 kB page": "2100mp_/http://127.0.0.2/library/json.html",
    "a 22 kB image": "2100im_/http://127.0.0.2/_images/logging_flow.png",
}
UNITS = {"CPU s": 1, "CPU ms": 1e3, "ms": 1e3, "MB": 1e-6}


def row(work, unit, ours, theirs, target):
    """`target` is the largest ratio that meets it."""
    ratio, scale = ours / theirs, UNITS[unit]
    figures = f"{ours * scale:.4g} | {theirs * scale:.4g} | {ratio:.3f} | {target:.3f}"
    print(f"| {work} | {unit} | {figures} | {'Yes' if ratio <= target else 'No'} |", flush=True)


def yearbook(name):
    data = SCRATCH / name
    data.mkdir()
    (data / "yearbook.toml").write_text('[crawl]\nschedule = "never"\nmin_delay = "0s"\ndelay_factor = 0\n')
    return data, (PROGRAM, "--data", data)


def crawling():
    (data, ours), stored = yearbook("crawled"), 0
    WARC.parent.mkdir()
    wget = ("wget", "--quiet", "--mirror", "--no-if-modified-since", "--page-requisites", "--delete-after", *SEEDS)
    for name, option, cpu_target, bytes_target in [
        ("first", "--warc-cdx", 1 / 2, 0.8),
        ("second", "--warc-dedup=first.cdx", 1 / 4, 1 / 4),
    ]:
        # It exits 8 for the manuals' broken links.
        theirs = cpu_of_command(*wget, f"--warc-file={name}", option, cwd=WARC.parent, exits=(0, 8))
        row(f"The {name} crawl, against wget", "CPU s", cpu_of_command(*ours, "crawl", *SEEDS), theirs, cpu_target)
        written = (WARC.parent / f"{name}.warc.gz").stat().st_size
        row("Its WARC", "MB", size(data / "warcs") - stored, written, bytes_target)
        stored = size(data / "warcs")


def importing(data, ours, node):
    client, cdxj = Client(opensearch.PORT), SCRATCH / "pywb/collections/web/indexes/index.cdxj"
    opensearch.create(client)
    cdxj.parent.mkdir(parents=True)
    before = node.cpu()
    theirs = cpu_of_command(PEERS / "cdxj-indexer/bin/cdxj-indexer", "--sort", "--output", cdxj, WARC)
    theirs += cpu_of_command(sys.executable, "-B", HERE / "opensearch.py", WARC)
    theirs += node.cpu() - before
    work = "Import, against cdxj-indexer, lxml and OpenSearch"
    row(work, "CPU s", cpu_of_command(*ours, "import", WARC), theirs, 1 / 5)
    row("Its index", "MB", size(data / "index"), opensearch.index_bytes(client) + cdxj.stat().st_size, 2 / 3)


def reading(ours, node):
    (SCRATCH / "pywb/collections/web/archive").mkdir()
    shutil.copy(WARC, SCRATCH / "pywb/collections/web/archive")
    with (
        serving(8081, *ours, "serve", "--listen", "127.0.0.1:8080") as server,
        serving(8090, PEERS / "pywb/bin/wayback", "-b", "127.0.0.1", "-p", "8090", cwd=SCRATCH / "pywb") as pywb,
    ):
        for what, path in REPLAYED.items():
            for how, meter in (("one request at a time", cpu_of_request), ("under load", cpu_under_load)):
                costs = [meter(own, port, f"/web/{path}") for own, port in ((server, 8081), (pywb, 8090))]
                row(f"Replay of {what}, {how}, against pywb", "CPU ms", *costs, 1 / 30)
        lines = [line for file in sorted(HERE.parent.glob("ranking/*.tsv")) for line in file.read_text().splitlines()]
        queries = [line.split("\t")[0] for line in lines if "\tpostgresql/" in line]
        own, cluster = Client(8080), Client(opensearch.PORT)
        our_times = latencies(lambda query: own.ask(f"/api/search?q={quote(query)}"), queries)
        their_times = latencies(lambda query: opensearch.search(cluster, query), queries)
        for work, *times in zip(("Search's median, against OpenSearch", "Its 99th percentile"), our_times, their_times):
            row(work, "ms", *times, 1 / 3)
        theirs = pywb.memory() + node.memory()
        row("Memory after that, against pywb and OpenSearch", "MB", server.memory(), theirs, 100e6 / theirs)


def main():
    SCRATCH.chmod(0o755)
    assert comes_to_listen(HOSTS[-1], 80)
    print("| Work | Unit | yearbook | Peer | Ratio | Target | Met |\n|---|---|---|---|---|---|---|")
    crawling()
    data, ours = yearbook("imported")
    with opensearch.node(PEERS / "opensearch", SCRATCH / "opensearch") as node:
        importing(data, ours, node)
        reading(ours, node)


main()
