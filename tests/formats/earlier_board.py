"""The DynamoDB item through which the lanes of 0.2.0 shared out their jobs, in memory."""

from dataclasses import replace

from tests.rules.memory import MemoryLog


class EarlierBoard(MemoryLog):
    board = None

    def create(self, board):
        self.board = self.board or board

    def read(self):
        return self.board

    def move(self, move):
        if self.board.seats[move.lane] == move.leaves and (moved := self._after(move)):
            self.board = moved
        return self.board

    def _after(self, move):
        board, (_, doing, subject, _) = self.board.without(move.lane, move.tally), move.takes
        seat = move.takes
        if doing == "job":
            stays = move.leaves[1:3] == move.takes[1:3]
            has_place = move.leaves.doing == "job" or sum(board.busy.values()) < move.places
            if board.halted or board.handed[subject] >= move.jobs or not has_place:
                return None
            if not stays and board.busy[subject] >= move.cap:
                return None
            seat = seat._replace(position=board.handed[subject])
            more = {name: {**(own := getattr(board, name)), subject: own[subject] + 1} for name in ("handed", "busy")}
            board = replace(board, **more)
        elif chores := {"close": "closed", "gather": "gathered"}.get(doing):
            if subject in getattr(board, chores):
                return None
            board = replace(board, **{chores: {**getattr(board, chores), subject: None}})
        return replace(board, seats={**board.seats, move.lane: seat})

    def halt(self):
        self.board = replace(self.board, halted=True)
        return self.board
