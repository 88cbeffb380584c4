"""A subsystem joins through CloudFormation's API alone, as it does from Terraform."""

import pytest

from tests.rig.runs import Recruiter

OWN = """
Parameters:
  Recruiter: {Type: String}
Resources:
  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
  Function:
    Type: AWS::Lambda::Function
    Properties:
      Tags: [{Key: recruit, Value: !Ref Recruiter}]
      Runtime: python3.13
      Handler: index.handler
      Timeout: 30
      Role: !GetAtt Role.Arn
      Code:
        ZipFile: |
          def handler(event, context):
              return event["shard"]["key"] if "job_id" in event else event["input"]["decision"]
Outputs:
  Arn: {Value: !GetAtt Function.Arn}
"""


def create(account, stack, body, **parameters):
    stacks = account["cloudformation"]
    given = [{"ParameterKey": key, "ParameterValue": value} for key, value in parameters.items()]
    stacks.create_stack(StackName=stack, TemplateBody=body, Parameters=given, Capabilities=["CAPABILITY_IAM"])
    stacks.get_waiter("stack_create_complete").wait(StackName=stack, WaiterConfig={"Delay": 1, "MaxAttempts": 600})
    outputs = stacks.describe_stacks(StackName=stack)["Stacks"][0]["Outputs"]
    return {output["OutputKey"]: output["OutputValue"] for output in outputs}


@pytest.fixture(scope="module")
def shared_recruiter(account):
    recruiter = Recruiter.deploy(account, "plain")
    name = recruiter.name
    function = create(account, f"{name}-own", OWN, Recruiter=name)["Arn"]
    settings = {"JobType": "lambda", "WorkerArn": function, "DeciderArn": function, "ApplyWhen": "tenant == owner"}
    body = account.recruit("entry-template", check=True).stdout
    create(account, f"{name}-entry", body, Recruiter=name, Subsystem="billing", **settings)
    yield recruiter
    assert account.delete(f"{name}-entry")


@pytest.fixture
def recruiter(shared_recruiter):
    return shared_recruiter.afresh()


def test_it_applies_with_the_shards_that_its_decider_gives(recruiter):
    run = recruiter.start({"tenant": "a", "owner": "a", "decision": {"apply": True, "shards": ["acme", "さくら"]}})
    assert run.ending == "succeeded"
    assert [job["result"] for job in run.report["jobs"]] == ["acme", "さくら"]
    assert recruiter.recruit("doctor").returncode == 0


@pytest.mark.parametrize(
    ("given", "status", "reason"),
    [
        ({"tenant": "a", "owner": "b"}, "declined", "ApplyWhen is false"),
        ({"tenant": "a", "owner": "a", "decision": {"apply": False, "reason": "Closed"}}, "declined", "Closed"),
        ({"tenant": "a"}, "error", "write 'owner'"),
    ],
)
def test_it_says_why_it_does_not_apply(recruiter, given, status, reason):
    answer = recruiter.start(given).subsystem("billing")
    assert answer["status"] == status
    assert reason in answer["reason"]
