"""One aggregation, from the list of jobs to the manifest. Repeating it writes the same objects again.

Whatever needs pyarrow is imported where it is used, so that a run without exports does not wait for it.
"""

import json
from typing import TYPE_CHECKING, Literal

from aggregator import limits
from aggregator.contract import Job, Jobs, Manifest, MergedTable
from aggregator.errors import MergeInParts
from aggregator.faults import Faults
from aggregator.limits import Deadline
from aggregator.objects import split_uri
from aggregator.sources import Source, gather
from aggregator.survey import measure
from recruiter.contract import Aggregation, Model
from recruiter.contract.exports import Listing, listings
from recruiter.parallel import in_parallel
from recruiter.store.bucket import Store

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

Done = Literal["measure", "survey", "write", "join"]


class ToMerge(Model):
    next: Literal["survey", "write", "join"]
    items_key: str
    max_concurrency: int = limits.PARTS_AT_ONCE


def aggregate(
    s3: "S3Client", run: Aggregation, deadline: Deadline, threshold: int = limits.THRESHOLD_BYTES
) -> tuple[str, Manifest]:
    """Returns the manifest's URI, and the manifest. With more text than the threshold, it raises `MergeInParts`."""
    store, faults = Store(s3, run.bucket), Faults()
    files = measure(s3, _sources(s3, run, deadline), deadline, faults)
    if not files:
        faults.refuse_if_any()
        return _write_manifest(store, run, {})
    if (size := sum(file.stored.text_size for file in files)) > threshold:
        from aggregator.parts.records import Scratch
        from aggregator.parts.rounds import hand_over

        hand_over(Scratch(store, run.run_id), files, threshold, faults)
        raise MergeInParts(f"This is no failure. The exports come to {size:,} bytes, so they are merged in parts.")

    from aggregator.merge import Output, merge

    return _write_manifest(store, run, merge(Output(store, run.run_id), files, deadline, faults))


def next_merge_round(
    s3: "S3Client", run: Aggregation, done: Done, deadline: Deadline
) -> ToMerge | tuple[str, Manifest]:
    from aggregator.parts.records import RoundName, Scratch
    from aggregator.parts.rounds import commit, open_round

    scratch = Scratch(Store(s3, run.bucket), run.run_id)
    following: dict[Done, RoundName] = {"measure": "survey", "survey": "write", "write": "join"}
    if name := following.get(done):
        return ToMerge(next=name, items_key=open_round(scratch, name, deadline))
    return _write_manifest(scratch.store, run, commit(scratch))


def _write_manifest(store: Store, run: Aggregation, tables: dict[str, MergedTable]) -> tuple[str, Manifest]:
    key, manifest = f"tables/{run.run_id}/manifest.json", Manifest(**run.model_dump(), tables=tables)
    store.overwrite(key, manifest)
    return store.uri(key), manifest


def _sources(s3: "S3Client", run: Aggregation, deadline: Deadline) -> list[Source]:
    def listed_by(job: Job) -> tuple[Job, list[Listing]]:
        deadline.check()
        return job, list(listings(job.result if job.result_inlined else _read_json(s3, job.result_uri)))

    jobs = sorted(Jobs.model_validate(_read_json(s3, run.jobs_uri)).jobs, key=lambda job: (job.subsystem, job.shard))
    return gather(in_parallel(listed_by, jobs), run.bucket)


def _read_json(s3: "S3Client", uri: str) -> object:
    bucket, key = split_uri(uri)
    return json.loads(Store(s3, bucket).get(key))
