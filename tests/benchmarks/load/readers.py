"""Paused videos, a large script, sorted CDX, comparisons and idle connections, all at once and during a crawl."""

import asyncio
import random
import resource
import socket
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from meters import percentiles, serving

PROGRAM, DATA, ONE_ADDRESS = sys.argv[1], Path(sys.argv[2]) / "load", "one-address" in sys.argv[3:]
PAGES, REPLAY, SITE, SECONDS = 8080, 8081, 8090, 60
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
DICE = random.Random(1)
WORDS = ["".join(DICE.choices("abcdefghijklmnopqrstuvwxyz", k=DICE.randint(3, 9))) for _ in range(20_000)]
SCRIPT = "".join(
    f"function f{n}(a,b){{var c=a.x{n % 50}+b[{n}];if(c>{n}){{return location.href+c}}return [a,b,{{k:c}}]}};"
    for n in range(55_000)
).encode()
PROBES = {
    "/healthz": PAGES,
    "/api/search?q=tuition": PAGES,
    "/history?url=campus.test/fees": PAGES,
    "/web/2020mp_/http://campus.test/fees": REPLAY,
}


def prose(words: int) -> str:
    return " ".join(DICE.choices(WORDS, k=words))


def record(path: str, media_type: str, body: bytes, year: int = 2020) -> bytes:
    block = f"HTTP/1.1 200 OK\r\nContent-Type: {media_type}\r\n\r\n".encode() + body
    head = (
        f"WARC/1.1\r\nWARC-Type: response\r\nWARC-Record-ID: <urn:x:{year}:{path}>\r\n"
        f"WARC-Target-URI: http://campus.test/{path}\r\nWARC-Date: {year}-06-01T00:00:00Z\r\n"
    )
    return f"{head}Content-Length: {len(block)}\r\n\r\n".encode() + block + b"\r\n\r\n"


def records() -> Iterator[bytes]:
    yield record("fees", "text/html", b"<title>Fees</title>tuition")
    yield record("film.mp4", "video/mp4", DICE.randbytes(30 << 20))
    yield record("app.js", "text/javascript", SCRIPT)
    for year in (2020, 2021):
        yield record("long", "text/html", "".join(f"<p>{prose(30)}" for _ in range(25_000)).encode(), year)
    for n in range(100_000):
        yield record(f"pictures/of/the/campus/{n}.bin", "application/octet-stream", b"%d" % n)


def memory(pid: int) -> int:
    """Resident bytes of a process and its children, mapped files aside."""
    with suppress(OSError, IndexError):
        own = int(Path(f"/proc/{pid}/status").read_text().split("RssAnon:")[1].split()[0]) * 1024
        for task in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):
                own += sum(memory(int(child)) for child in (task / "children").read_text().split())
        return own
    return 0


class Load:
    def __init__(self) -> None:
        self.statuses: dict[str, Counter[str]] = {}
        self.times: dict[str, list[float]] = {path: [] for path in PROBES}
        self.crawled = self.peak = self.readers = 0

    async def site(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """A site without end, for the crawl."""
        with suppress(OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
            while await reader.readuntil(b"\r\n\r\n"):
                self.crawled += 1
                body = prose(200) + "".join(f"<a href=/{prose(1)}>on</a>" for _ in range(5))
                head = f"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: {len(body)}\r\n\r\n"
                writer.write((head + body).encode())

    async def read(self, kind: str, port: int, path: str, pause: float) -> None:
        """One reader, who waits `pause` seconds before each 8 kB. Without a path it sends nothing."""
        loop, status, size = asyncio.get_running_loop(), "no answer", 0
        self.readers += 1
        crowd = "127.1.0.1" if ONE_ADDRESS else f"127.1.{self.readers // 250}.{self.readers % 250 + 1}"
        with socket.socket() as connection, suppress(OSError):
            try:
                connection.setblocking(False)
                if pause:
                    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 8192)
                connection.bind(("127.0.0.1" if path in PROBES else crowd, 0))
                await loop.sock_connect(connection, ("127.0.0.1", port))
                if path:
                    request = f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\n\r\n"
                    await loop.sock_sendall(connection, request.encode())
                while part := await loop.sock_recv(connection, 8192 if pause else 1 << 20):
                    status, size = status if size else part[9:12].decode(), size + len(part)
                    await asyncio.sleep(pause)
                if path.endswith(".js") and status == "200":
                    status = "rewritten" if size > len(SCRIPT) + 55_000 else "NOT REWRITTEN"
            finally:
                self.statuses.setdefault(kind, Counter())[status] += 1

    async def probe(self, end: float) -> None:
        while time.monotonic() < end:
            for path, port in PROBES.items():
                began = time.monotonic()
                await self.read("other readers", port, path, 0)
                self.times[path].append(time.monotonic() - began)
            await asyncio.sleep(0.2)

    async def run(self, pid: int) -> None:
        await asyncio.start_server(self.site, "127.0.0.1", SITE)
        words = [PROGRAM, "--data", str(DATA)]
        crawl = await asyncio.create_subprocess_exec(*words, "crawl", f"http://127.0.0.1:{SITE}/", **QUIET)
        await asyncio.sleep(10)
        print(f"Before: {memory(pid) / 1e6:.0f} MB, and {self.crawled / 10:.0f} URLs crawled a second")
        self.crawled, end = 0, time.monotonic() + SECONDS
        crowds = [
            (600, "paused videos", REPLAY, "/web/2020id_/http://campus.test/film.mp4", SECONDS),
            (1100, "idle connections", PAGES, "", 0),
            (50, "sorted CDX", PAGES, "/cdx?url=campus.test/*&sort=reverse", 0.2),
            (60, "comparisons", PAGES, "/compare?url=campus.test/long", 0),
            (30, "the script", REPLAY, "/web/2020js_/http://campus.test/app.js", 0),
        ]
        tasks = [asyncio.create_task(self.read(*reader)) for count, *reader in crowds for _ in range(count)]
        tasks.append(probing := asyncio.create_task(self.probe(end)))
        backup = await asyncio.create_subprocess_exec(*words, "backup", f"{DATA}-copy", **QUIET)
        while time.monotonic() < end:
            self.peak = max(self.peak, memory(pid))
            await asyncio.sleep(0.05)
        print(f"Under load: {self.peak / 1e6:.0f} MB at the peak, {self.crawled / SECONDS:.0f} URLs crawled a second")
        print(f"The backup's exit code: {backup.returncode}")
        await probing
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        for kind, statuses in self.statuses.items():
            print(f"{kind}: {dict(statuses)}")
        for path, times in self.times.items():
            print(f"{path}: median {percentiles(times)[0] * 1000:.0f} ms, slowest {max(times) * 1000:.0f} ms")
        await asyncio.sleep(20)
        print(f"20 s after they left: {memory(pid) / 1e6:.0f} MB")
        crawl.kill()
        await crawl.wait()


def main() -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    if not DATA.exists():
        DATA.mkdir()
        (DATA / "yearbook.toml").write_text('[crawl]\nschedule = "never"\nmin_delay = "10ms"\ndelay_factor = 0\n')
        source = DATA.with_suffix(".warc")
        source.write_bytes(b"".join(records()))
        subprocess.run([PROGRAM, "--data", DATA, "import", source], check=True, capture_output=True)
    with serving(PAGES, PROGRAM, "--data", DATA, "serve") as server:
        asyncio.run(Load().run(server.process.pid))


main()
