"""The runs on generated versions. queries.sh starts them."""

import json
import random
import shutil
import sys
import time
from pathlib import Path
from urllib.parse import quote

import interfaces
import opensearch
from meters import Client, Targets, cpu_of_command, latencies, serving, size

PROGRAM, PEERS, SCRATCH = map(Path, sys.argv[1:4])
COMMON, RARE = "campus", "wabc"
COSTLY = {
    "2 common words": "wab wcb",
    "A question that has only partial matches": "how do I wabc the wbcd of a wcde campus",
    "A prefix of every word": "w*",
    "160 such prefixes": "w* OR " * 160,
    "100 excluded phrases of the commonest word": '-"wb wb" ' * 100,
    "Negations nested 16 deep": "campus OR -(" * 16 + "wb",
}
OVERVIEWS = {
    "Trends": f"/trends?q={COMMON}",
    "Word cloud": f"/words?q={COMMON}",
    "Statistics": "/statistics?host=campus.test",
    "The largest host's changes": "/changes?url=h0.campus.test/",
    "Its feed": "/changes.atom?url=h0.campus.test/",
}
targets = Targets()


def archive(name, warcs="large", settings=""):
    """The start of a command on a data folder, which is filled if it is new."""
    data = SCRATCH / name
    if not data.exists():
        data.mkdir()
        (data / "yearbook.toml").write_text(f'[crawl]\nschedule = "never"\nmin_free = "1MB"\n{settings}')
        for warc in sorted(SCRATCH.glob(f"{warcs}-*.warc")):
            cpu_of_command(PROGRAM, "--data", data, "import", warc)
    return PROGRAM, "--data", data


def served(command):
    return serving(8081, *command, "serve", "--listen", "127.0.0.1:8080")


def search(query):
    return f"/api/search?q={quote(query)}"


def median_time(path, rounds=9):
    return latencies(Client(8080).ask, [path], 1, rounds)[0]


def million():
    with served(archive("million")) as server:
        server.watch_memory()
        common, rare = median_time(search(COMMON)), median_time(search(RARE))
        targets.ratio("A word on every page, against a rare word", "ms", common, rare, 10)
        for what, path in OVERVIEWS.items():
            targets.ratio(f"{what}, against that word", "ms", median_time(path, 3), common, 1)
        for what, query in COSTLY.items():
            start, found = time.perf_counter(), json.loads(Client(8080).ask(search(query)))
            total = "incomplete" if "incomplete" in found else f"{found['total']:,} results"
            targets.figure(f"{what}: {total}", "ms", time.perf_counter() - start)
        targets.figure("Peak memory", "MB", server.peak)


def beside_opensearch():
    SCRATCH.chmod(0o755)
    shutil.rmtree(SCRATCH / "opensearch", ignore_errors=True)
    with opensearch.node(PEERS / "opensearch", SCRATCH / "opensearch"):
        client = Client(opensearch.PORT)
        opensearch.create(client, index_options="offsets")
        for warc in sorted(SCRATCH.glob("large-*.warc")):
            opensearch.send(warc)
        assert json.loads(opensearch.search(client, COMMON))["hits"]["total"]["relation"] == "gte"
        theirs = latencies(lambda query: opensearch.search(client, query), [COMMON], 30, 9)[0]
    with served(archive("million")):
        targets.ratio("A word on every page, against OpenSearch", "ms", median_time(search(COMMON)), theirs, 1 / 2)


def erasure():
    """The URL is in all 4 WARCs and in each shard. They are copied as a backup is: read, hashed and written."""
    command, copy = archive("million"), SCRATCH / "copy"
    copy.mkdir()
    shell = 'cd "$1" && find warcs index -type f -exec cat {} + | tee "$2/files" | openssl sha256 && sync "$2/files"'
    copying = cpu_of_command("sh", "-c", shell, "sh", command[2], copy)
    shutil.rmtree(copy)
    page = 5 * random.randrange(1000)
    erasing = cpu_of_command(*command, "erase", f"http://h0.campus.test/{page}", "--reason", "timed", "--yes")
    targets.ratio("Erasing 1 URL, against copying the files that hold it", "CPU s", erasing, copying, 2)


def shards():
    def times(command):
        chance = random.Random(1)
        lookups = [f"/web/2021id_/http://h0.campus.test/{5 * chance.randrange(100)}" for _ in range(1000)]
        words = ["wabc", "wbcd", "wab", "wcb", "wab wcb", '"wb wb"', COMMON]
        with served(command):
            searches = latencies(Client(8080).ask, [search(query) for query in words], 2, 9)[0]
            return latencies(Client(8081).ask, lookups, 1, 3)[0], searches

    def with_shards(name, bytes_in_each):
        command = archive(name, "small", f'[storage]\nshard_size = "{bytes_in_each}B"\n')
        return len(list(command[2].glob("index/*/shards/*"))), times(command)

    whole = size(archive("one", "small")[2] / "index")
    (few, before), (many, after) = with_shards("few", whole * 2 // 3), with_shards("many", whole // 52)
    for what, ours, theirs in zip(("Lookup", "Search"), after, before):
        targets.ratio(f"{what} with {many} shards, against {few}", "ms", ours, theirs, 1.5)


def every_interface():
    def times(command):
        with served(command):
            pages = interfaces.of_pages()
        return pages + interfaces.of_commands(command, SCRATCH / "output")

    large, small = times(archive("million")), times(archive("thousand", "tiny"))
    for what, *own in zip(interfaces.PAGES + interfaces.COMMANDS, large, small):
        targets.ratio(f"`{what}`, against an archive a thousandth as large", "ms", *own)


RUNS = {
    "million": million,
    "opensearch": beside_opensearch,
    "interfaces": every_interface,
    "erasure": erasure,
    "shards": shards,
}
for run in sys.argv[4:]:
    RUNS[run]()
targets.exit()
