# SPDX-License-Identifier: GPL-2.0-only
"""Programs from Debian, each set up once and then watched many times."""

import contextlib
import json
import math
import signal
import subprocess
import sys
from pathlib import Path

from support import cgroup, workloads

from . import loads
from .common import CannotRun, ctl, install

SOFTWARE = {}


class Software(contextlib.ExitStack):
    """It is run with each of `settings`. Of two, the first turns contention on and the second turns it off."""

    packages = []
    settings = [""]

    def __init_subclass__(cls, name=None):
        if name:
            SOFTWARE[name] = cls

    def __init__(self, scratch):
        super().__init__()
        self.scratch = scratch
        install(*self.packages)

    def prepare(self):
        """Loads its data, or starts its server."""

    def output_of(self, setting, seconds):
        command = map(str, self.command(setting, seconds))
        return subprocess.check_output(list(command), stderr=subprocess.STDOUT, text=True)

    def rate(self, setting, seconds):
        return loads.number_in(self.output_of(setting, seconds), self.rate_pattern)

    def reports(self, setting, seconds, runs):
        for _ in range(runs):
            yield workloads.watch(self.command(setting, seconds))


class Server(Software):
    """Its command is a client, which runs throughout while memwatch attaches to the server again and again."""

    def new_side(self):
        if reason := cgroup.unavailable():
            raise CannotRun(reason)
        return self.enter_context(loads.Side())

    def reports(self, setting, seconds, runs):
        self.output_of(setting, 1)
        client = self.side.start(self.command(setting, 3600), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        for _ in range(runs):
            report = ctl("attach", self.server.pid, "--duration", seconds, "--format", "json", "--output", "-")
            assert client.poll() is None, f"the client ended early: {client.args}"
            yield json.loads(report)
        client.kill()
        client.wait()


class RocksDB(Software, name="db_bench"):
    """Random reads of keys that are all in the block cache, which has one lock for each shard."""

    packages = ["rocksdb-tools"]
    settings = ["--cache_numshardbits=0", "--cache_numshardbits=6"]
    rate_pattern = r"^readrandom .* (\d+) ops/sec"

    def prepare(self):
        self.common = ["db_bench", f"--db={self.scratch}/rocksdb", "--num=200000", "--compression_type=none"]
        subprocess.run([*self.common, "--benchmarks=fillseq,compact"], capture_output=True, check=True)

    def command(self, setting, seconds):
        return [*self.common, "--benchmarks=readrandom", "--use_existing_db", "--readonly", "--threads=2",
                f"--cache_size={1 << 30}", f"--duration={math.ceil(seconds)}", setting]


class PostgreSQL(Server, name="postgresql"):
    """Two clients look up rows on one page of a table, again and again. Each has a table, or both use the same."""

    settings = ["tables=1", "tables=2"]
    rate_pattern = r"^tps = (\S+)"
    TABLE = "CREATE TABLE hot_{0} (id int PRIMARY KEY); INSERT INTO hot_{0} SELECT generate_series(0, 9);"
    JOIN = "\\set n :client_id % :tables\nSELECT count(*) FROM generate_series(1, 5000) g JOIN hot_:n ON id = g % 10;\n"
    # Any other plan reads the page only once for each query.
    PLANS_OFF = ["hashjoin", "mergejoin", "memoize", "material", "seqscan", "bitmapscan"]

    def prepare(self):
        self.side = self.new_side()
        self.database = loads.PostgreSQL(self.scratch)
        self.server = self.database.start_on_copy(self.side)
        self.callback(self.server.wait)
        self.callback(self.server.send_signal, signal.SIGQUIT)
        statements = [*map(self.TABLE.format, (0, 1)), "ALTER ROLE bench SET jit = off;"]
        statements += [f"ALTER ROLE bench SET enable_{plan} = off;" for plan in self.PLANS_OFF]
        self.database.run(self.side, "psql", *self.database.address(self.side), "-c", "".join(statements), "postgres")
        (self.scratch / "join.sql").write_text(self.JOIN)

    def command(self, setting, seconds):
        return [self.database.tools / "pgbench", *self.database.address(self.side), "-n", "-c", 2, "-j", 2,
                "-f", self.scratch / "join.sql", "-D", setting, "-T", math.ceil(seconds), "postgres"]


class Memcached(Server, name="memcached"):
    def prepare(self):
        self.side = self.new_side()
        self.load = loads.Memcached()
        self.server = self.load.start(self.side)

    def command(self, setting, seconds):
        return self.load.client(self.side, seconds)


class HotMemcached(Memcached, name="memcached-hot"):
    """Two clients each ask for a key many times in one request: for the same key, or each for its own."""

    settings = ["1", "2"]
    rate_pattern = r"^rate (\d+)"

    def command(self, setting, seconds):
        return [sys.executable, Path(__file__).with_name("hot_keys.py"), self.side.port, setting, seconds]


class SysbenchMemory(Software, name="sysbench-memory"):
    """Two threads write all of one small block, or each its own."""

    packages = ["sysbench"]
    settings = ["--memory-scope=global", "--memory-scope=local"]
    rate_pattern = r"\((\S+) per second\)"

    def command(self, setting, seconds):
        return ["sysbench", "memory", "--threads=2", "--memory-block-size=1K", "--memory-total-size=0",
                f"--time={math.ceil(seconds)}", setting, "run"]


class SysbenchMutex(Software, name="sysbench-mutex"):
    """Two threads take one mutex, or any of many. Either way they add to one counter, so some sharing remains."""

    packages = ["sysbench"]
    settings = ["--mutex-num=1", "--mutex-num=4096"]
    # It cannot stop by the clock.
    LOCKS_A_SECOND = 4e6

    def command(self, setting, seconds):
        return ["sysbench", "mutex", "--threads=2", "--mutex-loops=100",
                f"--mutex-locks={self.LOCKS_A_SECOND * seconds:.0f}", setting, "run"]

    def rate(self, setting, seconds):
        return 1 / loads.number_in(self.output_of(setting, seconds), r"total time: +([\d.]+)s")


class SysbenchThreads(Software, name="sysbench-threads"):
    packages = ["sysbench"]

    def command(self, setting, seconds):
        return ["sysbench", "threads", "--threads=2", f"--time={math.ceil(seconds)}", "run"]


class StressAtomic(Software, name="stress-ng-atomic"):
    """One instance forks several processes, which use the same words of shared memory."""

    packages = ["stress-ng"]

    def command(self, setting, seconds):
        return ["stress-ng", "--atomic", 1, "--temp-path", self.scratch, "-t", math.ceil(seconds)]


class Xz(Software, name="xz"):
    """Two threads compress separate blocks of source code."""

    packages = ["xz-utils"]
    BYTES_A_SECOND = 6e6

    def command(self, setting, seconds):
        text = self.scratch / "sources.txt"
        if not text.exists():
            sources = b"".join(path.read_bytes() for path in sorted(workloads.ROOT.glob("lib/**/*.c")))
            text.write_bytes(sources * math.ceil(seconds * self.BYTES_A_SECOND / len(sources)))
        return ["xz", "--threads=2", "--block-size=512KiB", "--keep", "--force", text]
