"""The two aggregators of histories. Each row is the number of the attempt that exported it."""

import io
import json
from functools import lru_cache

from pyarrow import parquet

from aggregator.aggregate import aggregate
from aggregator.limits import Deadline
from recruiter.contract import Aggregation


def merge_quickly(site, event):
    """Follows the order as Integration's aggregator does, without reading any export."""
    order, folder, uri = site.read(event["jobs_uri"]), f"tables/{event['run_id']}", site.context.store.uri
    results = [site.read(job["result_uri"]) for job in order["jobs"]]
    tables = {name: site.read(manifest)["tables"][name] for name, manifest in order["unchanged"].items()}
    for name in order["merge"]:
        rows = [result["work"] for result in results for export in result["exports"] if export["table"] == name]
        whole, part = f"{folder}/{name}.csv", f"{folder}/{name}/part-00000.parquet"
        site.memory.objects |= dict.fromkeys([whole, part], json.dumps(rows).encode())
        tables[name] = {"uri": uri(whole), "parquet_uris": [uri(part)], "rows": len(rows), "columns": ["work"]}
    site.memory.objects[f"{folder}/manifest.json"] = json.dumps({"tables": tables}).encode()
    return {"manifest_uri": uri(f"{folder}/manifest.json")}


def merge_really(site, event):
    merged = aggregate(Buckets(site), Aggregation.model_validate(event), Deadline(lambda: 900_000))
    return merged and {"manifest_uri": merged[0]}


@lru_cache(maxsize=100)
def rows_in(body):
    if body.startswith(b"PAR1"):
        return [int(row) for row in parquet.ParquetFile(io.BytesIO(body)).read()["work"].to_pylist()]
    return json.loads(body)


class Buckets:
    """S3 in memory, with what more the real aggregator asks of it."""

    def __init__(self, site):
        self.site = site

    def __getattr__(self, name):
        return getattr(self.site.memory, name)

    def get_object(self, Bucket, Key, Range=None):
        if Bucket == "team":
            work, written_at = self.site.exported[Key]
            return {"Body": io.BytesIO(f"work\n{work}\n".encode()), "ETag": str(work), "LastModified": written_at}
        found = self.site.memory.get_object(Key)
        if Range:
            first, last = map(int, Range.removeprefix("bytes=").split("-"))
            found["Body"] = io.BytesIO(found["Body"].read()[first : last + 1])
        return found

    def abort_multipart_upload(self, **_):
        pass

    def upload_part(self, Key, Body, **_):
        return self.site.memory.upload_part(Key, io.BytesIO(Body))
