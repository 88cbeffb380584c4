"""Integration's own life: its upgrade, its updates and its deletion."""

from tests.rig.runs import Recruiter

OPERATED = {"Schedule": "cron(0 2 1 1 ? *)", "AlertEmail": "on-call@example.com"}


def standing(account, stack):
    resources = (each for each in account.resources(stack) if each["ResourceStatus"] != "DELETE_COMPLETE")
    return sorted((each["LogicalResourceId"], each["PhysicalResourceId"]) for each in resources)


def refusal(account, stack):
    """Tries to delete it, which must leave it whole, and returns the guard's reason."""
    before = standing(account, stack)
    assert not account.delete(stack)
    assert standing(account, stack) == before
    guard = account["cloudformation"].describe_stack_resource(StackName=stack, LogicalResourceId="DeletionGuard")
    return guard["StackResourceDetail"]["ResourceStatusReason"]


def merged(recruiter):
    sources = recruiter.start().report["aggregate"]["tables"]["orders"]["sources"]
    return [source["subsystem"] for source in sources]


def memory(account, stack, function):
    return account["lambda"].get_function_configuration(FunctionName=account.physical(stack, function))["MemorySize"]


def test_with_a_subsystem_of_0_1_0_it_can_be_upgraded_and_updated_but_not_deleted(account, old):
    recruiter = Recruiter.deploy(account, "upgraded", old / "integration", **OPERATED)
    stack, team, iam = recruiter.name, f"{recruiter.name}-team", account["iam"]
    account.deploy(old / "subsystems/subsystem_a", team, Recruiter=stack)
    role = iam.get_role(RoleName=account.physical(stack, "AggregatorFunctionRole"))["Role"]

    account.deploy("integration", stack, RecruiterName=stack, **OPERATED)
    assert account.physical(stack, "AggregatorFunctionRole") == role["RoleName"]
    assert iam.get_role(RoleName=role["RoleName"])["Role"]["RoleId"] == role["RoleId"]
    assert iam.list_attached_role_policies(RoleName=role["RoleName"])["AttachedPolicies"] == []
    assert memory(account, stack, "AggregatorFunction") == 1769

    account.deploy("integration", stack, RecruiterName=stack, FunctionMemory="512", **OPERATED)
    assert [memory(account, stack, function) for function in ("AggregatorFunction", "GuardFunction")] == [512, 512]

    assert f"Delete their stacks first: {team}." in refusal(account, stack)
    schedules = account["scheduler"].get_paginator("list_schedules").paginate().build_full_result()["Schedules"]
    ours = [(each["Name"], each["State"]) for each in schedules if each["Target"]["Arn"] == recruiter.machine_arn]
    assert ours == [(f"recruit-{stack}", "ENABLED")]
    assert merged(recruiter) == ["subsystem-a"]

    assert account.delete(team)
    assert account.delete(stack)


def test_what_a_sample_of_0_1_0_exported_can_still_be_merged_once_it_has_a_new_bucket(account, old):
    def buckets(run):
        table = run.report["aggregate"]["tables"]["orders"]
        assert (f"/{run.id}/" in table["uri"], table["rows"]) == (True, 5)
        return [source["uri"].split("/")[2] for source in table["sources"]]

    recruiter = Recruiter.deploy(account, "moved")
    team, side_run = f"{recruiter.name}-team", {"recruit": {"publish": False}}
    before = account.deploy(old / "subsystems/subsystem_a", team, Recruiter=recruiter.name)["ExportBucketName"]
    earlier = recruiter.start(side_run)
    assert buckets(earlier) == [before]
    after = account.deploy("subsystems/subsystem_a", team, Recruiter=recruiter.name)["ExportBucketName"]
    later = recruiter.start(side_run)
    assert buckets(later) == [after] != [before]
    assert account.delete(team)
    assert [buckets(recruiter.start({"recruit": {"resume": run.id}})) for run in (earlier, later)] == [
        [before],
        [after],
    ]
    for bucket in (before, after):  # For an export that is yet to be copied.
        assert "s3:GetObject" in account["s3"].get_bucket_policy(Bucket=bucket)["Policy"]


def test_the_guard_does_not_resist_an_update_that_removes_it(account, old):
    stack = Recruiter.deploy(account, "reverted").name
    account.deploy("subsystems/subsystem_a", f"{stack}-team", Recruiter=stack)
    account.deploy(old / "integration", stack, RecruiterName=stack)
    assert "DeletionGuard" not in dict(standing(account, stack))


def test_the_root_stack_is_held_by_another_stacks_subsystem_and_not_by_its_own(account):
    stack = Recruiter.deploy(account, "root", ".", FunctionMemory="512").name
    assert memory(account, stack, "AggregatorFunction") == 512
    team = f"{stack}-team"
    terms = {
        "Subsystem": "team",
        "JobType": "lambda",
        "WorkerArn": "arn:aws:lambda:us-east-1:000000000000:function:none",
    }
    account.deploy("entry_worker", team, Recruiter=stack, **terms)

    assert f"Delete their stacks first: {team}." in refusal(account, stack)
    assert account.delete(team)
    assert account.delete(stack)
