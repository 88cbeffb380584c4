"""No process of a command is left when its receipt is written."""

import threading
from datetime import timedelta
from pathlib import Path

import pytest

from recruiter.contract.commands import Pickup
from tests.agent.world import eventually, pids_in, refusal, running

STUBBORN_FAMILY = "trap '' TERM; sleep 60 & echo $$ $! > pids; wait"


def test_a_dead_token_kills_the_command_and_its_children(world, deliver):
    order = world.order(heartbeat_seconds=3)
    done = deliver("sh", "-c", STUBBORN_FAMILY)
    pids = pids_in(Path("pids"))
    world.tokens.open.clear()
    assert eventually(lambda: world.receipt(order)).error.type == "Stopped"
    assert not any(map(running, pids))
    done.result()


def test_exiting_with_0_on_sigterm_is_no_success(world, deliver):
    order = world.order(heartbeat_seconds=3)
    done = deliver("sh", "-c", "trap 'touch tidied; exit 0' TERM; echo $$ > pids; sleep 60 & wait")
    pids_in(Path("pids"))
    world.tokens.open.clear()
    done.result()
    assert (world.receipt(order).error.type, Path("tidied").exists()) == ("Stopped", True)


def test_a_command_that_finishes_as_its_run_is_stopped_keeps_its_result(world, deliver):
    order = world.order()
    done = deliver("sh", "-c", "echo $$ > pids; until [ -e go ]; do sleep 0.02; done")
    pids_in(Path("pids"))
    world.tokens.open.clear()
    Path("go").touch()
    done.result()
    assert (world.receipt(order).result, world.receipt(order).error) == ({"exit_code": 0}, None)


@pytest.mark.parametrize("hours", [-5, 5])
def test_the_deadline_is_kept_by_aws_s_clock(world, deliver, hours):
    world.tokens.skew = timedelta(hours=hours)
    order = world.order(seconds=2, timeout_seconds=600, heartbeat_seconds=3)
    deliver("sh", "-c", STUBBORN_FAMILY).result()
    _, receipt = world.tokens.failures[order.token]
    assert (receipt.error.type, receipt.retry) == ("TimedOut", True)
    assert receipt.ended_at >= order.deadline
    assert not any(map(running, pids_in(Path("pids"))))


def test_an_order_past_its_deadline_is_not_started(world, deliver):
    order = world.order(seconds=-5)
    deliver("touch", "ran").result()
    assert (world.receipt(order).error.type, Path("ran").exists()) == ("TimedOut", False)


def test_a_hung_heartbeat_cuts_the_command_off(world, deliver):
    network = threading.Event()
    order = world.order(heartbeat_seconds=3)
    world.states.faults["send_task_heartbeat"] = [None, lambda **_: network.wait()]
    try:
        deliver("sh", "-c", STUBBORN_FAMILY).result()
    finally:
        network.set()
    assert world.receipt(order).error.type == "AgentCutOff"
    assert not any(map(running, pids_in(Path("pids"))))


def test_heartbeats_carry_a_long_command_over_a_failed_one(world, deliver):
    order = world.order(heartbeat_seconds=3)
    world.states.faults["send_task_heartbeat"] = [None, refusal("Oops", 500)]
    done = deliver("sh", "-c", "until [ -e go ]; do sleep 0.02; done")
    eventually(lambda: world.tokens.heartbeats[order.token] > 6)
    Path("go").touch()
    done.result()
    assert world.result(order) == {"exit_code": 0}


def test_the_timeout_counts_from_the_pickup(world, deliver):
    order = world.order(seconds=7200, timeout_seconds=600, heartbeat_seconds=3)
    world.tokens.skew = timedelta(hours=1)  # in the queue
    deliver("sleep", "0.5").result()
    assert world.result(order) == {"exit_code": 0}


def test_the_timeout_ends_a_command_before_the_deadline(world, deliver):
    order = world.order(seconds=600, timeout_seconds=2, heartbeat_seconds=3)
    deliver("sleep", "60").result()
    receipt = world.receipt(order)
    assert (receipt.error.code, receipt.retry) == ("TimedOut", True)
    assert "TimeoutSeconds (2 s" in receipt.error.message
    assert receipt.ended_at >= world.store.read(order.pickup_key, Pickup).picked_up_at + timedelta(seconds=2)
