"""Corners of what a date holds, each of which a random history came upon."""

import pytest

from tests.rules.estate import DAY, Estate, called
from tests.rules.world import SILENT, Crash, applies


@pytest.fixture
def world():
    return Estate()


def test_a_run_that_dies_as_it_begins_a_date_does_not_make_it_expired(world):
    def die(key):
        if key == f"dates/{DAY}.begun" and key in world.memory.objects and len(world.traces) == 1:
            world.states.stop_execution(world.traces[0].execution.arn)
            raise Crash

    answers, world.memory.around_write = {"a": applies(run_once=True)}, die
    world.finish(world.start(answers, date=DAY))
    assert world.state() == "stopped"
    assert called(world.night(answers)) == ["a/0"]
