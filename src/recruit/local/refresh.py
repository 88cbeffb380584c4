"""Bringing a subsystem's stack up to date with its folder, in a fraction of the time that `sam deploy` takes.

It updates the stack, and not the function, so that aliases and substitutions follow and the next deploy is right.
"""

import contextlib
import io
import json
import time
import uuid
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from botocore.exceptions import ClientError

from recruit.errors import Problem
from recruit.local.deploy import CAPABILITIES, deploy, failure_of
from recruit.local.sandbox import Sandbox
from recruit.local.sources import PROPERTIES, Sources, files
from recruiter.api import Arn


def refresh(whole: Sandbox, entry_functions: list[str]) -> Iterator[str]:
    """Of the stacks that hold one of these functions or its worker. Yields a sentence on each thing that it does."""
    for before in Sources.noted(whole):
        sandbox = whole.in_account(before.account)
        if (
            not before.template.is_file()
            or (now := Sources.of(before.stack, before.template, before.account)) == before
        ):
            continue
        if not _holds(sandbox.client("cloudformation"), now.stack, _with_workers(sandbox, entry_functions)):
            continue
        if now.rest != before.rest or now.replaceable.keys() != before.replaceable.keys():
            yield f"Deploying {now.stack} again, since {now.template} or what it nests has changed"
            deploy(sandbox, now.template.parent, now.stack)
            continue
        edited = {name: source.path for name, source in now.replaceable.items() if source != before.replaceable[name]}
        _replace(sandbox, now.stack, edited)
        now.note(sandbox)
        yield f"Updated {', '.join(edited)} of {now.stack} from {now.template.parent}"


def _with_workers(sandbox: Sandbox, entry_functions: list[str]) -> set[str]:
    functions, names = sandbox.client("lambda"), set(entry_functions)
    for name in entry_functions:
        with contextlib.suppress(functions.exceptions.ResourceNotFoundException, KeyError, ValueError):
            worker = Arn.parse(
                functions.get_function_configuration(FunctionName=name)["Environment"]["Variables"]["WORKER_ARN"]
            )
            names |= {worker.name, worker.unqualified}
    return names


def _holds(stacks: Any, stack: str, names: set[str]) -> bool:
    try:
        resources = stacks.describe_stack_resources(StackName=stack)["StackResources"]
    except ClientError:  # It has been deleted.
        return False
    found = {each.get("PhysicalResourceId"): each["ResourceType"] for each in resources}
    nested = (name for name, kind in found.items() if name and kind == "AWS::CloudFormation::Stack")
    return bool(names & found.keys()) or any(_holds(stacks, name, names) for name in nested)


def _replace(sandbox: Sandbox, stack: str, edited: dict[str, Path]) -> None:
    s3, stacks = sandbox.client("s3"), sandbox.client("cloudformation")
    s3.create_bucket(Bucket=(bucket := f"recruit-edits-{sandbox.account or 0}"))

    def upload(body: bytes) -> str:
        s3.put_object(Bucket=bucket, Key=(key := uuid.uuid4().hex), Body=body)
        return key

    packaged = stacks.get_template(StackName=stack, TemplateStage="Original")["TemplateBody"]
    template = yaml.load(packaged, yaml.CSafeLoader) if isinstance(packaged, str) else packaged
    for logical, path in edited.items():
        resource = template["Resources"][logical]
        key = upload(path.read_bytes() if path.is_file() else _zipped(path))
        resource.setdefault("Properties", {})[PROPERTIES[resource["Type"]]] = f"s3://{bucket}/{key}"
    parameters = stacks.describe_stacks(StackName=stack)["Stacks"][0].get("Parameters", [])
    stacks.update_stack(
        StackName=stack,
        TemplateURL=f"{sandbox.endpoint}/{bucket}/{upload(json.dumps(template, default=str).encode())}",
        Parameters=[{"ParameterKey": each["ParameterKey"], "UsePreviousValue": True} for each in parameters],
        Capabilities=CAPABILITIES,
    )
    while (status := stacks.describe_stacks(StackName=stack)["Stacks"][0]["StackStatus"]).endswith("IN_PROGRESS"):
        time.sleep(0.02)
    if status != "UPDATE_COMPLETE":
        raise Problem(f"Stack {stack} was not updated: {failure_of(sandbox, stack) or status}")


def _zipped(folder: Path) -> bytes:
    with zipfile.ZipFile(body := io.BytesIO(), "w", strict_timestamps=False) as archive:
        for file in files(folder):
            archive.write(file, file.relative_to(folder))
    return body.getvalue()
