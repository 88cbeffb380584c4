import os

import pytest

from tests.processes import Process
from tests.rig.account import RECRUIT

pytestmark = pytest.mark.skipif("TERRAFORM_PLUGINS" not in os.environ, reason="Terraform is not installed")


@pytest.fixture
def example():
    return "terraform"


def test_a_machine_and_a_command_join_and_leave(account, recruiter, shell):
    shell("recruit entry-template > entry_worker.yaml && recruit queue-template > command_queue.yaml")
    shell(f"echo 'recruiter = \"{recruiter.name}\"' > terraform.tfvars")
    shell('terraform init -plugin-dir="$TERRAFORM_PLUGINS" && terraform fmt -check -diff && terraform validate')
    shell("terraform apply -auto-approve")
    shell("terraform plan -detailed-exitcode")  # A second apply would change nothing.

    agent = [*RECRUIT, "agent", "--queue", shell("terraform output -raw queue_arn"), "--", "true"]
    with Process(agent, env=account.env) as serving:
        try:
            run = recruiter.start({"recruit": {"date": "2026-04-01"}})
            assert run.statuses == {"stock": ["succeeded"], "reorder": ["succeeded"]}
        finally:
            serving.terminate()
    assert run.job("stock")["result"] == {"date": "2026-04-01", "low": ["rope"]}
    assert run.job("reorder")["shard_key"] == "rope"
    shell(f"recruit doctor --recruiter {recruiter.name}")

    shell("terraform destroy -auto-approve")
    assert recruiter.start().answers == {}
