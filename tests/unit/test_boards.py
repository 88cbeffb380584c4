"""The board's conditional writes, against the plain model that the in-memory runs use."""

import random

import pytest

from recruiter.dates.queue import QueuedRun
from recruiter.dates.queue_table import QueueTable
from recruiter.scheduling.boards import BoardTable
from recruiter.scheduling.dispatch import Board, Move, Seat
from recruiter.store.records import Tally
from tests.rules.build import START, a_run
from tests.rules.memory import MemoryTable
from tests.unit.wire import lose_first_reply

OPENING = Board(
    seats={0: Seat(0, "job", 0, 0), 1: Seat(0, "idle"), 2: Seat(0, "idle"), 3: Seat(0, "away")},
    handed={0: 1, 1: 0},
    busy={0: 1, 1: 0},
    gathered={1: True},
)


@pytest.fixture
def table(session):
    dynamodb, keys = session.client("dynamodb"), {"board": "HASH", "entry": "RANGE"}
    dynamodb.create_table(
        TableName="boards",
        BillingMode="PAY_PER_REQUEST",
        KeySchema=[{"AttributeName": name, "KeyType": kind} for name, kind in keys.items()],
        AttributeDefinitions=[{"AttributeName": name, "AttributeType": "S"} for name in keys],
    )
    table = BoardTable(dynamodb, "boards", "run 1", START)
    table.create(OPENING)
    return table


@pytest.mark.parametrize("seed", range(3))
def test_any_move_even_on_an_old_view_does_what_the_model_does(table, seed):
    dice, model, seen = random.Random(seed), MemoryTable(), [OPENING]
    model.create(OPENING)
    for turn in range(1, 60):
        lane, doing = dice.randrange(4), dice.choice(["job", "job", "job", "idle", "away", "close", "gather"])
        leaves, subject = dice.choice(seen[-2:]).seats[lane], dice.randrange(2)
        if leaves[1:3] == (doing, subject) and doing != "job":
            continue  # A lane never takes the chore that it has just done.
        move = Move(lane, leaves, Seat(turn, doing, subject), Tally(3, 1), jobs=8, cap=2, places=3)
        seen.append(model.move(move))
        assert table.move(move) == seen[-1]
        if turn == 50:
            assert table.halt() == model.halt()
    assert sum(seen[-1].handed.values()) > 5


def test_a_move_that_is_sent_twice_takes_one_job(table):
    statuses = lose_first_reply(table.dynamodb, "UpdateItem")
    board = table.move(Move(0, OPENING.seats[0], Seat(1, "job", 0), jobs=8))
    assert (statuses, board.seats[0], board.handed[0]) == ([200, 400], Seat(1, "job", 0, 1), 2)


def test_a_board_that_is_made_again_keeps_its_moves(table):
    moved = table.move(Move(1, OPENING.seats[1], Seat(1, "away")))
    table.create(OPENING)
    assert table.read() == moved != OPENING


def test_sleepers_are_listed_past_the_first_page_and_apart_from_other_entries(table):
    table.sign_in(7, "arn")
    sleepers = [table.add_sleeper(f"{lane} 1", f"token-{lane}") for lane in range(105)]
    table.remove_sleeper(sleepers.pop()[0])
    assert (sorted(table.sleepers()), table.execution_of(7), table.execution_of(8)) == (sorted(sleepers), "arn", None)


def test_of_two_who_change_the_queue_at_once_one_must_look_again(table):
    queue = QueueTable(table.dynamodb, table.table, "queue", START)
    ours, theirs = ([QueuedRun.of(a_run(name))] for name in ("ours", "theirs"))
    for revision in (0, 1):
        assert [queue.replace(runs, revision) for runs in (theirs, ours)] == [True, False]
        assert queue.read() == (theirs, revision + 1)
