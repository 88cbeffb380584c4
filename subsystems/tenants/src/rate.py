"""The second team. It has a job for each of extract's, and prices the rows that this one job exported."""

import os

from recruit_job import Job, worker


@worker
def handler(job: Job) -> dict[str, object]:
    if job.shard.key == os.environ.get("BROKEN_TENANT"):
        raise RuntimeError(f"The books of {job.shard.key} do not balance")
    days = sum(row["days"] for row in job.rows("extract", "usage"))
    return {"amount": days * job.shard.params["price"]}
