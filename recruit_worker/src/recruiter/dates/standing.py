"""The standing orders in Parameter Store: the schedule, its input, and who is paused. They never expire."""

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from pydantic import AwareDatetime

from recruiter.contract import Record
from recruiter.dates.slots import Schedule

if TYPE_CHECKING:
    from mypy_boto3_ssm import SSMClient
    from mypy_boto3_ssm.type_defs import ParameterTypeDef


class Pause(Record):
    reason: str
    paused_at: AwareDatetime


class Orders(NamedTuple):
    schedule_input: str
    paused: dict[str, Pause]
    schedule: Schedule | None


@dataclass(frozen=True)
class StandingOrders:
    ssm: "SSMClient"
    recruiter: str

    def read(self) -> Orders:
        found = self._parameters()
        paused = {
            name.removeprefix("paused/"): Pause.model_validate_json(parameter["Value"])
            for name, parameter in found.items()
            if name.startswith("paused/")
        }
        schedule = None
        if declared := found.get("schedule"):
            schedule = Schedule(**json.loads(declared["Value"]), since=declared["LastModifiedDate"])
        return Orders(found["input"]["Value"] if "input" in found else "{}", paused, schedule)

    def schedule(self) -> Schedule | None:
        return self.read().schedule

    def pause(self, subsystem: str, pause: Pause) -> None:
        value = "{" + pause.model_dump_json()[1:].replace("{", "\\u007b")  # Parameter Store takes {{ for a reference.
        self.ssm.put_parameter(Name=f"{self._path}/paused/{subsystem}", Value=value, Type="String", Overwrite=True)

    def unpause(self, subsystem: str) -> None:
        self.ssm.delete_parameters(Names=[f"{self._path}/paused/{subsystem}"])

    def _parameters(self) -> dict[str, "ParameterTypeDef"]:
        pages = self.ssm.get_paginator("get_parameters_by_path").paginate(Path=self._path, Recursive=True)
        return {each["Name"].removeprefix(f"{self._path}/"): each for page in pages for each in page["Parameters"]}

    @property
    def _path(self) -> str:
        return f"/recruit/{self.recruiter}/standing"
