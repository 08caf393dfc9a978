"""One site of coverage.sh: crawls it 3 times with yearbook, once with spider and wget, and compares what they got."""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from html import unescape
from pathlib import Path
from urllib.parse import quote, unquote, urldefrag
from urllib.request import ProxyHandler, build_opener

MONTHS = 3
PAGE_FILE = re.compile(r"[^?]*\.(css|js|png|gif|jpe?g|svg|ico|woff2?)(\?.*)?|/(load|lib/exe/(css|js|jquery))\.php\?.*")
# How many reasons are printed for URLs that are not real content.
MAX_REASONS = 8
DIRECT = build_opener(ProxyHandler({}))


@dataclass
class Month:
    """A crawl of ours. `captured` has media types and `skipped` has reasons, both by target."""

    requests: int
    seconds: float
    captured: dict
    skipped: dict
    # The data folder as that crawl left it, for `explain`.
    data: Path


def target(url):
    """The path and query in a spelling that all 3 crawlers share. None for another site."""
    url = urldefrag(url).url
    return unquote(url[len(site.home) - 1 :]).replace("+", " ") if url.startswith(site.home) else None


def requests_so_far():
    return len(re.findall(rb"(?:GET|HEAD) /", site.server_log.read_bytes()))


def crawl(number):
    before, began = requests_so_far(), time.monotonic()
    earlier = set(site.data.glob("crawls/**/crawl.log"))
    command = [site.program, "--data", site.data, "crawl", site.home]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    logs = set(site.data.glob("crawls/**/crawl.log")) - earlier
    if len(logs) != 1:
        sys.exit(f"{site.name}: the crawl failed: {run.stderr}")
    copy = site.data.with_name(f"{site.name}-month-{number}")
    month = Month(requests_so_far() - before, time.monotonic() - began, {}, {}, copy)
    for columns in map(str.split, logs.pop().read_text().splitlines()):
        status, path = int(columns[1]), target(columns[3])
        if status in (200, 304):
            month.captured[path] = columns[6]
        else:
            month.skipped[path] = columns[11].replace("_", " ") if status < 0 else f"it answered {status}"
    month.captured.pop(None, None)
    shutil.copytree(site.data, copy)
    return month


def spider():
    # spider follows no redirect on loopback, and a wiki's home page is behind one.
    with DIRECT.open(site.home) as response:
        start = response.url
    lines = subprocess.run([site.spider, start, str(site.limit)], stdout=subprocess.PIPE, text=True, check=True)
    # spider leaves that character reference in the URLs that it finds.
    return [line[4:].replace("&amp;", "&") for line in lines.stdout.splitlines() if line.startswith("200 ")]


def wget():
    command = ["wget", "--no-config", "--no-proxy", "--recursive", "--level=inf", "--page-requisites", "--no-verbose"]
    # With robots on, it would stop at a home page that says "nofollow", as those of DokuWiki and cgit do.
    command += ["--execute=robots=off", "--tries=1", "--timeout=30", "--delete-after", "--no-directories", site.home]
    urls = []
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True, errors="replace") as process,
    ):
        for line in process.stderr:
            urls += re.findall(r" URL: ?(\S+) \[", line)
            if len(urls) == site.limit:
                process.terminate()
                break
    return urls or sys.exit(f"{site.name}: wget got nothing")


def explained(month, url):
    answer = subprocess.check_output([site.program, "--data", month.data, "explain", "--json", url])
    return json.loads(answer)["collections"][0]["reason"]


def is_real(path):
    return bool(re.fullmatch(site.real, path) or PAGE_FILE.fullmatch(path))


def bundles_of_other_views(found, pages):
    """MediaWiki has a style sheet for each kind of page. Those that no real page names belong to other views."""
    bundles = {path for path in found if path.startswith("/load.php?") and "only=styles" in path}
    for page in pages if bundles else []:
        with DIRECT.open(site.home + quote(page[1:], safe="/?=&:")) as response:
            markup = unquote(unescape(response.read().decode()))
        bundles = {path for path in bundles if path not in markup}
    return bundles


def by_reason(month, lacking):
    """`explain` is asked about each real URL that crawl.log lacks, and about 1 of each shape among the others."""
    groups, answers = defaultdict(list), {}
    for path, url in sorted(lacking.items()):
        shape = path if is_real(path) else re.sub(r"=[^&]*|\d+", "", path)
        if path not in month.skipped and shape not in answers:
            answers[shape] = explained(month, url)
        # crawl.log has no commas.
        reason = " ".join((month.skipped.get(path) or answers[shape]).replace(",", "").split())
        reason = re.sub(r"\S*127\.0\.0\.1\S*", "…", reason)
        groups[reason if reason.startswith("it answered") else re.sub(r"\d+", "N", reason)].append(path)
    return sorted(groups.items(), key=lambda group: -len(group[1]))


def show(kind, groups, most=None):
    for reason, paths in groups[:most]:
        print(f"    {len(paths):5} {kind}: {reason}\n            such as {'  '.join(path[:90] for path in paths[:2])}")
    if most and groups[most:]:
        print(f"    {sum(len(paths) for _, paths in groups[most:]):5} {kind}, for {len(groups) - most} more reasons")


def main():
    sys.stdout.reconfigure(line_buffering=True)
    # The peers come last, since they follow links that change a wiki.
    months = [crawl(number) for number in range(MONTHS)]
    peers = {"spider": spider(), "wget": wget()}
    found = {target(url): url for urls in peers.values() for url in urls if target(url)}
    # A bounded peer does not get far, so a month also lacks the real content that another month had.
    for month in months:
        found = {path: site.home + path[1:] for path in month.captured if is_real(path)} | found
    pages = {path for month in months for path, kind in month.captured.items() if kind == "text/html" and is_real(path)}
    counts = " and ".join(f"{name} {len(urls)}" for name, urls in peers.items())
    print(f"{site.name}: {len(pages)} pages for readers; of at most {site.limit} URLs, {counts} answered 200")
    is_whole, earlier, of_views = bool(pages), None, bundles_of_other_views(found, pages)
    for number, month in enumerate(months, 1):
        lacking = {path: url for path, url in found.items() if path not in month.captured}
        real = {path: url for path, url in lacking.items() if is_real(path) and path not in of_views}
        print(
            f"  month {number}: {month.requests} requests in {month.seconds:.0f} s,",
            f"{month.requests / max(len(pages), 1):.2f} for each page; lacks {len(real)} real URLs",
            f"and {len(lacking) - len(real)} others"
            + (", the same as before" if lacking and lacking == earlier else ""),
        )
        if lacking != earlier:
            show("REAL", by_reason(month, real))
            show("others", by_reason(month, {path: lacking[path] for path in lacking.keys() - real}), MAX_REASONS)
        is_whole, earlier = is_whole and not real, lacking
    return is_whole


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    options = {"name": str, "home": str, "real": str, "limit": int}
    for name, kind in (options | dict.fromkeys(["program", "spider", "data", "server-log"], Path)).items():
        parser.add_argument(f"--{name}", type=kind, required=True)
    site = parser.parse_args()
    sys.exit(0 if main() else 1)
