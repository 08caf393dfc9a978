"""What a command, a server or a request costs."""

import http.client
import itertools
import os
import resource
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path


def cpu_of_command(*words, exits=(0,), **options):
    """CPU seconds, with those of its children."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    ended = subprocess.run(words, capture_output=True, timeout=900, check=False, **options)
    assert ended.returncode in exits, ended.stderr.decode()
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def size(folder):
    return sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())


def comes_to_listen(host, port, is_alive=lambda: True):
    end = time.monotonic() + 120
    while is_alive() and time.monotonic() < end:
        try:
            socket.create_connection((host, port)).close()
            return True
        except OSError:
            time.sleep(0.001)
    return False


class Server:
    def __init__(self, process):
        self.process, self.proc, self.peak = process, Path(f"/proc/{process.pid}"), 0

    def cpu(self):
        ticks = (self.proc / "stat").read_text().rpartition(")")[2].split()[11:15]
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

    def memory(self):
        """Resident bytes, mapped files aside."""
        return int((self.proc / "status").read_text().split("RssAnon:")[1].split()[0]) * 1024

    def watch_memory(self):
        """Keeps `peak` up to date, for as long as the process runs."""

        def watch():
            with suppress(OSError, IndexError):
                while True:
                    self.peak = max(self.peak, self.memory())
                    time.sleep(0.02)

        threading.Thread(target=watch, daemon=True).start()
        return self


@contextmanager
def serving(port, *words, **options):
    with tempfile.TemporaryFile() as said, subprocess.Popen(words, stdout=said, stderr=said, **options) as process:
        try:
            if not comes_to_listen("127.0.0.1", port, lambda: process.poll() is None):
                said.seek(0)
                raise SystemExit(f"{words[0]} did not start:\n{said.read().decode()}")
            yield Server(process)
        finally:
            process.terminate()


class Client:
    """One connection, kept alive."""

    def __init__(self, port):
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=300)

    def ask(self, path, body=None, method=None):
        method = method or ("POST" if body else "GET")
        self.connection.request(method, path, body, {"Content-Type": "application/json"} if body else {})
        reply = self.connection.getresponse()
        content = reply.read()
        assert reply.status == 200, f"{path}: {reply.status} {content[:500]}"
        return content


def cpu_of_request(server, port, path, seconds=4):
    """`{year}` in the path is another for each request, so that no cache has the answer."""
    client, years = Client(port), itertools.cycle(range(2100, 9999))
    for _ in range(20):
        client.ask(path.format(year=next(years)))
    before, end, count = server.cpu(), time.monotonic() + seconds, 0
    while time.monotonic() < end:
        client.ask(path.format(year=next(years)))
        count += 1
    return (server.cpu() - before) / count


def cpu_under_load(server, port, path, seconds=5):
    """With 16 connections, each of which asks again as soon as it is answered."""
    before = server.cpu()
    said = subprocess.check_output(["wrk", "-t1", "-c16", f"-d{seconds}s", f"http://127.0.0.1:{port}{path}"], text=True)
    assert "Non-2xx" not in said, said
    return (server.cpu() - before) / int(said.split(" requests in")[0].split()[-1])


def latencies(ask, queries, warming=30, rounds=10):
    """The median and the 99th percentile."""
    times = []
    for query in queries * (warming + rounds):
        start = time.perf_counter()
        ask(query)
        times.append(time.perf_counter() - start)
    return percentiles(times[warming * len(queries) :])


def percentiles(times):
    times = sorted(times)
    return times[len(times) // 2], times[len(times) * 99 // 100]


class Targets:
    """Prints a table's rows as they are measured, and remembers whether any missed its target."""

    SCALES = (("CPU ms", 1e3), ("ms", 1e3), ("MB", 1e-6))

    def __init__(self):
        self.missed = 0
        print("| Work | Unit | yearbook | Against | Ratio | Target | Met |\n|---|---|---|---|---|---|---|")

    def scaled(self, unit, value):
        return f"{value * dict(self.SCALES).get(unit, 1):.4g}"

    def figure(self, work, unit, value):
        print(f"| {work} | {unit} | {self.scaled(unit, value)} | | | | |", flush=True)

    def ratio(self, work, unit, ours, theirs, target=None):
        """`target` is the largest ratio that meets it."""
        is_missed = target is not None and ours / theirs > target
        self.missed += is_missed
        verdict = "|" if target is None else f"{target:.3g} | {'No' if is_missed else 'Yes'}"
        figures = f"{self.scaled(unit, ours)} | {self.scaled(unit, theirs)} | {ours / theirs:.3f}"
        print(f"| {work} | {unit} | {figures} | {verdict} |", flush=True)

    def exit(self):
        raise SystemExit(f"Targets missed: {self.missed}" if self.missed else 0)
