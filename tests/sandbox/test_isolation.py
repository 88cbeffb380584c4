import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from recruit.errors import Problem
from recruit.local.sandbox import REGION, Sandbox
from tests.polling import poll
from tests.processes import Process
from tests.sandbox.cloud import DEADLINE_SECONDS, Cloud, task, unique, until

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def decoy():
    """Stands for the user's own endpoint. Nothing may connect to it."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server


@pytest.fixture(scope="module")
def sandbox(decoy, tmp_path_factory):
    """Started, and used, by somebody whose shell is set up for another account. Each value has `users-own` in it."""
    url = f"http://127.0.0.1:{decoy.getsockname()[1]}/users-own"
    config = tmp_path_factory.mktemp("aws") / "users-own"
    config.write_text(f"[default]\nregion = users-own\nendpoint_url = {url}\naws_access_key_id = users-own\n")
    settings = dict.fromkeys(("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN", "PROFILE"), "users-own")
    settings |= dict.fromkeys(("REGION", "DEFAULT_REGION", "DEFAULT_PROFILE"), "users-own")
    settings |= dict.fromkeys(("ENDPOINT_URL", "ENDPOINT_URL_S3", "ENDPOINT_URL_STS"), url)
    settings |= dict.fromkeys(("CONFIG_FILE", "SHARED_CREDENTIALS_FILE"), str(config))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        for name, value in settings.items():
            patch.setenv(f"AWS_{name}", value)
        with Sandbox.temporary() as sandbox:
            yield sandbox


def family(pid):
    process = psutil.Process(pid)
    return [process, *process.children(recursive=True)]


def living(processes):
    def lives(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [process for process in processes if lives(process)]


def keep_busy(sandbox, marker):
    """Start a function that does not end by itself, and return the sandbox's processes once it runs."""
    cloud = Cloud(sandbox)
    function = cloud.function("import time", f"open({str(marker)!r}, 'w').close()", "time.sleep(600)")
    cloud.functions.invoke(FunctionName=function, InvocationType="Event")
    until(marker.exists)
    processes = family(sandbox.pid)
    assert len(processes) > 1
    return processes


def test_its_clients_ignore_the_users_settings(sandbox, decoy):
    session = sandbox.session()
    credentials = session.get_credentials()
    assert (credentials.access_key, credentials.token, session.region_name) == ("test", None, REGION)
    assert sandbox.client("sts").get_caller_identity()["Account"] == "000000000000"
    assert sandbox.client("s3").meta.endpoint_url == sandbox.endpoint
    with pytest.raises(BlockingIOError):
        decoy.accept()


def test_neither_the_emulator_nor_a_function_sees_the_users_settings(sandbox):
    cloud = Cloud(sandbox)
    seen = cloud.invoke(cloud.function("import os", "return dict(os.environ)"))
    for environment in (seen, psutil.Process(sandbox.pid).environ()):
        assert environment["AWS_REGION"] == REGION
        assert [name for name, value in environment.items() if "users-own" in value] == []


def test_a_tool_given_its_environment_reaches_the_sandbox(sandbox, decoy):
    bucket = Cloud(sandbox).bucket()
    script = "import boto3; print(*(bucket['Name'] for bucket in boto3.client('s3').list_buckets()['Buckets']))"
    assert bucket in subprocess.check_output([sys.executable, "-c", script], env=sandbox.env, text=True).split()
    with pytest.raises(BlockingIOError):
        decoy.accept()


def test_a_local_agents_command_sees_the_sandbox_only(sandbox, decoy):
    cloud, now = Cloud(sandbox), "2026-04-01T00:00:00Z"
    bucket, url = cloud.bucket(), cloud.sqs.create_queue(QueueName=unique())["QueueUrl"]
    queue = cloud.sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
    job = {"run_id": "r", "job_id": "j", "run_started_at": now, "subsystem": "s", "stage": 1, "attempt": 1}
    job |= {"shard": {"index": 0, "count": 1}, "input": {}, "params": {}}
    order = {"token.$": "$$.Task.Token", "job": job, "bucket": bucket, "pickup_key": "p", "receipt_key": "r"}
    order |= {"deadline": "2100-01-01T00:00:00Z", "heartbeat_seconds": 60}
    machine = cloud.machine(task("sqs:sendMessage.waitForTaskToken", QueueUrl=url, MessageBody=order))
    execution = cloud.start(machine)
    script = """
import boto3, json, os
assert not [name for name, value in os.environ.items() if "users-own" in value]
names = [bucket["Name"] for bucket in boto3.client("s3").list_buckets()["Buckets"]]
result = {"buckets": names, "mode": os.environ["MODE"], "column": os.environ["JOIN_KEY"]}
json.dump(result, open(os.environ["RECRUIT_RESULT"], "w"))
"""
    line = [sys.executable, "-m", "recruit", "agent", "--local", "--queue", queue, "--not-secret", "JOIN_KEY"]
    env = os.environ | {"RECRUIT_HOME": str(sandbox.home.parent), "MODE": "test", "JOIN_KEY": "customer"}
    with Process([*line, "--", sys.executable, "-c", script], env=env) as agent:
        try:
            until(lambda: cloud.states.describe_execution(executionArn=execution)["status"] != "RUNNING")
        finally:
            agent.terminate()
    result = json.loads(cloud.states.describe_execution(executionArn=execution)["output"])["result"]
    assert (bucket in result["buckets"], result["mode"], result["column"]) == (True, "test", "customer")
    with pytest.raises(BlockingIOError):
        decoy.accept()


def test_it_listens_on_loopback_only(sandbox):
    cloud = Cloud(sandbox)
    cloud.invoke(cloud.function("return 1"))
    sockets = [found for process in family(sandbox.pid) for found in process.net_connections("inet")]
    assert ("127.0.0.1", sandbox.port) in [found.laddr for found in sockets if found.status == psutil.CONN_LISTEN]
    assert {found.laddr.ip for found in sockets} == {"127.0.0.1"}


def test_a_second_start_in_one_home_is_refused_and_harms_nothing(sandbox):
    with pytest.raises(Problem, match="running already"):
        Sandbox.start(sandbox.home)
    assert Sandbox.find(sandbox.home).alive


def test_a_taken_port_is_refused(decoy, tmp_path):
    port = decoy.getsockname()[1]
    with pytest.raises(Problem, match=f"Cannot listen on port {port}"):
        Sandbox.start(tmp_path / "sandbox", port)


def test_an_emulator_that_dies_at_once_says_why_and_leaves_nothing(tmp_path):
    with pytest.raises(Problem, match="No module named no_such_emulator"):
        Sandbox.start(tmp_path / "sandbox", module="no_such_emulator")
    assert list(tmp_path.iterdir()) == []


def test_it_leaves_no_process_or_file_even_with_a_function_busy(tmp_path):
    with Sandbox.temporary() as sandbox:
        processes = keep_busy(sandbox, tmp_path / "busy")
    assert living(processes) == []
    assert not sandbox.home.parent.exists()


def test_it_dies_with_an_owner_that_is_killed_outright(tmp_path):
    script = """
import sys
from recruit.local.sandbox import Sandbox
with Sandbox.temporary() as sandbox:
    print(sandbox.home, flush=True)
    sys.stdin.read()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with Process([sys.executable, "-c", script], env=os.environ | {"TMPDIR": str(tmp_path)}, **pipes) as owner:
        sandbox = Sandbox.find(Path(owner.stdout.readline().strip()))
        processes = keep_busy(sandbox, tmp_path / "busy")
        owner.kill()
    try:
        assert poll(lambda: not living(processes), DEADLINE_SECONDS)
    finally:
        sandbox.stop()
