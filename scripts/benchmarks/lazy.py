"""Mounting many remote shards that have no index, with --lazy."""

import io
import re
import subprocess
import tarfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import numpy as np
from harness import Bench, Fact, Row, Trial, workload

PAGE = 1000
WRITTEN = "2020-01-01T00:00:00.000Z"


class Bucket(ThreadingHTTPServer):
    """Stands in for a bucket, and for a web server, in which every shard has the same bytes. It notes which are asked for."""

    request_queue_size = 128

    def __init__(self, count: int, shard: bytes) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.count, self.shard = count, shard
        self.asked: set[str] = set()

    def listing(self, start: int) -> bytes:
        end = min(start + PAGE, self.count)
        facts = f"<Size>{len(self.shard)}</Size><ETag>&quot;1&quot;</ETag><LastModified>{WRITTEN}</LastModified>"
        keys = "".join(f"<Contents><Key>{i:05}.tar</Key>{facts}</Contents>" for i in range(start, end))
        more = f"<IsTruncated>true</IsTruncated><NextContinuationToken>{end}</NextContinuationToken>" if end < self.count else ""
        return f"<ListBucketResult>{more}{keys}</ListBucketResult>".encode()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Bucket

    def do_GET(self) -> None:
        url, shard = urlsplit(self.path), self.server.shard
        if not url.path.endswith(".tar"):
            self.answer(200, self.server.listing(int(parse_qs(url.query).get("continuation-token", ["0"])[0])), {})
            return
        self.server.asked.add(url.path)
        first, last = map(int, re.findall(r"\d+", self.headers["Range"]))
        body = shard[first : last + 1]
        self.answer(206, body, {"ETag": '"1"', "Content-Range": f"bytes {first}-{first + len(body) - 1}/{len(shard)}"})

    def answer(self, status: int, body: bytes, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def distant(b: Bench, bucket: Bucket) -> Iterator[str]:
    """Serves the bucket behind 30 ms, and gives its URL."""
    threading.Thread(target=bucket.serve_forever, daemon=True).start()
    command = [str(b.reader.with_name("delay")), "-by=30ms", f"-server=127.0.0.1:{bucket.server_port}"]
    with bucket, subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as proxy:
        assert proxy.stdout
        try:
            yield f"http://{proxy.stdout.readline().strip()}"
        finally:
            bucket.shutdown()


@workload
def unindexed_shards(b: Bench) -> None:
    count = max(b.scaled(10_000), 2)
    picture, saved = np.random.default_rng(0).bytes(32 << 10), io.BytesIO()
    with tarfile.open(fileobj=saved, mode="w") as tar:
        for i in range(256):
            member = tarfile.TarInfo(f"{i:08}.jpg")
            member.size = len(picture)
            tar.addfile(member, io.BytesIO(picture))
    bucket = Bucket(count, saved.getvalue())

    def first_file(row: Row, sources: list[str], t: Trial) -> None:
        t.cleanup.callback(t.forget_indexes)
        with t.timed(row):
            found = (t.arrayfs("--lazy", *sources) / f"shards/{count // 2:05}.tar/samples/00000000/sample.jpg").read_bytes()
        if found != picture:
            raise RuntimeError("the first file has other bytes")

    with distant(b, bucket) as url:
        for how, sources in {
            "a glob on S3": ["--no-sign-request", "--endpoint-url", url, "s3://shards/*.tar"],
            "a brace range over HTTP": [f"{url}/shards/{{00000..{count - 1:05}}}.tar"],
        }.items():
            title = f"`--lazy` on 10,000 tars of 8 MiB with no index behind 30 ms, and the first file of one, by {how}"
            b.compare([], {"arrayfs": partial(first_file, Row(title, max_seconds=2), sources)})
    b.facts.append(Fact("shards requested by a `--lazy` mount and one read", len(bucket.asked), "shards", 2))
