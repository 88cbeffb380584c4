"""Child processes that cannot hang a test."""

import contextlib
import signal
import subprocess
from functools import partial

GRACE_SECONDS = 60


class Process(subprocess.Popen):
    """It hears Ctrl-C, which a shell's background job ignores and would hand on, and it ends with its `with` block.

    Popen would wait there for ever, even while the test's timeout passes through.
    """

    def __init__(self, command, **options):
        super().__init__(command, preexec_fn=partial(signal.signal, signal.SIGINT, signal.SIG_DFL), **options)

    def __exit__(self, failure, *details):
        try:
            if failure:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self.wait(5)
            else:
                self.wait(GRACE_SECONDS)
        finally:
            self.kill()
            super().__exit__(failure, *details)
