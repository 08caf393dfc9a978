"""Does each job with yearbook and with its peer, and prints a table. peers.sh runs it."""

import shutil
import sys
from pathlib import Path
from urllib.parse import quote

import opensearch
from meters import (
    Client,
    Targets,
    comes_to_listen,
    cpu_of_command,
    cpu_of_request,
    cpu_under_load,
    latencies,
    serving,
    size,
)

PROGRAM, PEERS, SCRATCH = map(Path, sys.argv[1:4])
SPIDER = sys.argv[4]
HERE = Path(__file__).parent
SEEDS = [f"http://127.0.0.{host}/" for host in range(2, 6)]
SEEDS_WITHOUT_PDFS = [f"http://127.0.1.{host}/" for host in range(2, 6)]
UNTUNED_SEEDS = [f"http://127.0.2.{host}/" for host in range(1, 4)]
SCRIPT_HOST = "127.0.0.6"
WARCS = SCRATCH / "wget"
WARC = WARCS / "first.warc.gz"
COLLECTION = SCRATCH / "pywb/collections/web"
ALONE = {"one request at a time": cpu_of_request}
METERS = {**ALONE, "under load": cpu_under_load}
# pywb cannot answer 16 requests for the script before the load ends.
REPLAYED = [
    ("a 108 kB page", "2100mp_/http://127.0.0.2/library/json.html", METERS),
    ("that page under a new date each time", "{year}mp_/http://127.0.0.2/library/json.html", ALONE),
    ("a 22 kB image", "2100im_/http://127.0.0.2/_images/logging_flow.png", METERS),
    ("a 5 MB script", f"2100js_/http://{SCRIPT_HOST}/bundle.js", ALONE),
]
targets = Targets()


def yearbook(name):
    data = SCRATCH / name
    data.mkdir()
    (data / "yearbook.toml").write_text('[crawl]\nschedule = "never"\nmin_delay = "0s"\ndelay_factor = 0\n')
    return data, (PROGRAM, "--data", data)


def wget(name, seeds, *options):
    """The CPU time of a crawl into a WARC of that name."""
    words = ("wget", "--quiet", "--mirror", "--no-if-modified-since", "--page-requisites", "--delete-after")
    # It exits 8 for the manuals' broken links.
    return cpu_of_command(*words, f"--warc-file={name}", *options, *seeds, cwd=WARCS, exits=(0, 8))


def sent():
    """The bytes that nginx has sent for the whole manuals since the last call, with their headers."""
    log = SCRATCH / "sent.log"
    total = sum(map(int, log.read_text().split()))
    log.write_text("")
    return total


def first_crawl():
    data, ours = yearbook("without-pdfs")
    own = cpu_of_command(*ours, "crawl", *SEEDS_WITHOUT_PDFS)
    targets.ratio(
        "A first crawl without PDF files, against wget", "CPU s", own, wget("without-pdfs", SEEDS_WITHOUT_PDFS), 0.8
    )
    targets.ratio("Its WARC", "MB", size(data / "warcs"), (WARCS / "without-pdfs.warc.gz").stat().st_size, 0.8)
    if SPIDER:
        theirs = sum(cpu_of_command(SPIDER, seed, "20000") for seed in SEEDS_WITHOUT_PDFS)
        targets.ratio("The same crawl, against spider, which stores nothing", "CPU s", own, theirs)


def two_months():
    """Returns the CPU time of our first crawl, and of wget's."""
    data, ours = yearbook("crawled")
    first = cpu_of_command(*ours, "crawl", *SEEDS), wget("first", SEEDS, "--warc-cdx")
    stored, _ = size(data / "warcs"), sent()
    own, own_bytes = cpu_of_command(*ours, "crawl", *SEEDS), sent()
    theirs, their_bytes = wget("second", SEEDS, "--warc-dedup=first.cdx"), sent()
    targets.ratio("An unchanged month, against wget with --warc-dedup", "CPU s", own, theirs, 0.33)
    targets.ratio("Its WARC", "MB", size(data / "warcs") - stored, (WARCS / "second.warc.gz").stat().st_size, 1 / 4)
    targets.ratio("Its bytes over the network, against the whole sites", "MB", own_bytes, their_bytes, 0.2)
    return first


def untuned_sites():
    _, ours = yearbook("untuned")
    months = ("A first crawl", "--warc-cdx", 0.8), ("An unchanged month", "--warc-dedup=untuned-0.cdx", 0.33)
    for number, (work, option, target) in enumerate(months):
        own, theirs = cpu_of_command(*ours, "crawl", *UNTUNED_SEEDS), wget(f"untuned-{number}", UNTUNED_SEEDS, option)
        targets.ratio(f"{work} of sites that were not tuned on, against wget", "CPU s", own, theirs, target)


def index_for_pywb(warc):
    """Returns the CPU time of that, and the size of the index."""
    cdxj = COLLECTION / "indexes" / f"{warc.name}.cdxj"
    for folder in ("indexes", "archive"):
        (COLLECTION / folder).mkdir(parents=True, exist_ok=True)
    shutil.copy(warc, COLLECTION / "archive")
    cpu = cpu_of_command(PEERS / "cdxj-indexer/bin/cdxj-indexer", "--sort", "--output", cdxj, warc)
    return cpu, cdxj.stat().st_size


def importing(data, ours, node, our_crawl, their_crawl):
    client = Client(opensearch.PORT)
    opensearch.create(client)
    before = node.cpu()
    theirs, cdxj_bytes = index_for_pywb(WARC)
    theirs += cpu_of_command(sys.executable, "-B", HERE / "opensearch.py", WARC)
    theirs += node.cpu() - before
    stack = "cdxj-indexer, lxml, pdftotext and OpenSearch"
    targets.ratio(f"The whole job with PDF files, against wget, {stack}", "CPU s", our_crawl, their_crawl + theirs, 0.4)
    targets.ratio(f"Import, against {stack}", "CPU s", cpu_of_command(*ours, "import", WARC), theirs, 0.4)
    targets.ratio("Its index", "MB", size(data / "index"), opensearch.index_bytes(client) + cdxj_bytes, 0.67)


def add_a_large_script(ours):
    """A bundle of real libraries, repeated until it has 5 MB."""
    static = Path("/usr/share/doc/python3.11/html/_static")
    names = ("jquery.js", "underscore.js", "doctools.js", "searchtools.js")
    modules = b"".join(b"(function () {\n%s\n})();\n" % (static / name).read_bytes() for name in names)
    (SCRATCH / "script").mkdir()
    (SCRATCH / "script/bundle.js").write_bytes(modules * -(-5_000_000 // len(modules)))
    wget("script", [f"http://{SCRIPT_HOST}/bundle.js"])
    index_for_pywb(WARCS / "script.warc.gz")
    cpu_of_command(*ours, "import", WARCS / "script.warc.gz")


def reading(ours, node):
    with (
        serving(8081, *ours, "serve", "--listen", "127.0.0.1:8080") as server,
        serving(8090, PEERS / "pywb/bin/wayback", "-b", "127.0.0.1", "-p", "8090", cwd=SCRATCH / "pywb") as pywb,
    ):
        for what, path, meters in REPLAYED:
            for how, meter in meters.items():
                costs = [meter(own, port, f"/web/{path}") for own, port in ((server, 8081), (pywb, 8090))]
                targets.ratio(f"Replay of {what}, {how}, against pywb", "CPU ms", *costs, 1 / 50)
        lines = [line for file in sorted(HERE.parent.glob("ranking/*.tsv")) for line in file.read_text().splitlines()]
        queries = [line.split("\t")[0] for line in lines if "\tpostgresql/" in line]
        own, cluster = Client(8080), Client(opensearch.PORT)
        our_times = latencies(lambda query: own.ask(f"/api/search?q={quote(query)}"), queries)
        their_times = latencies(lambda query: opensearch.search(cluster, query), queries)
        for work, *times in zip(("Search's median, against OpenSearch", "Its 99th percentile"), our_times, their_times):
            targets.ratio(work, "ms", *times, 1 / 3)
        theirs = pywb.memory() + node.memory()
        targets.ratio("Memory after that, against pywb and OpenSearch", "MB", server.memory(), theirs, 100e6 / theirs)


def main():
    SCRATCH.chmod(0o755)
    assert comes_to_listen(SCRIPT_HOST, 80)
    WARCS.mkdir()
    first_crawl()
    untuned_sites()
    first_crawls = two_months()
    data, ours = yearbook("imported")
    with opensearch.node(PEERS / "opensearch", SCRATCH / "opensearch") as node:
        importing(data, ours, node, *first_crawls)
        add_a_large_script(ours)
        reading(ours, node)
    targets.exit()


main()
