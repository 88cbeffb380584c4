"""The example's definition and program together. Functions stand in for its tasks, which the sandbox cannot run."""

import json

import pytest

from recruit.local.sandbox import Sandbox
from tests.rig.account import ROOT
from tests.sandbox.cloud import Cloud

EXAMPLE = ROOT / "examples/container"
STAND_INS = {
    "aws-sdk:s3:putObject": ["s3.put_object(**event | {'Body': json.dumps(event['Body'])})"],
    "aws-sdk:s3:getObject": ["return {'Body': s3.get_object(**event)['Body'].read().decode()}"],
    "ecs:runTask.sync": [
        "assert event['NetworkConfiguration']['AwsvpcConfiguration']['Subnets'] == ['subnet-1', 'subnet-2']",
        "given = event['Overrides']['ContainerOverrides'][0]['Environment']",
        "os.environ.update({each['Name']: each['Value'] for each in given})",
        f"runpy.run_path({str(EXAMPLE / 'src/forecast.py')!r}, run_name='__main__')",
    ],
}


@pytest.mark.slow
def test_a_job_too_large_for_ecs_reaches_the_program_and_its_result_comes_back():
    with Sandbox.temporary() as sandbox:
        cloud = Cloud(sandbox)
        bucket = cloud.bucket()
        values = dict.fromkeys(("Partition", "Cluster", "TaskDefinition", "SecurityGroup"), "aws")
        text = (EXAMPLE / "worker.asl.json").read_text()
        for name, value in (values | {"Bucket": bucket, "Subnets": "subnet-1,subnet-2"}).items():
            text = text.replace(f"${{{name}}}", value)
        definition = json.loads(text)
        for state in definition["States"].values():
            lines = ["import boto3, json, os, runpy", "s3 = boto3.client('s3')"]
            lines += STAND_INS[state["Resource"].removeprefix("arn:aws:states:::")]
            state["Resource"] = cloud.function(*lines, Environment={"Variables": {"BUCKET": bucket}})
        machine = cloud.states.create_state_machine(
            name="forecast", definition=json.dumps(definition), roleArn=cloud.administrator
        )["stateMachineArn"]

        job = {"run_date": "2026-04-01", "input": {"tenant": "さくら", "notes": "x" * 9000}}
        result = {"date": "2026-04-01", "tenant": "さくら", "expected_orders": 42}
        assert cloud.finish(cloud.start(machine, job)) == ("SUCCEEDED", result)
