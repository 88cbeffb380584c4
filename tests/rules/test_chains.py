"""What must hold of stages along a chain of resumes, between which subsystems come, go and change their minds."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from fractions import Fraction
from operator import itemgetter

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.rules.build import seeded
from tests.rules.world import BROKEN, DECLINE, SILENT, World, applies

NAMES = "abcde"
GONE = "not subscribed"
ENDINGS = ("succeeded", "failed", "discarded", "skipped")


def some_settings(dice):
    return applies(
        stage=dice.choice([1, 1, 2, 2, 5]),
        shards=dice.randint(1, 3),
        max_attempts=dice.randint(1, 3),
        on_failure=dice.choice(["stop", "stop", "discard"]),
        params=dice.randint(0, 99),
    )


def some_options(dice, known):
    """Each is rare, so that most runs get somewhere."""
    choices = [
        (0.3, "tolerate", dice.choice([0, 1, 2, "34%", "100%"])),
        (0.15, "expect", dice.sample(NAMES, dice.randint(0, 1))),
        (0.1, "min_applicants", dice.choice([0, 1, 4])),
        (0.05, "timeout_seconds", dice.choice([None, 1])),  # The roll call takes longer.
        (0.08, "dry_run", True),
        (0.25 if known else 0, "rerun", dice.sample(known, min(len(known), dice.randint(1, 2)))),
    ]
    return {name: value for chance, name, value in choices if dice.random() < chance}


def play(dice):
    """A run and its chain of resumes. Between runs, subsystems come, go, decline, break and change their settings."""
    world, latest = World(), None
    world.before_step = lambda step: step == "receive_workers_arns" and world.states.sleep(2)
    usual = {name: some_settings(dice) for name in NAMES}
    for _ in range(dice.randint(1, 5)):
        odd = dice.choice([0, 0.15, 0.4])
        answers = {
            name: dice.choice([GONE, GONE, DECLINE, SILENT, BROKEN, some_settings(dice)])
            if dice.random() < odd
            else settings
            for name, settings in usual.items()
        }
        options = some_options(dice, NAMES if latest else [])
        trace = world.run(
            {name: answer for name, answer in answers.items() if answer != GONE},
            dice.choices(
                ["ok", "fail", "throttled", "killed", "unheard"], [12, dice.choice([1, 9]), 1, 0.3, 0.3], k=40
            ),
            stop_after=dice.randint(0, 30) if dice.random() < 0.35 else None,
            aggregator_fails=dice.random() < 0.25,
            **options | ({"resume": latest} if latest else {}),
        )
        if not options.get("dry_run"):
            latest = trace.run_id
    return world


@dataclass
class Moment:
    """A run that made a plan, beside what the design says it had to do. That is worked out from the log alone."""

    trace: object
    options: dict
    work: dict
    """Each subsystem's stage, shards and params."""
    before: dict
    """The call whose success stood for each finished job when the run began."""
    superseded: dict
    """The same, of each job that was to be redone."""
    replaced: set
    """The subsystems that took other shards."""
    begun: int
    """The highest stage that had begun."""

    @property
    def jobs(self):
        return {
            (name, shard): settings["stage"]
            for name, settings in self.work.items()
            for shard in range(settings["shards"])
        }

    @property
    def after(self):
        return self.before | {call.place: call for call in self.trace.calls if call.result and call.recorded}

    @property
    def results(self):
        return self.superseded | self.after

    @property
    def unanswered(self):
        """Of those that have no jobs. One that has is missed only for the jobs that it leaves unfinished."""
        return {name for name, answer in self.trace.answers.items() if answer in (SILENT, BROKEN)} - self.work.keys()


def moments(world):
    work, results, finished, options = {}, {}, set(), {}
    begun, tried, to_replan = set(), set(), set()
    for trace in (trace for trace in world.traces if not trace.options.get("dry_run")):
        options = options | {"rerun": []} | trace.options
        if not trace.planned:
            continue
        offers = {name: answer for name, answer in trace.answers.items() if answer and "arn" in answer}
        withdrawn = {name for name in work if trace.answers.get(name, DECLINE) == DECLINE}
        work = offers | work
        asked = work.keys() & options["rerun"]
        replanned = (to_replan | asked) & offers.keys()
        to_replan = (to_replan | asked) - replanned - withdrawn
        division = itemgetter("shards", "params")
        replaced = {name for name in replanned if division(work[name]) != division(offers[name])}
        work |= {name: offers[name] for name in replanned}

        redone = asked | {name for name in work if any(work[name]["stage"] > work[each]["stage"] for each in asked)}
        marked = {place for place in finished if place[0] in redone}
        results = {place: call for place, call in results.items() if place[0] not in replaced}
        tried -= marked
        finished = (finished - marked) | {place for place in results.keys() - tried if place[0] in withdrawn}
        moment = Moment(
            trace,
            options,
            dict(work),
            before={place: results[place] for place in finished},
            superseded={place: results[place] for place in results.keys() - finished},
            replaced=replaced,
            begun=max((work[name]["stage"] for name in begun), default=1),
        )
        yield moment
        results, finished = moment.results, set(moment.after)
        tried |= {(job.subsystem, job.shard) for job in trace.report.jobs if job.attempts and not job.reused}
        begun |= {name for name, _ in tried}


def counts_add_up(moment):
    report = moment.trace.report
    assert sorted((job.subsystem, job.shard) for job in report.jobs) == sorted(moment.jobs)
    assert {line.name for line in report.subsystems} == {*moment.trace.answers, *moment.options.get("expect", [])}
    calls = Counter(moment.trace.ran)
    for job in report.jobs:
        place = job.subsystem, job.shard
        assert job.stage == moment.jobs[place]
        assert (job.status == "succeeded") == (place in moment.after)
        assert job.reused == (place in moment.before)
        if report.status != "stopped":
            assert job.status in ENDINGS
            assert not calls[place] or job.attempts == calls[place]
        assert not (calls[place] and job.status == "skipped")


def attempts_follow_the_settings(moment):
    by_job = defaultdict(list)
    for call in moment.trace.calls:
        by_job[call.place].append(call)
    for (name, shard), calls in by_job.items():
        settings, work = moment.trace.answers[name], moment.work[name]
        assert [call.job.attempt for call in calls] == list(range(1, len(calls) + 1))
        assert len(calls) <= settings["max_attempts"]
        assert not any(call.result and call.recorded for call in calls[:-1])
        assert all((call.job.shard.count, call.job.params) == (work["shards"], work["params"]) for call in calls)
        if moment.trace.statuses[name, shard] == "discarded":
            assert (len(calls), settings["on_failure"]) == (settings["max_attempts"], "discard")


def a_success_is_kept_and_never_run_again(moment):
    assert not moment.before.keys() & set(moment.trace.ran)
    results = {(job.subsystem, job.shard): job.result for job in moment.trace.report.jobs if job.status == "succeeded"}
    assert results == {place: call.result for place, call in moment.after.items()}


def barriers_hold(moment):
    calls, statuses = moment.trace.calls, moment.trace.statuses
    stages = [call.job.stage for call in calls]
    assert stages == sorted(stages)
    for stage in set(stages[:-1]) - {stages[-1]} if stages else ():
        later = min(call.began for call in calls if call.job.stage > stage)
        assert all(call.ended <= later for call in calls if call.job.stage == stage)
        assert passes(moment, [place for place, its in moment.jobs.items() if its == stage], statuses)


def passes(moment, places, statuses):
    failed = [place for place in places if statuses[place] not in ("succeeded", "discarded")]
    expected = [place for place in places if place[0] in moment.options.get("expect", [])]
    tolerate = moment.options.get("tolerate", 0)
    allowed = tolerate if isinstance(tolerate, int) else len(places) * Fraction(tolerate[:-1]) / 100
    return len(failed) <= allowed and all(statuses[place] == "succeeded" for place in expected)


def a_missing_answer_holds_back_later_stages(moment):
    tolerate = moment.options.get("tolerate", 0)
    if len(moment.unanswered) > (tolerate if isinstance(tolerate, int) else 0):
        assert all(call.job.stage <= moment.begun for call in moment.trace.calls)
        assert moment.trace.report.status in ("failed", "stopped")


def a_worker_is_given_the_results_before_it(moment):
    for call in moment.trace.calls:
        for name, results in (call.job.previous or {}).items():
            assert moment.work[name]["stage"] < call.job.stage
            places = [(name, shard) for shard in range(moment.work[name]["shards"])]
            assert results == [moment.results[place].result if place in moment.results else None for place in places]
        assert (call.job.previous is None) == (call.job.stage == 1)
        assert len({moment.work[name]["stage"] for name in call.job.previous or ()}) <= 1


def the_verdict_is_true(moment):
    report, trace = moment.trace.report, moment.trace
    unfinished = {name for name, _ in moment.jobs.keys() - moment.after.keys()}
    expected = set(moment.options.get("expect", []))
    whole = not unfinished and not moment.unanswered and expected <= moment.work.keys()
    if report.status == "stopped":
        return
    if report.aggregate and report.aggregate.error:
        assert report.status == "failed"
    else:
        assert (report.status == "succeeded") == whole
        assert (report.status == "failed") == (report.error is not None) == (report.date_state == "failed")
        assert (trace.aggregated is None) == (report.status == "failed" or bool(report.stale))
    if trace.aggregated is not None:
        assert expected <= moment.work.keys() - unfinished
        assert sorted((job["subsystem"], job["shard"]) for job in trace.aggregated) == sorted(moment.results)


INVARIANTS = (
    counts_add_up,
    attempts_follow_the_settings,
    a_success_is_kept_and_never_run_again,
    barriers_hold,
    a_missing_answer_holds_back_later_stages,
    a_worker_is_given_the_results_before_it,
    the_verdict_is_true,
)
seeds = st.randoms(use_true_random=True)


@settings(seeded, max_examples=200)
@given(seeds)
def test_every_run_of_a_chain_keeps_the_invariants(dice):
    world = play(dice)
    assert not any(trace.calls for trace in world.traces if trace.options.get("dry_run") or not trace.planned)
    for moment in moments(world):
        for invariant in INVARIANTS:
            invariant(moment)


@seeded
@given(seeds)
def test_a_job_keeps_its_id_until_it_has_succeeded_and_is_redone(dice):
    ids, seen = {}, set()
    for moment in moments(play(dice)):
        ids = {place: job_id for place, job_id in ids.items() if place[0] not in moment.replaced}
        ids = {place: job_id for place, job_id in ids.items() if not is_superseded(moment, place, job_id)}
        ids |= {place: call.job.job_id for place, call in moment.before.items()}
        for job in moment.trace.report.jobs:
            if (job.subsystem, job.shard) not in ids:
                assert job.job_id not in seen
            assert ids.setdefault((job.subsystem, job.shard), job.job_id) == job.job_id
            seen.add(job.job_id)
        assert all(call.job.job_id == ids[call.place] for call in moment.trace.calls)


def is_superseded(moment, place, job_id):
    return place in moment.superseded and moment.superseded[place].job.job_id == job_id


@seeded
@given(seeds)
def test_once_all_is_mended_a_resume_runs_exactly_what_is_missing(dice):
    world = World()
    answers = {name: some_settings(dice) | {"on_failure": "stop"} for name in NAMES[: dice.randint(1, 5)]}
    options = {}
    for _ in range(dice.randint(1, 4)):
        fates = dice.choices(["ok", "fail", "killed", "unheard"], [8, 4, 1, 1], k=40)
        options = {"resume": world.run(answers, fates, stop_after=dice.randint(0, 40), **options).run_id}
    done = {call.place for trace in world.traces for call in trace.calls if call.result and call.recorded}
    jobs = {(name, shard) for name, settings in answers.items() for shard in range(settings["shards"])}

    last = world.resume(answers)

    assert sorted(last.ran) == sorted(jobs - done)
    assert last.report.status == "succeeded"
