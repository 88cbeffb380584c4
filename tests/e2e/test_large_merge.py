"""The merge in parts, through a stack whose threshold is 8 MB."""

import gzip
import io
import json

import pyarrow.parquet
import pytest

from tests.rig.subsystems import Rig

ORDERS = "id,note\n" + "".join(f'{n:07},"line {n}\n""{"x" * 80}"""\n' for n in range(50_000))
FILES = {
    "a": {"first.csv.gz": gzip.compress((ORDERS + ORDERS[8:]).encode()), "orders.csv": f"Orders\n\n{ORDERS}".encode()},
    "b": {
        "events.jsonl": "".join(f'{{"ID": {n}.0, "k{n // 40_000}": "{"y" * 50}"}}\n' for n in range(60_000)).encode()
    },
}


@pytest.fixture(scope="module")
def shared_lowered(account, tmp_path_factory):
    return Rig(account, tmp_path_factory.mktemp("lowered"), "lowered", MergeThresholdMB="8", FunctionMemory="512")


@pytest.fixture
def lowered(shared_lowered):
    return shared_lowered.afresh()


def put(rig, name, content):
    rig.account["s3"].put_object(Bucket=rig.outputs["Bucket"], Key=f"exports/{name}", Body=content)
    return {"uri": f"s3://{rig.outputs['Bucket']}/exports/{name}"}


def play(rig, files):
    results = {name: {"exports": [put(rig, *file) for file in own.items()]} for name, own in files.items()}
    return rig.play(**{name: rig.function(result=result) for name, result in results.items()})


def parquet(run):
    uris = run.report["aggregate"]["tables"]["data"]["parquet_uris"]
    return pyarrow.concat_tables(pyarrow.parquet.read_table(io.BytesIO(run.recruiter.read(uri))) for uri in uris)


def left_over(rig, run):
    uploads = rig.account["s3"].list_multipart_uploads(Bucket=rig.bucket).get("Uploads", [])
    pieces = rig.account["s3"].list_object_versions(Bucket=rig.bucket, Prefix=f"merges/{run.id}/pieces/")
    return [each["Key"] for each in uploads + pieces.get("Versions", [])]


def test_the_tables_are_the_same_either_way(rig, lowered):
    whole, parts = play(rig, FILES), play(lowered, FILES)
    assert (whole.ending, parts.ending) == ("succeeded", "succeeded"), parts.report["error"]
    assert whole.entered()[-4:-2] == ["Aggregate", "Write Report"]
    assert parts.entered().count("Merge Parts") == 3

    tables = [run.report["aggregate"]["tables"]["data"] for run in (whole, parts)]
    assert [[source["rows"] for source in table["sources"]] for table in tables] == [[100_000, 50_000, 60_000]] * 2
    assert [len(table["parquet_uris"]) for table in tables] == [1, 6]
    assert rig.read(tables[0]["uri"]) == lowered.read(tables[1]["uri"])
    assert parquet(whole).equals(parquet(parts))
    assert left_over(lowered, parts) == []


def test_after_a_failed_part_nothing_is_published_and_a_resume_merges_the_mended_file(lowered):
    failed = play(lowered, FILES | {"b": {"bad.csv": f"{ORDERS}1,2,3\n".encode()}})

    assert failed.ending == "Recruit.AggregationFailed"
    error = failed.report["aggregate"]["error"]
    assert (error["code"], error["subsystems"]) == ("BadFile", ["b"])
    assert error["message"].startswith(f"b[0], s3://{lowered.outputs['Bucket']}/exports/bad.csv: line 100002 has 3")
    assert not failed.report["published"]
    assert [key for key in lowered.keys("tables/") if not key.endswith("/manifest.json")] == []
    assert lowered.keys("published/") == []
    assert left_over(lowered, failed) == []

    put(lowered, "bad.csv", ORDERS.encode())
    resumed = lowered.resume(failed, a=lowered.function(), b=lowered.function())
    assert resumed.report["aggregate"]["tables"]["data"]["rows"] == 200_000
    assert json.loads(lowered.read("tables/latest.json"))["run_id"] == resumed.id
