"""The runs at scale. scale.sh starts them."""

import json
import os
import random
import shutil
import struct
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import mean, median

import campus
from meters import Client, Server, cpu_of_command, latencies, percentiles, serving, size

PROGRAM, SCRATCH = map(Path, sys.argv[1:3])
SHRINK = int(os.environ.get("SHRINK", "1"))
NO_DELAYS = 'min_delay = "0s"\ndelay_factor = 0\n'
MONTH_SECONDS = 2_629_800
# A word that no page has, six from rare to common, two pairs and a phrase.
QUERIES = [campus.word(rank) for rank in (40_000, 9000, 2000, 700, 300, 100, 40)]
QUERIES += [f"{campus.word(50)}+{campus.word(200)}", "%22the+object%22", "exception+handler"]
missed = []


def row(what, figure, most=None):
    if most is not None and figure > most:
        missed.append(what)
    verdict = "|" if most is None else f"{most} | {'Yes' if figure <= most else 'No'}"
    print(f"| {what} | {figure:,.{0 if figure >= 100 else 2}f} | {verdict} |", flush=True)


class Archive:
    def __init__(self, name, sizes, settings):
        self.data, self.sizes = SCRATCH / name, sizes
        self.data.mkdir()
        (self.data / "yearbook.toml").write_text(f'[crawl]\nschedule = "never"\nmin_free = "1MB"\n{settings}')
        self.command = (PROGRAM, "--data", self.data)
        self.crawl = (*self.command, "crawl", *(f"http://{campus.address(host)}/" for host in range(len(sizes))))

    def served(self):
        return serving(8081, *self.command, "serve", "--listen", "127.0.0.1:8080")

    def last_crawl(self):
        crawls = [json.loads(path.read_text()) for path in self.data.glob("crawls/*/crawl.json")]
        return max(crawls, key=lambda crawl: crawl["number"])

    def some_url(self, chance):
        (host,) = chance.choices(range(len(self.sizes)), self.sizes)
        return f"http://{campus.address(host)}{campus.path(chance.randrange(campus.page_count(self.sizes[host])))}"

    @contextmanager
    def crawling(self):
        """Gives the process. It is stopped, if it has not ended."""
        with subprocess.Popen(self.crawl, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            try:
                yield Server(process).watch_memory()
            finally:
                process.terminate()


@contextmanager
def archive_of(name, sizes, settings=NO_DELAYS, has_sitemaps=False):
    with serving(80, sys.executable, "-B", campus.__file__, json.dumps([sizes, has_sitemaps])):
        yield Archive(name, sizes, settings)
    if "KEEP_IN" not in os.environ:
        shutil.rmtree(SCRATCH / name)


def served(path="/"):
    return json.loads(Client(80).ask(path))


def month():
    with archive_of("month", campus.skewed(500, 500_000 // SHRINK)) as archive:
        start, before = time.monotonic(), sum(os.times()[2:4])
        with archive.crawling() as crawl:
            assert crawl.process.wait() == 0
        captured = archive.last_crawl()["totals"]["captured"]
        assert captured >= sum(archive.sizes) * 0.99
        row("A month: URLs captured", captured)
        row("Its peak memory, MB", crawl.peak / 1e6, 250)
        row("Its time, s", time.monotonic() - start)
        row("Its CPU time, s", sum(os.times()[2:4]) - before)
        for part in ("warcs", "index", "crawls"):
            row(f"Its {part}/, MB", size(archive.data / part) / 1e6)


def frontier():
    """Sitemaps fill the frontier, and then a stretch of the crawl is timed."""
    times, stretch = [], 60_000 // SHRINK
    for pages in (500_000 // SHRINK, 5_000_000 // SHRINK):
        sizes = campus.skewed(500, pages * 5 // 4)
        sitemaps = sum(len(range(0, campus.page_count(own), campus.SITEMAP_URLS)) for own in sizes)
        with archive_of(f"frontier-{pages}", sizes, has_sitemaps=True) as archive, archive.crawling() as crawl:

            def clocks_when(count, least, crawl=crawl):
                while served()[count] < least:
                    assert crawl.process.poll() is None
                    time.sleep(0.1)
                return time.monotonic(), crawl.cpu()

            clocks_when("sitemaps", sitemaps)
            first = served()["requests"] + stretch // 10
            start, end = clocks_when("requests", first), clocks_when("requests", first + stretch)
            times.append([(after - before) / stretch for before, after in zip(start, end)])
            crawl.process.terminate()
            crawl.process.wait()
            totals = archive.last_crawl()["totals"]
            row("URLs in the frontier, done and queued", totals["captured"] + totals["queued"])
            row("Time for each, ms", times[-1][0] * 1e3)
            row("CPU time for each, ms", times[-1][1] * 1e3)
            row("Peak memory, MB", crawl.peak / 1e6, 1000)
    for what, small, large in zip(("time", "CPU time"), *times):
        row(f"The second {what} against the first", large / small, 1.5)


def politeness():
    """Under the default rules, by which a host rests for a second. All 500 are busy for the first part."""
    with archive_of("politeness", [120 // SHRINK] + [max(5, (100 - n // 6) // SHRINK) for n in range(499)], "") as own:
        start = time.monotonic()
        cpu_of_command(*own.crawl)
        took, demanded = time.monotonic() - start, max(served()["by_host"].values()) - 1
        row(f"A polite crawl of 500 hosts and {served()['requests']:,} URLs, s", took)
        row(f"Against the {demanded} rests of its largest host", took / demanded, 1.1)


def read(archive, goes_on):
    """50 readers, who each ask about twice a second for a replayed page, a history or a search."""

    def reader(seed):
        chance, pages, replay, times = random.Random(seed), Client(8080), Client(8081), []
        while goes_on():
            url = archive.some_url(chance)
            asked = [(replay, f"/web/2100mp_/{url}")] * 3 + [(pages, f"/web/*/{url}")]
            client, path = chance.choice([*asked, (pages, f"/api/search?q={chance.choice(QUERIES)}")])
            time.sleep(chance.random())
            start = time.perf_counter()
            client.ask(path)
            times.append(time.perf_counter() - start)
        return times

    with ThreadPoolExecutor(50) as threads:
        return [taken for times in threads.map(reader, range(50)) for taken in times]


def readers():
    """The first five seconds warm the server up. Any answer but a 200 ends the run."""
    with archive_of("readers", campus.skewed(50, 50_000 // SHRINK)) as archive:
        cpu_of_command(*archive.crawl)
        alone = archive.last_crawl()["totals"]
        with archive.served():
            for seconds in (5, 40):
                end = time.monotonic() + seconds / SHRINK
                idle = percentiles(read(archive, lambda end=end: time.monotonic() < end))[1]
            # Ten months on, everything has changed.
            served("/month/10")
            with archive.crawling() as crawl:
                busy = read(archive, lambda: crawl.process.poll() is None)
        totals = archive.last_crawl()["totals"]
        assert crawl.process.returncode == 0 and totals["captured"] == alone["captured"] > 20 * totals["unchanged"]
        row("50 readers: the 99th percentile when idle, ms", idle * 1e3)
        row(f"Of {len(busy):,} requests during a crawl, ms", percentiles(busy)[1] * 1e3)
        row("The second against the first", percentiles(busy)[1] / idle, 5)
        row("That crawl's time against one with no readers", totals["milliseconds"] / alone["milliseconds"])


def reading_costs(archive, middle):
    starts, chance = [], random.Random(1)
    for _ in range(9):
        start = time.perf_counter()
        with archive.served():
            Client(8081).ask(f"/web/2100id_/{archive.some_url(chance)}")
            starts.append(time.perf_counter() - start)
    with archive.served():
        pages, replay = Client(8080), Client(8081)
        paths = [f"/web/{middle}id_/{archive.some_url(chance)}" for _ in range(3000)]
        searches = [latencies(pages.ask, [f"/api/search?q={query}"], 3, 9)[0] for query in QUERIES]
        return {
            "Start-up": (median(starts), 2),
            "URL lookup": (latencies(replay.ask, paths, 1, 1)[0], 2),
            "Search, the median query": (median(searches), 4),
            "Search, the slowest query": (max(searches), 4),
        }


def decade():
    shift = SCRATCH / "shift"
    clock = {**os.environ, "LD_PRELOAD": SCRATCH / "clock.so", "CLOCK_SHIFT": shift}
    costs, reading = {}, {}
    with archive_of("decade", campus.skewed(50, 50_000 // SHRINK)) as archive:
        for number in range(1, 121):
            served(f"/month/{number}")
            shift.write_bytes(struct.pack("q", (number - 121) * MONTH_SECONDS))
            costs[number], totals = cpu_of_command(*archive.crawl, env=clock), archive.last_crawl()["totals"]
            assert totals["captured"] >= sum(archive.sizes) * 0.99
            print(f"month {number}: {costs[number]:.1f} CPU s, {totals['unchanged']} unchanged", file=sys.stderr)
            if number == 1:
                row("A decade: index for each unchanged capture, bytes", cost_of_no_change(archive), 100)
            if number in (12, 120):
                middle = time.strftime("%Y%m", time.gmtime(time.time() + (number // 2 - 121) * MONTH_SECONDS))
                reading[number] = reading_costs(archive, middle)
                print(reading[number], file=sys.stderr)
        row("Month 2, CPU s", costs[2])
        row("Month 120 against it", costs[120] / costs[2], 1.5)
        row("The mean of the last year against it", mean(costs[n] for n in range(109, 121)) / costs[2])
        for what, (early, most) in reading[12].items():
            row(f"{what}, in month 12, ms", early * 1e3)
            row("In month 120 against that", reading[120][what][0] / early, most)
        for part in ("warcs", "index", "crawls"):
            row(f"Its {part}/, MB", size(archive.data / part) / 1e6)


def cost_of_no_change(archive):
    """By crawling a copy again."""
    copy = Archive("copy", archive.sizes, NO_DELAYS)
    shutil.copytree(archive.data, copy.data, dirs_exist_ok=True)
    cpu_of_command(*copy.crawl)
    totals, grown = copy.last_crawl()["totals"], size(copy.data / "index") - size(archive.data / "index")
    assert totals["unchanged"] == totals["captured"]
    shutil.rmtree(copy.data)
    return grown / totals["captured"]


RUNS = {run.__name__: run for run in (month, frontier, politeness, readers, decade)}
if not set(sys.argv[3:]) <= RUNS.keys():
    raise SystemExit(f"the runs are: {', '.join(RUNS)}")
print("| What | Figure | At most | Met |\n|---|---|---|---|")
for name in sys.argv[3:] or RUNS:
    RUNS[name]()
if missed:
    raise SystemExit(f"Targets missed: {len(missed)}")
