"""Runs arrayfs and its peers in turn on the same work, and checks that they give the same bytes.

    @workload
    def long_member(b: Bench) -> None:
        size = b.scaled(2 << 30)
        tar = write_tar(b.dir / "long.tar", size)              # b.dir is deleted afterwards
        row = Row("one 2 GiB member", size / 1e6, "MB/s", targets={"ratarmount": 3})
        b.compare([tar], {
            "arrayfs": lambda t: t.read(row, [t.arrayfs(tar) / "files/long.bin"]),
            "ratarmount": lambda t: t.read(row, [t.ratarmount(tar) / "long.bin"]),
        })

A peer in this process uses `with t.timed(row):` and then `t.saw(row, buffers)`.
The first round is not measured: it checks the bytes, saves indexes and warms the page cache. The measured rounds
alternate the contenders' order, and go on for a while if a peer is not steady; the last ones count.
"""

import math
import mmap
import os
import shutil
import subprocess
import threading
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import numpy.typing as npt

US = "arrayfs"
STEADY = 1.2
"""The most that a peer's slowest round may be of its fastest."""
EXTRA_ROUNDS = 2
IDLE_SECONDS = 20
"""Some machines reclaim cached pages that lie idle, so a warm source is read again after this long."""
SPARE_MEMORY, MOST_MEMORY = 128 << 20, 4 << 30
Argument = str | Path


@dataclass(eq=False)
class Row:
    """One line of the table. Its title gives the sizes of scale 1."""

    title: str
    amount: float = 0
    """The work of one trial, in the numerator of `unit`. Without it the row shows seconds."""
    unit: str = "s"
    targets: Mapping[str, float] = field(default_factory=dict)
    """The least speed of arrayfs, as a multiple of each peer's."""
    cold_targets: Mapping[str, float] = field(default_factory=dict)
    max_seconds: float | None = None
    max_megabytes: float | None = None


@dataclass
class Sample:
    seconds: float = 0
    cpu: float = 0
    """Seconds that the reader, the server and their children spent on any core."""
    megabytes: float = 0
    """The server's peak anonymous memory; for a peer in this process, how much that grew."""


@dataclass
class Fact:
    """A figure that is no time, and the most that it should be."""

    title: str
    value: float
    unit: str
    most: float | None = None


class Trial:
    """One contender's turn. What it starts ends with it."""

    def __init__(self, bench: "Bench", name: str, checking: bool, cold: Sequence[Path], memory: int) -> None:
        self.checking = checking
        """Whether this is the round that is checked and not measured."""
        self.samples: dict[Row, Sample] = {}
        self.digests: dict[Row, int] = {}
        self.memory_used = 0
        """The most by which a measured block lowered the machine's free memory, the page cache included."""
        self.cleanup = ExitStack()
        self.cache = bench.dir / f"cache-{name}".replace(" ", "-")
        """The contender's cache directory, which lasts from round to round."""
        self.cache.mkdir(exist_ok=True)
        self._bench, self._cold, self._memory = bench, cold, memory
        self._servers: list[subprocess.Popen[bytes]] = []

    def forget_indexes(self) -> None:
        """Makes the next mount a first one."""
        shutil.rmtree(self.cache)
        self.cache.mkdir()

    def serve(self, *command: Argument, env: Mapping[str, str] | None = None) -> Path:
        """Starts a FUSE server that stays in the foreground and takes the mount point last."""
        point = self._bench.dir / f"mount-{len(self._servers)}"
        point.mkdir(exist_ok=True)
        log = self.cleanup.enter_context((self._bench.dir / "server.log").open("w+"))
        variables = os.environ | {"XDG_CACHE_HOME": str(self.cache)} | dict(env or {})
        server = subprocess.Popen([*command, point], env=variables, stdout=log, stderr=log)
        self._servers.append(server)
        self.cleanup.callback(_unmount, server, point)
        while not point.is_mount():
            if server.poll() is not None:
                raise RuntimeError(f"{command} ended: {Path(log.name).read_text()}")
            time.sleep(0.002)
        return point

    def arrayfs(self, *args: Argument) -> Path:
        return self.serve(self._bench.arrayfs, "mount", "-f", *args)

    def ratarmount(self, archive: Argument) -> Path:
        return self.serve("ratarmount", "-f", "--index-file", self.cache / "index.sqlite", archive)

    @contextmanager
    def timed(self, row: Row) -> Iterator[Sample]:
        """Measures the block, which may start servers."""
        if not self.samples:
            evict(self._cold)
            touch_memory(self._memory)
        sample, done = Sample(), threading.Event()
        self.samples[row] = sample
        own_memory, free = anonymous_megabytes(os.getpid()), _free_memory()

        def watch_memory() -> None:
            servers = sum(anonymous_megabytes(server.pid) for server in self._servers)
            sample.megabytes = max(sample.megabytes, servers or anonymous_megabytes(os.getpid()) - own_memory)
            self.memory_used = max(self.memory_used, free - _free_memory())

        def keep_watching() -> None:
            while not done.wait(0.05):
                watch_memory()

        watcher = threading.Thread(target=keep_watching)
        watcher.start()
        cpu, start = self._cpu(), time.perf_counter()
        try:
            yield sample
        finally:
            sample.seconds, sample.cpu = time.perf_counter() - start, self._cpu() - cpu
            done.set()
            watcher.join()
            watch_memory()

    def read(self, row: Row, paths: Iterable[Argument], threads: int = 1, skip: int = 0) -> None:
        """Measures reading whole files. The check leaves out the first `skip` bytes of each, such as an npy header."""
        command = [str(self._bench.reader), f"-threads={threads}", f"-skip={skip}", f"-check={self.checking}"]
        names = "".join(f"{path}\n" for path in paths)
        with self.timed(row) as sample:
            seconds, _, digest = subprocess.check_output(command, input=names, text=True).split()
        sample.seconds, self.digests[row] = float(seconds), int(digest)

    def saw(self, row: Row, files: Iterable[bytes | npt.NDArray[np.generic]]) -> None:
        """Says what the files that `read` is given hold, in any order. Only the checking round iterates."""
        if self.checking:
            self.digests[row] = sum(zlib.crc32(f if isinstance(f, bytes) else np.ascontiguousarray(f).data) for f in files)

    def _cpu(self) -> float:
        return sum(os.times()[:4]) + sum(_cpu_seconds(server.pid) for server in self._servers)


Contender = Callable[[Trial], object]
Round = dict[tuple[Row, str], Sample]
"""One turn of each contender, by row and name."""


def _steady(rounds: Sequence[Round]) -> bool:
    times = ([measured[row, name].seconds for measured in rounds] for row, name in rounds[0] if name != US)
    return all(max(seconds) <= STEADY * min(seconds) for seconds in times)


@dataclass
class Bench:
    """What a workload gets: a place for its data, its size, and a way to compare."""

    dir: Path
    scale: float
    runs: int
    states: Sequence[str]
    arrayfs: Path
    reader: Path
    alone: bool = False
    """Whether to leave out the peers, and with them the check of the bytes."""
    seconds: float = math.inf
    """After its rounds have taken this long, a comparison begins no more."""
    samples: dict[tuple[Row, str], dict[str, list[Sample]]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(list))
    )
    facts: list[Fact] = field(default_factory=list)
    _memory_used: dict[str, int] = field(default_factory=dict)
    """By each contender, in its last turn."""
    _warmed: float = field(default_factory=time.monotonic)

    def scaled(self, size: int) -> int:
        return max(1, round(size * self.scale))

    def compare(self, sources: Sequence[Path], contenders: Mapping[str, Contender]) -> None:
        """Runs the contenders in turn. A cold round evicts `sources`, files or folders; with none there is no such round."""
        os.sync()
        self._memory_used.clear()
        if self.alone:
            contenders = {US: contenders[US]}
        else:
            self._check(contenders)
        rounds: list[Round] = []
        end = time.monotonic() + self.seconds
        while len(rounds) < self.runs or (len(rounds) < self.runs + EXTRA_ROUNDS and not _steady(rounds[-self.runs :])):
            rounds.append(self._round(contenders, sources, cold=False, backwards=len(rounds) % 2 == 1))
            if time.monotonic() > end:
                break
        for measured in rounds[-self.runs :]:
            self._keep("warm", measured)
        if sources and "cold" in self.states:
            self._keep("cold", self._round(contenders, sources, cold=True))

    def once(self, run: Contender) -> None:
        """Gives arrayfs one turn that is not measured, to find a Fact."""
        self._trial(US, run, False)

    def _round(self, contenders: Mapping[str, Contender], sources: Sequence[Path], cold: bool, backwards: bool = False) -> Round:
        trials = {}
        for name in [*contenders][:: -1 if backwards else 1]:
            if not cold and time.monotonic() > self._warmed + IDLE_SECONDS:
                warm(sources)
                self._warmed = time.monotonic()
            trials[name] = self._trial(name, contenders[name], False, sources if cold else ())
        return {(row, name): sample for name in contenders for row, sample in trials[name].samples.items()}

    def _keep(self, state: str, measured: Round) -> None:
        for (row, name), sample in measured.items():
            self.samples[row, state][name].append(sample)

    def _check(self, contenders: Mapping[str, Contender]) -> None:
        checked = {name: self._trial(name, run, True).digests for name, run in contenders.items()}
        for name, digests in checked.items():
            for row, digest in digests.items():
                if digest != checked[US].get(row):
                    raise RuntimeError(f"{row.title}: {US} and {name} give different bytes")

    def _trial(self, name: str, run: Contender, checking: bool, cold: Sequence[Path] = ()) -> Trial:
        needed = 2 * self._memory_used.get(name, 0) + sum(path.stat().st_size for path in _files(cold))
        trial = Trial(self, name, checking, cold, min(needed + SPARE_MEMORY, MOST_MEMORY))
        evict(cold)  # pages that a server has mapped cannot be evicted later
        with trial.cleanup:
            run(trial)
        self._memory_used[name] = trial.memory_used
        return trial


WORKLOADS: dict[str, Callable[[Bench], None]] = {}


def workload(define: Callable[[Bench], None]) -> Callable[[Bench], None]:
    WORKLOADS[f"{define.__module__}.{define.__name__}"] = define
    return define


def python_of(environment: str) -> Path:
    """The interpreter of an environment of scripts/python-env, which is made if need be."""
    return Path(
        subprocess.check_output([Path(__file__).parent.parent / "python-env", environment], text=True).strip(), "bin/python"
    )


@contextmanager
def script_peer(environment: str, script: str, shard: Path, *args: str) -> Iterator[Callable[[Row, int, Trial], None]]:
    """Starts a peer that needs another Python, and gives a function that has it read in batches of a size, or 0 for none.

    The script writes the shard and prints a line. Then each line "BATCH CHECK" on its standard input has it read the shard,
    and print seconds, CPU seconds and a digest.
    """

    def read(row: Row, batch: int, t: Trial) -> None:
        assert peer.stdout
        with t.timed(row) as sample:
            print(batch, int(t.checking), file=peer.stdin, flush=True)
            seconds, cpu, digest = peer.stdout.readline().split()
        sample.seconds, sample.cpu, t.digests[row] = float(seconds), float(cpu), int(digest)

    command: list[Argument] = [python_of(environment), "-B", Path(__file__).with_name(script), shard, *args]
    quiet = os.environ | {"TF_CPP_MIN_LOG_LEVEL": "3", "HF_HUB_OFFLINE": "1", "HF_HOME": str(shard.with_name("hf-home"))}
    with subprocess.Popen(command, env=quiet, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:
        if not (peer.stdout and peer.stdout.readline()):
            raise RuntimeError(f"{script} did not write {shard}")
        yield read


def _files(sources: Iterable[Path]) -> Iterator[Path]:
    for source in sources:
        yield from source.rglob("*") if source.is_dir() else [source]


def warm(sources: Iterable[Path]) -> None:
    buffer = bytearray(1 << 20)
    for path in filter(Path.is_file, _files(sources)):
        with path.open("rb", buffering=0) as file:
            while file.readinto(buffer):
                pass


def evict(sources: Iterable[Path]) -> None:
    for path in _files(sources):
        descriptor = os.open(path, os.O_RDONLY)
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
        os.close(descriptor)


def touch_memory(size: int) -> None:
    """Writes to pages and frees them, so that the kernel hands them out next.

    A virtual machine's host takes back idle pages, and whoever touches one first pays several times the usual price.
    """
    with mmap.mmap(-1, size, mmap.MAP_PRIVATE) as pages:
        pages.madvise(mmap.MADV_HUGEPAGE)
        np.frombuffer(pages, np.uint8)[:: mmap.PAGESIZE] = 1


def _free_memory() -> int:
    return os.sysconf("SC_AVPHYS_PAGES") * mmap.PAGESIZE


def _unmount(server: subprocess.Popen[bytes], point: Path) -> None:
    subprocess.run(["fusermount3", "-uzq", point], check=False)
    try:
        server.wait(30)
    except subprocess.TimeoutExpired:
        server.kill()
        server.wait()


def _cpu_seconds(pid: int) -> float:
    """Of a process and its children, ended or not."""
    try:
        ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
    except OSError:
        return 0
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK") + sum(map(_cpu_seconds, _children(pid)))


def _children(pid: int) -> list[int]:
    try:
        return [int(child) for task in Path(f"/proc/{pid}/task").iterdir() for child in (task / "children").read_text().split()]
    except OSError:
        return []


def anonymous_megabytes(pid: int) -> float:
    try:
        resident, shared = Path(f"/proc/{pid}/statm").read_text().split()[1:3]
    except OSError:
        return 0
    return (int(resident) - int(shared)) * os.sysconf("SC_PAGESIZE") / 1e6
