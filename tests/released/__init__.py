"""Earlier releases, to run beside this one.

Each archive is `git archive` of the folders that tests need: 0.1.0 is commit 4451931, and 0.2.0 is commit 611e10a.
"""

import importlib
import os
import sys
import tarfile
from pathlib import Path


def unpack(version, folder):
    """From `<version>.tar.gz` and, if its stacks and its command are kept apart, `<version>-stacks.tar.gz`."""
    for path in Path(__file__).parent.glob(f"{version}*.tar.gz"):
        with tarfile.open(path) as archive:
            archive.extractall(folder, filter="data")
    return folder


def environment(folder):
    """Makes `python -m recruit` the unpacked release's command."""
    return {"PYTHONPATH": os.pathsep.join(str(folder / source) for source in ("src", "recruit_worker/src"))}


def import_recruiter(folder):
    """The unpacked release's modules by name, which then work beside today's."""
    source, todays = str(folder / "recruit_worker/src"), _take_out_recruiter()
    sys.path.insert(0, source)
    try:
        importlib.import_module("recruiter.handlers")
    finally:
        sys.path.remove(source)
        modules = _take_out_recruiter()
        sys.modules.update(todays)
    return modules


def _take_out_recruiter():
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] == "recruiter"}
