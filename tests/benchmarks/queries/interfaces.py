"""Every command, page and API that reads the archive, on 2 archives of the same pages."""

import subprocess
import time

from meters import Client, latencies

HOST = "h0.campus.test"
URL = f"http://{HOST}/5"
PAGES = [
    "/",
    "/search?q=wabc",
    "/api/search?q=wabc",
    "/api/search?q=wabcx",
    "/api/search?q=campus&sort=newest",
    f"/web/2021/{URL}",
    f"/banner/2021/{URL}",
    f"/cdx?url={URL}",
    f"/cdx?url={HOST}/*&limit=100",
    f"/history?url={URL}",
    f"/compare?url={URL}",
    f"/evidence?url={URL}",
    f"/evidence.wacz?url={URL}",
    "/site",
    f"/site?url={HOST}",
    f"/changes?url={HOST}",
    f"/changes.atom?url={HOST}",
    "/trends?q=wabc",
    "/words?q=wabc",
    f"/words?host={HOST}",
    f"/links?host={HOST}",
    "/links.csv",
    f"/linked?url={URL}",
    f"/statistics?host={HOST}",
    "/healthz",
    "/metrics",
]
COMMANDS = [
    "status",
    "search wabc",
    f"explain {URL}",
    f"captures {URL}",
    f"get {URL}",
    f"diff {URL} 2020 2023",
    "unreadable",
    "rules",
    "audit",
    "export --format csv --output OUT wabc",
    f"export --format wacz --output OUT {URL}",
    f"hide {HOST}/10 --reason timed",
    f"unhide {HOST}/10",
    f"erase {HOST}/10 --dry-run",
]


def of_pages():
    """The median seconds of each, from a server on port 8080."""
    return [latencies(Client(8080).ask, [path], 1, 3)[0] for path in PAGES]


def of_commands(command, output):
    """The seconds of each, with its start-up."""
    times = []
    for words in COMMANDS:
        start = time.perf_counter()
        ended = subprocess.run([*command, *words.replace("OUT", str(output)).split()], capture_output=True, check=False)
        times.append(time.perf_counter() - start)
        assert ended.returncode == 0 or (words.startswith("diff") and ended.stdout), (words, ended.stderr)
        output.unlink(missing_ok=True)
    return times
