"""Open Run and Receive Worker's ARNs on moto, with more subscribers than one machine could run."""

import json
import os
import time
from collections import Counter
from unittest import mock

import boto3
from moto import mock_aws

from benchmarks.bench import Lines
from recruiter.steps.context import Context
from recruiter.steps.open_run import open_run
from recruiter.steps.receive_workers_arns import receive_workers_arns
from tests.rig.account import SandboxAccount
from tests.rules.build import function_arn
from tests.rules.world import applies, call, opening, settings
from tests.unit.wire import BUCKET, requests

POLLS = 5  # The answers come in as many waves, with a poll after each.
SIDE_RUN = {"recruit": {"publish": False}}  # Its roll call is the same, and it has no turn to take.


def roll_call(account: SandboxAccount) -> Lines:
    dummies = {name: value for name, value in account.env.items() if name != "AWS_ENDPOINT_URL"}
    seconds = {}
    for subscribers in (100, 1000):
        with mock.patch.dict(os.environ, dummies, clear=True):
            seconds[subscribers], reads = min((_once(subscribers) for _ in range(3)), key=lambda result: result[0])
        once = sum(count == 1 for count in reads.values())
        yield f"Roll call of {subscribers:,}", f"{seconds[subscribers]:.2f} s, {once:,} answers read exactly once"
    yield "  time a subscriber", f"{seconds[1000] / 10 / seconds[100]:.2f} times that at 100"


@mock_aws
def _once(subscribers: int) -> tuple[float, Counter[str]]:
    session, execution = boto3.Session(), opening("run", 0)
    sns, s3 = session.client("sns"), session.client("s3")
    s3.create_bucket(Bucket=BUCKET)
    s3.put_bucket_versioning(Bucket=BUCKET, VersioningConfiguration={"Status": "Enabled"})
    topic = sns.create_topic(Name="topic")["TopicArn"]
    functions = [f"entry-{number}" for number in range(subscribers)]
    for function in functions:
        sns.subscribe(TopicArn=topic, Protocol="lambda", Endpoint=function_arn(function))
    context = Context(session, BUCKET, settings(topic_arn=topic), function_arn("run"))
    reads = requests(context.store.s3.meta.events, "GetObject")

    began = time.perf_counter()
    prefix = call(open_run, context, **execution, input=SIDE_RUN)["recruitment"]["answer_prefix"]
    seconds = time.perf_counter() - began
    for wave in range(POLLS):
        for function in functions[wave::POLLS]:
            s3.put_object(Bucket=BUCKET, Key=f"{prefix}{function}.json", Body=json.dumps(applies()))
        began = time.perf_counter()
        call(
            receive_workers_arns,
            context,
            **execution,
            published_at=execution["started_at"],
            entered_at=execution["started_at"],
        )
        seconds += time.perf_counter() - began
    return seconds, Counter(read["Key"] for read in reads if read["Key"].startswith(prefix))
