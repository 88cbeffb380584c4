"""The third team. It has a job for each of rate's, and is given just that job's result."""

from recruit_job import Job, worker


@worker
def handler(job: Job) -> dict[str, object]:
    [rated] = job.previous["rate"]
    return {"date": job.run_date.isoformat(), "invoice": f"{job.shard.key} owes ${rated['amount']:,}"}
