"""`recruit new`: a subsystem that needs nothing from this repository. Its files are the templates beside this one."""

import re
import shutil
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from recruit.errors import Usage
from recruit.templates import STACKS
from recruiter.contract import JobType

NAMES_TOGETHER = 55  # Lambda allows 64 characters for recruit_<Recruiter>_<Subsystem>.


def write_subsystem(folder: Path, recruiter: str, job_type: JobType) -> str:
    """Returns the subsystem's name."""
    name = folder.resolve().name.replace("_", "-")
    for what, value in (("DIR's name", name), ("--recruiter", recruiter)):
        if not re.fullmatch(r"[A-Za-z0-9-]+", value):
            raise Usage(f"{what} must be letters, digits and hyphens (got {value})")
    if len(name + recruiter) > NAMES_TOGETHER:
        raise Usage(
            f"{name} and {recruiter} may have {NAMES_TOGETHER} characters together, not {len(name + recruiter)}"
        )

    environment = Environment(
        loader=FileSystemLoader([Path(__file__).with_name(kind) for kind in (job_type, "common")]),
        undefined=StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
    )
    facts = {"name": name, "recruiter": recruiter, "job_type": job_type}
    files = {
        template.removesuffix(".jinja"): environment.get_template(template).render(facts)
        for template in environment.list_templates(extensions=["jinja"])
    }
    copied = ["entry_worker", *["command_queue"] * (job_type == "command")]
    if taken := [path for path in (*files, *copied) if (folder / path).exists()]:
        raise Usage(f"{folder / taken[0]} exists already, so nothing was written")

    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(content, encoding="utf-8")
    litter = shutil.ignore_patterns("__pycache__", ".aws-sam", "samconfig.toml")
    for application in copied:
        shutil.copytree(STACKS / application, folder / application, ignore=litter)
    return name
