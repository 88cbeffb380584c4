"""The merge's processor time and peak memory, S3 to S3 in a sandbox, beside release 0.1.0's, pyarrow and DuckDB."""

import csv
import hashlib
import io
import json
import os
import random
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from typing import TYPE_CHECKING

import boto3

from benchmarks.bench import Lines
from recruit.local.sandbox import Sandbox
from tests import released
from tests.rig.account import ROOT, SandboxAccount

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

MB = 1_000_000
ROUNDS = 3  # The best counts.
COLUMNS = ["order_id", "date", "customer", "item", "quantity", "amount", "note"]
FOLDER = "tables/benchmark/"
EVENT = {
    "run_id": "benchmark",
    "run_date": "2026-04-01",
    "status": "succeeded",
    "left_out": [],
    "started_at": "2026-04-01T00:00:00Z",
    "run_started_at": "2026-04-01T00:00:00Z",
    "input": {},
    "bucket": "recruitment",
    "jobs_uri": "s3://recruitment/jobs.json",
}


@dataclass(frozen=True)
class Case:
    label: str
    files: int
    file_bytes: int
    format: str = "csv"
    quoted: bool = False
    """Every value is in quotes, and each note holds a quote, a comma or a line end."""
    rivals: bool = True

    @property
    def keys(self) -> list[str]:
        return [f"{number}.{self.format}" for number in range(self.files)]

    def columns(self, number: int) -> list[str]:
        return COLUMNS[number % len(COLUMNS) :] + COLUMNS[: number % len(COLUMNS)]


CASES = (
    Case("100 MB of plain CSV", 1, 100 * MB),
    Case("100 MB of quote-heavy CSV", 1, 100 * MB, quoted=True),
    Case("100 MB of CSV in 4 orders", 4, 25 * MB),
    Case("100 MB of JSON Lines", 1, 100 * MB, "jsonl"),
    Case("500 MB of plain CSV", 1, 500 * MB, rivals=False),
    Case("2,000 files of 10 kB", 2000, 10_000, rivals=False),
)


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int


Work = Callable[[], object]
Contender = Callable[["S3Client", Case, Path], Work]
"""It imports what it needs, and returns the work that is timed."""


def orders(case: Case, columns: list[str]) -> tuple[bytes, bytes]:
    """A header, and up to 5 MB of rows. Even in a plain file, one row in ten has a value that CSV must quote."""
    content, dice = io.BytesIO(), random.Random(0)
    text = io.TextIOWrapper(content, "utf-8", newline="", write_through=True)
    writer = csv.DictWriter(text, columns, quoting=csv.QUOTE_ALL if case.quoted else csv.QUOTE_MINIMAL)
    if case.format == "csv":
        writer.writeheader()
    header = content.getvalue()
    while content.tell() < min(case.file_bytes, 5 * MB):
        n = dice.randrange(10**9)
        item = "Bolt, M3" if n % 10 == 0 else "六角ナット"
        note = dice.choice(['a 5" nail', "soon, please", "gate B\nring twice"]) if case.quoted else "rush"
        values = [f"{n:09}", f"2026-04-{n % 28 + 1:02}", f"山田商店 {n % 977}", item, n % 50, f"{n % 9973}.50", note]
        order = dict(zip(COLUMNS, values, strict=True))
        if case.format == "csv":
            writer.writerow(order)
        else:
            print(json.dumps(order, ensure_ascii=False), file=text)
    return header, content.getvalue()[len(header) :]


def store(s3: "S3Client", case: Case) -> int:
    """Write the files, and a job for each. Returns their bytes."""
    size = 0
    for number, key in enumerate(case.keys):
        header, rows = orders(case, case.columns(number))
        content = header + rows * round(case.file_bytes / len(rows))
        s3.upload_fileobj(io.BytesIO(content), "exports", key)
        size += len(content)
    job = {"subsystem": "tenant", "result_inlined": True}
    results = ({"exports": [{"uri": f"s3://exports/{key}"}]} for key in case.keys)
    jobs = [
        job | {"shard": shard, "result": result, "result_uri": f"s3://recruitment/results/benchmark/{shard}.json"}
        for shard, result in enumerate(results)
    ]
    s3.put_object(Bucket="recruitment", Key="jobs.json", Body=json.dumps({"jobs": jobs}))
    return size


def recruit(checkout: Path, s3: "S3Client", case: Case, scratch: Path) -> Work:
    sys.path.insert(0, str(checkout / "integration/src"))
    import_module("aggregator.merge")
    handler = import_module("aggregator.handler")
    run, deadline = handler.Aggregation(**EVENT), handler.Deadline(lambda: 900_000)
    return partial(handler.aggregate, handler.s3_client(), run, deadline)


def with_pyarrow(s3: "S3Client", case: Case, scratch: Path) -> Work:
    import pyarrow as pa
    import pyarrow.csv
    import pyarrow.json
    import pyarrow.parquet

    def read(path: Path) -> pa.RecordBatchReader:
        if case.format == "jsonl":
            return pyarrow.json.open_json(path)
        text = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(COLUMNS, pa.string()))
        return pyarrow.csv.open_csv(path, None, pyarrow.csv.ParseOptions(newlines_in_values=True), text)

    def convert(paths: list[Path]) -> None:
        schema = pa.schema((name, pa.string()) for name in COLUMNS)
        with (
            pyarrow.csv.CSVWriter(scratch / "data.csv", schema) as first,
            pyarrow.parquet.ParquetWriter(scratch / "data.parquet", schema) as second,
        ):
            for batch in (batch.select(COLUMNS).cast(schema) for path in paths for batch in read(path)):
                first.write(batch)
                second.write(batch)

    return partial(_on_disk, s3, case, scratch, convert)


def with_duckdb(s3: "S3Client", case: Case, scratch: Path) -> Work:
    import duckdb

    duckdb.execute("SET enable_progress_bar = false")

    def convert(paths: list[Path]) -> None:
        names = list(map(str, paths))
        if case.format == "jsonl":
            rows = duckdb.read_json(names, columns=dict.fromkeys(COLUMNS, "VARCHAR"))
        else:
            rows = duckdb.read_csv(names, all_varchar=True, union_by_name=True)
        rows.write_parquet(str(scratch / "data.parquet"))
        duckdb.read_parquet(str(scratch / "data.parquet")).write_csv(str(scratch / "data.csv"))

    return partial(_on_disk, s3, case, scratch, convert)


def _on_disk(s3: "S3Client", case: Case, scratch: Path, convert: Callable[[list[Path]], None]) -> None:
    for key in case.keys:
        s3.download_file("exports", key, str(scratch / key))
    convert([scratch / key for key in case.keys])
    for name in ("data.csv", "data.parquet"):
        s3.upload_file(str(scratch / name), "recruitment", FOLDER + name)


def _in_child(contender: Contender, case: Case, env: Mapping[str, str]) -> Cost:
    os.environ.clear()  # of the user's own AWS settings
    os.environ.update(env)
    with tempfile.TemporaryDirectory() as scratch:
        work = contender(boto3.client("s3"), case, Path(scratch))
        start = time.process_time()
        work()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Cost(time.process_time() - start, peak)


def measure(contender: Contender, case: Case, sandbox: Sandbox) -> tuple[Cost, str]:
    """Also gives a digest of the CSV."""
    # Not spawn: a child that is forked from this process inherits its peak memory, even across exec.
    with ProcessPoolExecutor(1, get_context("forkserver")) as child:
        cost = child.submit(_in_child, contender, case, sandbox.env).result()
    s3 = sandbox.client("s3")
    digest = hashlib.sha256(s3.get_object(Bucket="recruitment", Key=f"{FOLDER}data.csv")["Body"].read()).hexdigest()
    for prefix in ("tables/", "exports/"):  # so that every round makes its own copies
        for entry in s3.list_objects_v2(Bucket="recruitment", Prefix=prefix).get("Contents", []):
            s3.delete_object(Bucket="recruitment", Key=entry["Key"])
    return cost, digest


def compare(case: Case, sandbox: Sandbox, old: Path) -> Lines:
    size = store(sandbox.client("s3"), case)
    ours, before = f"Merge of {case.label}", "  0.1.0, to CSV alone"
    contenders: dict[str, Contender] = {ours: partial(recruit, ROOT), before: partial(recruit, old)}
    if case.rivals:
        contenders |= {"  pyarrow, unchecked": with_pyarrow, "  DuckDB, unchecked": with_duckdb}
    # In turns, so that all meet the same load.
    rounds = [{label: measure(each, case, sandbox) for label, each in contenders.items()} for _ in range(ROUNDS)]
    if len({own[label][1] for own in rounds for label in (ours, before)}) > 1:
        raise RuntimeError(f"{case.label}: the CSV is not 0.1.0's")

    best = {label: min(own[label][0].seconds for own in rounds) for label in contenders}
    for label, seconds in best.items():
        peak = max(own[label][0].peak_bytes for own in rounds) / MB
        speed = f"{size / MB / seconds:.0f} MB a processor second, {best[before] / seconds:.2f} times 0.1.0's speed"
        yield label, f"{speed}, peak {peak:.0f} MB"


def merge(account: SandboxAccount) -> Lines:
    for bucket in ("exports", "recruitment"):
        account["s3"].create_bucket(Bucket=bucket)
    with tempfile.TemporaryDirectory() as folder:
        old = released.unpack("0.1.0", Path(folder))
        for case in CASES:
            yield from compare(case, account.sandbox, old)
