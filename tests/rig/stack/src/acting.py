"""What a worker does with its job, whichever kind of worker it is.

A run's script holds an act for each subsystem: `sleep`, `result`, `result_bytes`, `fail` ({shard: how many attempts}),
`hang` (the same) and, for a command, `exit`. For a machine, `step_sleep` is how long its first function takes.
One that `speaks` prints a line. A function that `keeps` its result does so through recruit_job.py.
The jobs that are `held` (true for all, or a list of shards) do not end until the test releases their subsystem.
A function or a machine with `rows` ({table: amount}) exports one row to each table, before it fails if it does.
It writes them `to` a file of the "job" (the default), one "fixed" key, or new "parts" under the job's prefix.
One that `lists` has some items for each shard, which its result holds as `files`.
A failure has a `message`, which `message_bytes` pads, and in a function or a machine it has the name `error`.
"""

import time

ANY_RUN = "any"  # The script of a run that has none of its own, such as one that a schedule starts.


def applies(act, kind, job):
    return job["attempt"] <= act.get(kind, {}).get(str(job["shard"]["index"]), 0)


def seconds(act, job):
    return 600 if applies(act, "hang", job) else act.get("sleep", 0)


def held(act, job):
    return act.get("held") is True or job["shard"]["index"] in act.get("held", ())


def release_name(job):
    return f"scripts/{job['run_id']}.{job['subsystem']}.released"


def speak(act, job):
    if act.get("speaks"):
        print(f"Working on {job['subsystem']}/{job['shard']['index']}, attempt {job['attempt']}", flush=True)


def message(act):
    return act.get("message", "As the script says").ljust(act.get("message_bytes", 0), "x")


def result(act, job):
    if "result_bytes" in act:
        return "x" * (act["result_bytes"] - 2)
    shard = job["shard"]["index"]
    listed = {"files": act["lists"][shard]} if "lists" in act else {}
    return act.get("result", {"by": f"{job['subsystem']}/{shard}", "in": job["run_id"]} | listed)


def entry(call, event, job, **more):
    """A line of the log that is kept apart from Recruit's own records."""
    return {"call": call, "event": event, "at": time.time(), "job": job, **more}
