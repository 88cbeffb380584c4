"""Kills commands that their agent no longer can, because it was killed or is frozen.

Each agent runs this file once as a process of its own, so it may import only the standard library. The agent writes
to a pipe when each command must be dead. The kernel closes that pipe however the agent ends.
"""

import json
import os
import select
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path


def live_groups(session: int) -> set[int]:
    """The process groups of a command: its own, and on Linux those that programs such as `timeout` split off."""
    groups = set()
    if sys.platform == "linux":
        for pid in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208 (runs for every command)
            with suppress(OSError):
                if os.getsid(int(pid)) == session:
                    state, _, group, *_ = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
                    if state != b"Z":
                        groups.add(int(group))
    else:
        with suppress(OSError):
            os.killpg(session, 0)
            groups.add(session)
    return groups


def signal_all(session: int, number: signal.Signals) -> None:
    for group in live_groups(session):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, number)


class Watchdog:
    """The agent's end. A command is known by its scratch directory, which the watchdog removes if the agent dies."""

    def __init__(self) -> None:
        theirs, self._pipe = os.pipe()
        self._process = subprocess.Popen([sys.executable, "-I", "-S", __file__], stdin=theirs, start_new_session=True)
        os.close(theirs)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def watch(self, scratch: Path, session: int, kill_at: float) -> None:
        self._tell(str(scratch), [session, kill_at])

    def forget(self, scratch: Path) -> None:
        self._tell(str(scratch), None)

    def close(self) -> None:
        os.close(self._pipe)
        self._process.wait()

    def _tell(self, scratch: str, terms: list[float] | None) -> None:
        # One short write is atomic, so no lock is needed. The agent notices a dead watchdog through `alive`.
        with suppress(BrokenPipeError):
            os.write(self._pipe, json.dumps([scratch, terms]).encode() + b"\n")


def main() -> None:
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, signal.SIG_IGN)
    commands: dict[str, tuple[int, float]] = {}
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as pipe:
        while True:
            if select.select([pipe], [], [], 0.1 if commands else None)[0]:
                if not (line := pipe.readline()):
                    break
                scratch, terms = json.loads(line)
                commands.pop(scratch, None)
                if terms:
                    commands[scratch] = terms
            for scratch, (session, kill_at) in list(commands.items()):
                if time.monotonic() >= kill_at:
                    signal_all(session, signal.SIGKILL)
                    if not live_groups(session):
                        del commands[scratch]
    for session, _ in commands.values():
        signal_all(session, signal.SIGKILL)
    for scratch in commands:
        shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    main()
