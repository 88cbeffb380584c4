"""A round's board in DynamoDB. It is one item, so that a lane's whole move is one conditional write.

That makes a move safe to repeat: a lane that finds its seat changed already goes on with that seat.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any, get_args

from botocore.exceptions import ClientError

from recruiter.scheduling.dispatch import Activity, Board, Move, Seat
from recruiter.store.bucket import error_code
from recruiter.store.partition import REFUSED, Item, Partition
from recruiter.store.records import Tally

_ACTIVITIES: tuple[Activity, ...] = get_args(Activity)
_FIELD = 10**6


class BoardTable(Partition):
    def create(self, board: Board) -> None:
        item = {
            "lanes": _numbers({lane: _pack(seat) for lane, seat in board.seats.items()}),
            "handed": _numbers(board.handed),
            "busy": _numbers(board.busy),
            "seated": _number(sum(board.busy.values())),
            "closed": {"M": {}},
            "gathered": {"M": {str(source): {"BOOL": True} for source in board.gathered}},
        }
        self._put("board", item, ConditionExpression="attribute_not_exists(lanes)")

    def read(self) -> Board:
        return _board(self._get("board"))

    def move(self, move: Move) -> Board:
        """Returns the board as it then is, whether or not it took the move."""
        changes, conditions = _expressions(move)
        values = {
            ":leaves": _number(_pack(move.leaves)),
            ":takes": _number(_pack(move.takes)),
            ":tally": {"L": [_number(count) for count in move.tally or ()]},
            ":jobs": _number(move.jobs),
            ":cap": _number(move.cap),
            ":places": _number(move.places),
            ":one": _number(1),
            ":done": {"BOOL": True},
            ":begun": {"NULL": True},
        }
        names = {"#lane": str(move.lane), "#old": str(move.leaves.subject), "#new": str(move.takes.subject)}
        used = set(re.findall(r"[#:]\w+", " ".join(changes + conditions)))  # DynamoDB refuses any other.
        try:
            reply = self.dynamodb.update_item(
                TableName=self.table,
                Key=self._key("board"),
                UpdateExpression=f"SET {', '.join(changes)}",
                ConditionExpression=" AND ".join(conditions),
                ExpressionAttributeNames={name: names[name] for name in used & names.keys()},
                ExpressionAttributeValues={name: values[name] for name in used & values.keys()},
                ReturnValues="ALL_NEW",
            )
        except ClientError as error:
            if error_code(error) != REFUSED:
                raise
            return self.read()
        return _board(reply["Attributes"])

    def halt(self) -> Board:
        reply = self.dynamodb.update_item(
            TableName=self.table,
            Key=self._key("board"),
            UpdateExpression="SET halted = :done",
            ExpressionAttributeValues={":done": {"BOOL": True}},
            ReturnValues="ALL_NEW",
        )
        return _board(reply["Attributes"])

    def sign_in(self, lane: int, execution_arn: str) -> None:
        self._put(f"lane {lane}", {"execution": {"S": execution_arn}})

    def execution_of(self, lane: int) -> str | None:
        item = self._get(f"lane {lane}")
        return str(item["execution"]["S"]) if item else None


def _expressions(move: Move) -> tuple[list[str], list[str]]:
    old, new = move.leaves.doing, move.takes.doing
    changes = ["lanes.#lane = handed.#new + :takes" if new == "job" else "lanes.#lane = :takes"]
    conditions = ["lanes.#lane = :leaves"]
    stays = old == new == "job" and move.leaves.subject == move.takes.subject
    if old == "job" and not stays:
        changes += ["busy.#old = busy.#old - :one", *["seated = seated - :one"] * (new != "job")]
    changes += {"close": ["closed.#old = :tally"], "gather": ["gathered.#old = :done"]}.get(old, [])
    if new == "job":
        changes.append("handed.#new = handed.#new + :one")
        conditions += ["handed.#new < :jobs", "attribute_not_exists(halted)"]
        if not stays:
            changes.append("busy.#new = busy.#new + :one")
            conditions.append("busy.#new < :cap")
        if old != "job":
            changes.append("seated = seated + :one")
            conditions.append("seated < :places")
    elif chores := {"close": "closed", "gather": "gathered"}.get(new):
        changes.append(f"{chores}.#new = :begun")
        conditions.append(f"attribute_not_exists({chores}.#new)")
    return changes, conditions


def _pack(seat: Seat) -> int:
    """One number, so that DynamoDB can add the job's position to it, and so that the item stays small."""
    return ((seat.turn * 10 + _ACTIVITIES.index(seat.doing)) * _FIELD + seat.subject) * _FIELD + seat.position


def _unpack(number: int) -> Seat:
    turn, activity = divmod(number // _FIELD**2, 10)
    return Seat(turn, _ACTIVITIES[activity], *divmod(number % _FIELD**2, _FIELD))


def _number(number: int) -> Any:
    return {"N": str(number)}


def _numbers(numbers: Mapping[int, int]) -> Item:
    return {"M": {str(name): _number(number) for name, number in numbers.items()}}


def _board(item: Item) -> Board:
    def entries(attribute: str) -> Iterator[tuple[int, Item]]:
        return ((int(name), value) for name, value in item[attribute]["M"].items())

    return Board(
        seats={lane: _unpack(int(value["N"])) for lane, value in entries("lanes")},
        handed={subject: int(value["N"]) for subject, value in entries("handed")},
        busy={subject: int(value["N"]) for subject, value in entries("busy")},
        closed={
            subject: Tally(*(int(count["N"]) for count in value["L"])) if "L" in value else None
            for subject, value in entries("closed")
        },
        gathered={source: value.get("BOOL") for source, value in entries("gathered")},
        halted="halted" in item,
    )
