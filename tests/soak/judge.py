"""What must hold of a chain of runs. It reads the workers' log and the raw records, and none of Recruit's rules."""

import itertools
import json
from collections import Counter

SUBSCRIBERS = {"a", "b", "c", "d", "first", "second", "third"}


def violations(rig, chain):
    calls = rig.calls(*chain.runs)
    reports = [run.report for run in chain.runs if rig.keys(f"runs/{run.id}/report.json") and not stopped(run)]
    if chain.hung:
        yield "run left hanging", chain.runs[-1].id
    elif not chain.finished:
        yield "never finished", chain.runs[-1].execution.get("cause")
    for report in reports:
        yield from accounting(chain, report, calls)
    yield from once(rig, chain, reports, calls)
    yield from barriers(chain, calls)


def stopped(run):
    return run.execution["status"] == "ABORTED"


def worked(call):
    return bool(call.ended and call.ended["ok"])


def jobs_of(chain):
    return [((name, shard), terms) for name, terms in chain.terms.items() for shard in range(terms["shards"])]


def accounting(chain, report, calls):
    answers = {subsystem["name"]: subsystem["status"] for subsystem in report["subsystems"]}
    if not answers and report["status"] == "failed":
        return
    for name in SUBSCRIBERS:
        if answers.get(name) not in ("applied" if name in chain.terms else "declined", "silent"):
            yield "subscriber unaccounted for", f"{name} in {report['run_id']}"
    jobs = {(job["subsystem"], job["shard"]): job for job in report["jobs"]}
    done = {(call.who, call.job["run_id"]) for call in calls if worked(call)}
    for who, job in jobs.items():
        if job["status"] == "succeeded" and (who, job["result"]["in"]) not in done:
            yield "success that never happened", f"{who} in {report['run_id']}"
    if report["status"] == "succeeded":
        missing = [who for who, _ in jobs_of(chain) if jobs.get(who, {}).get("status") != "succeeded"]
        if missing or "silent" in answers.values():
            yield "succeeded with work missing", f"{missing} in {report['run_id']}"


def recorded_successes(rig, run):
    for key in rig.keys(f"runs/{run.id}/attempts/"):
        if key.endswith(".outcome.json") and json.loads(rig.read(key))["status"] == "succeeded":
            subsystem, shard, name = key.split("/")[-3:]
            yield (subsystem, int(shard)), int(name.partition(".")[0])


def once(rig, chain, reports, calls):
    order = {run.id: place for place, run in enumerate(chain.runs)}
    for attempt, count in Counter((call.who, call.job["run_id"], call.job["attempt"]) for call in calls).items():
        if count > 1 or attempt[2] > chain.terms[attempt[0][0]]["max_attempts"]:
            yield "attempt ran twice", attempt
    for earlier, later in itertools.combinations(calls, 2):
        if earlier.who == later.who and earlier.ended and earlier.ended["at"] > later.began["at"]:
            yield "attempts overlapped", f"{earlier.who} in {later.job['run_id']}"
        if earlier.who == later.who and earlier.job["job_id"] != later.job["job_id"]:
            yield "job id changed", f"{earlier.who} in {later.job['run_id']}"
    for run in chain.runs:
        for who, attempt in recorded_successes(rig, run):
            for call in calls:
                if call.who == who and (order[call.job["run_id"]], call.job["attempt"]) > (order[run.id], attempt):
                    yield "recorded success run again", f"{who} of {run.id} in {call.job['run_id']}"
            for report in (report for report in reports if order[report["run_id"]] >= order[run.id] and report["jobs"]):
                job = next((job for job in report["jobs"] if (job["subsystem"], job["shard"]) == who), {})
                if job.get("status") != "succeeded" or job["result"]["in"] != run.id:
                    yield "recorded success lost", f"{who} of {run.id} in {report['run_id']}"


def barriers(chain, calls):
    for call in calls:
        for who, terms in jobs_of(chain):
            if terms["stage"] >= call.job["stage"]:
                continue
            theirs = [other for other in calls if other.who == who]
            over = all((other.ended or other.began)["at"] <= call.began["at"] for other in theirs)
            if not (over and (terms["on_failure"] == "discard" or any(map(worked, theirs)))):
                yield "barrier crossed early", f"{call.who} before {who} in {call.job['run_id']}"


def repeats(rig, chain):
    """Jobs that did their work, could not record it, and were run again: why workers should be idempotent."""
    counts = Counter(call.who for call in rig.calls(*chain.runs) if worked(call))
    return Counter(chain.terms[name]["job_type"] for (name, _), count in counts.items() for _ in range(count - 1))
