"""`make test-cloud`, aimed at a sandbox that stands for somebody's account."""

import subprocess
import sys

from tests.rig.account import ROOT, SandboxAccount

SCENARIOS = (
    "tests/e2e/test_resume.py::test_after_a_bad_export_is_mended_only_the_merge_is_repeated",
    "tests/e2e/test_joining.py::test_a_second_subsystem_of_the_same_name_does_not_deploy",
)


def test_it_deploys_under_its_own_name_and_deletes_only_that():
    with SandboxAccount.open() as account:
        account["s3"].create_bucket(Bucket="theirs")
        account["s3"].put_object(Bucket="theirs", Key="kept", Body=b"")
        done = subprocess.run(
            [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *SCENARIOS],
            cwd=ROOT,
            env=account.env | {"RECRUIT_TEST_CLOUD": "1"},
            capture_output=True,
            text=True,
        )
        assert (done.returncode, "2 passed" in done.stdout) == (0, True), done.stdout

        stacks = account["cloudformation"].list_stacks()["StackSummaries"]
        ours = {stack["StackStatus"] for stack in stacks if not stack["StackName"].startswith("aws-sam-cli-managed")}
        assert ours == {"DELETE_COMPLETE"}
        buckets = [bucket["Name"] for bucket in account["s3"].list_buckets()["Buckets"]]
        assert [name for name in buckets if not name.startswith("aws-sam-cli-managed")] == ["theirs"]
        assert account["s3"].list_objects_v2(Bucket="theirs")["KeyCount"] == 1
        assert account["lambda"].list_functions()["Functions"] == []
