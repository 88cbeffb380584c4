"""Rules for every template that users deploy, as CloudFormation sees it after the SAM transform."""

import json
import runpy
from functools import cache

import pytest

from recruit.scaffold import Scaffold
from tests.rig.account import ROOT

FILES = (
    str(file.relative_to(ROOT)) for depth in ("", "[!.]*/", "[!.]*/[!.]*/") for file in ROOT.glob(f"{depth}*.yaml")
)
SHIPPED = sorted(file for file in FILES if not file.startswith(("tests/", "benchmarks/")))
SCAFFOLDED = {
    f"new:{job_type}:{size}": Scaffold("new", "integration", job_type, **options)
    for job_type in ("lambda", "state_machine", "command")
    for size, options in {
        "plain": {},
        "full": {"exports": True, "decider": True, "needs": ["a", "b?"], "for_each": ["c"]},
    }.items()
}
LINT = runpy.run_path(str(ROOT / ".ci/lint_templates.py"))


def nodes(tree):
    """Every mapping in it, at any depth."""
    if isinstance(tree, dict):
        yield tree
    if isinstance(tree, dict | list):
        for child in tree.values() if isinstance(tree, dict) else tree:
            yield from nodes(child)


def of_type(template, kind):
    found = template["Resources"].items()
    return {name: resource.get("Properties", {}) for name, resource in found if resource["Type"] == f"AWS::{kind}"}


def role_of(template, arn):
    """A role's properties, and those of the policies that the template attaches to it."""
    name = arn["Fn::GetAtt"][0]
    role = of_type(template, "IAM::Role")[name]
    policies = (of_type(template, "IAM::Policy") | of_type(template, "IAM::ManagedPolicy")).items()
    return role, [
        policy
        for policy_name, policy in policies
        if {"Ref": name} in policy.get("Roles", []) or {"Ref": policy_name} in role.get("ManagedPolicyArns", [])
    ]


def open_buckets(template):
    blocks = ("BlockPublicAcls", "BlockPublicPolicy", "IgnorePublicAcls", "RestrictPublicBuckets")
    for name, bucket in of_type(template, "S3::Bucket").items():
        if bucket.get("PublicAccessBlockConfiguration") != dict.fromkeys(blocks, True):
            yield name


def policies_without_a_version(template):
    for name, resource in template["Resources"].items():
        if any("Statement" in node and node.get("Version") != "2012-10-17" for node in nodes(resource)):
            yield name


def machine_roles_that_trust_any_account(template):
    for name, machine in of_type(template, "StepFunctions::StateMachine").items():
        role, _ = role_of(template, machine["RoleArn"])
        for statement in role["AssumeRolePolicyDocument"]["Statement"]:
            equal = statement.get("Condition", {}).get("StringEquals", {})
            if equal.get("aws:SourceAccount") != {"Ref": "AWS::AccountId"}:
                yield name


def functions_not_held_to_their_own_log_group(template):
    for name, function in of_type(template, "Lambda::Function").items():
        group = function.get("LoggingConfig", {}).get("LogGroup", {}).get("Ref")
        grants = role_of(template, function["Role"])
        logs = [node["Resource"] for node in nodes(list(grants)) if "logs:" in str(node.get("Action"))]
        if logs != [{"Fn::GetAtt": [group, "Arn"]}] or ":iam::aws:policy/" in json.dumps(grants):
            yield name


def functions_too_large_for_a_new_account(template):
    """Some are capped at 512 MB, so more than that must come from a parameter."""
    for name, function in of_type(template, "Lambda::Function").items():
        if isinstance(size := function.get("MemorySize", 128), int) and size > 512:
            yield name


def offered_policies_that_block_deletion(template):
    """IAM refuses to delete a policy that is attached, and CloudFormation detaches only what it attached."""
    offered = list(nodes([template.get("Outputs"), of_type(template, "SSM::Parameter")]))
    for name in of_type(template, "IAM::ManagedPolicy"):
        if {"Ref": name} in offered and not template["Resources"][name].get("DeletionPolicy", "").startswith("Retain"):
            yield name


def topic_policies_without_a_sid_for_each_statement(template):
    """SNS refuses them, and cfn-lint does not notice. Statements count whatever their conditions."""
    for name, policy in of_type(template, "SNS::TopicPolicy").items():
        ids = [node.get("Sid") for node in nodes(policy) if "Effect" in node]
        if not all(ids) or len(set(ids)) < len(ids):
            yield name


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    @cache
    def transformed(source):
        file = ROOT / source
        if source in SCAFFOLDED:
            file = tmp_path_factory.mktemp("new") / "template.yaml"
            SCAFFOLDED[source].write(file.parent)
        return json.loads(LINT["transformed"](file))

    return transformed


@pytest.mark.parametrize(
    "offenders",
    [
        open_buckets,
        policies_without_a_version,
        machine_roles_that_trust_any_account,
        functions_not_held_to_their_own_log_group,
        functions_too_large_for_a_new_account,
        offered_policies_that_block_deletion,
        topic_policies_without_a_sid_for_each_statement,
    ],
)
@pytest.mark.parametrize("source", [*SHIPPED, *SCAFFOLDED])
def test_a_template_has_no(load, source, offenders):
    assert list(offenders(load(source))) == []
