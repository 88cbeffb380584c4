"""Open Run and Receive Worker's ARNs, against a topic and a bucket."""

import json

import pytest

from recruiter.aws import Clock
from recruiter.contract import limits
from recruiter.steps.context import Context
from recruiter.steps.open_run import open_run
from recruiter.steps.receive_workers_arns import receive_workers_arns
from recruiter.store.ledger import Ledger
from tests.rules.build import PLACE, function_arn
from tests.rules.world import DECLINE, applies, call, opening, settings
from tests.unit.wire import BUCKET, reply_with, requests

SIDE_RUN = {"tenant": "acme"}  # It takes no turn, and so needs no table.


class Recruiting:
    def __init__(self, session):
        self.sns, self.s3 = session.client("sns"), session.client("s3")
        self.topic = self.sns.create_topic(Name="topic")["TopicArn"]
        self.pauses = []
        clock = Clock(sleep=self.pauses.append)
        self.context = Context(session, BUCKET, settings(topic_arn=self.topic), function_arn("run"), clock=clock)
        self.ledger = Ledger(self.context.store, "run")

    def subscribe(self, *functions):
        for function in functions:
            self.sns.subscribe(TopicArn=self.topic, Protocol="lambda", Endpoint=function_arn(function))

    def open(self, seconds_ago=0):
        self.execution = opening("run", seconds_ago)
        self.recruitment = call(open_run, self.context, **self.execution, input=SIDE_RUN)["recruitment"]

    def answer(self, function, answer):
        """As a hand-written entry does it, with no condition."""
        body = answer if isinstance(answer, str) else json.dumps(answer)
        self.s3.put_object(Bucket=BUCKET, Key=f"{self.recruitment['answer_prefix']}{function}.json", Body=body)

    def poll(self, first=False):
        published_at = self.execution["started_at"]
        times = {"published_at": None if first else published_at, "entered_at": published_at}
        return call(receive_workers_arns, self.context, **self.execution, **times)

    def close(self):
        reply = self.poll()
        assert reply["next"] == "plan"
        return {line["name"]: line["status"] for line in reply["subsystems"]}

    def watch(self, operation, **extra):
        return requests(self.context.store.s3.meta.events, operation, **extra)


@pytest.fixture
def recruiting(session):
    return Recruiting(session)


def test_subscribers_and_answers_past_the_first_page_count_and_no_answer_is_read_twice(recruiting):
    functions = [f"entry-{number:03}" for number in range(105)]  # SNS lists 100 a page.
    recruiting.subscribe(*functions)
    subscription_pages = requests(recruiting.context.sns.meta.events, "ListSubscriptionsByTopic")
    reads, key_pages = recruiting.watch("GetObject"), recruiting.watch("ListObjectVersions", MaxKeys=40)
    recruiting.open()
    for function in functions[:-1]:
        recruiting.answer(function, applies())
    assert [recruiting.poll()["awaited"] for _ in range(2)] == [functions[-1:]] * 2

    recruiting.answer(functions[-1], applies())
    reply = recruiting.poll()

    assert [(line.name, line.status) for line in recruiting.ledger.roster().subsystems] == [
        (function, "applied") for function in functions
    ]
    assert len(reply["subsystems"]) + reply["not_shown"] == len(functions)
    assert (len(subscription_pages), len(key_pages)) == (2, 3 * 3)
    answers_read = sorted(read["Key"] for read in reads if read["Key"].startswith("answers/"))
    assert answers_read == [f"answers/run/{function}.json" for function in functions]


def test_pending_deleted_and_non_lambda_subscriptions_are_not_waited_for(recruiting):
    recruiting.subscribe("live")
    for protocol, endpoint in (("sqs", f"arn:aws:sqs:{PLACE}:audit"), ("email", "team@example.com")):
        recruiting.sns.subscribe(TopicArn=recruiting.topic, Protocol=protocol, Endpoint=endpoint)
    listing = recruiting.sns.list_subscriptions_by_topic(TopicArn=recruiting.topic)
    listing["Subscriptions"] += [
        {"Protocol": "lambda", "Endpoint": function_arn(state), "SubscriptionArn": state}
        for state in ("PendingConfirmation", "Deleted")
    ]
    reply_with(recruiting.context.sns.meta.events, "ListSubscriptionsByTopic", listing)
    recruiting.open()
    recruiting.answer("live", applies())
    assert recruiting.close() == {"live": "applied"}


def test_only_the_first_poll_lingers(recruiting):
    recruiting.subscribe("slow")
    recruiting.open()
    assert (recruiting.poll()["next"], recruiting.pauses) == ("wait", [])
    assert recruiting.poll(first=True)["next"] == "wait"
    assert 0 < sum(recruiting.pauses) < 5


def test_the_first_answer_stands_when_an_entry_overwrites_it(recruiting):
    recruiting.subscribe("fickle", "reluctant")
    recruiting.open()
    for function, answers in (("fickle", [applies(), DECLINE]), ("reluctant", [DECLINE, applies(), "x" * 40_000])):
        for answer in answers:
            recruiting.answer(function, answer)
    assert recruiting.close() == {"fickle": "applied", "reluctant": "declined"}


def test_an_oversized_answer_is_that_subscribers_error_and_is_never_read(recruiting):
    recruiting.subscribe("fits", "huge")
    recruiting.open()
    recruiting.answer("fits", json.dumps(applies()).ljust(limits.ANSWER_BYTES))
    recruiting.answer("huge", json.dumps(applies()).ljust(limits.ANSWER_BYTES + 1))
    reads = recruiting.watch("GetObject")
    assert recruiting.close() == {"fits": "applied", "huge": "error"}
    assert "at most 16777216 bytes (got 16777217)" in recruiting.ledger.roster().subsystems[1].reason
    assert "answers/run/huge.json" not in [read["Key"] for read in reads]


def test_an_answer_after_the_close_changes_nothing(recruiting):
    recruiting.subscribe("recruit_demo_late")
    recruiting.open(seconds_ago=181)
    assert recruiting.close() == {"late": "silent"}
    recruiting.answer("recruit_demo_late", applies())
    assert recruiting.close() == {"late": "silent"}


def test_one_who_subscribed_as_the_run_opened_is_in_and_one_who_never_did_is_ignored(recruiting):
    recruiting.open()
    recruiting.subscribe("newcomer")
    recruiting.answer("newcomer", applies())
    recruiting.answer("stranger", applies())
    assert recruiting.close() == {"newcomer": "applied"}
    assert recruiting.ledger.roster().ignored_answers == ["stranger"]
