"""A custom resource that refuses its stack's deletion while a subsystem in another stack is enlisted.

Every entry_worker imports the recruiter's topic. That alone stops only the deletion of the nested stack that exports
it, by which time the schedule and the alerts are gone. And an import does not cross accounts, so for subscribers in
others this also refuses an update that would replace the topic or rename the recruiter.
"""

import json
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any
from urllib.request import Request, urlopen

import boto3
from aws_lambda_powertools import Logger
from botocore.config import Config
from botocore.exceptions import ClientError

from recruiter.contract.errors import some
from recruiter.contract.limits import clip
from recruiter.recruiting.accounts import account_of
from recruiter.recruiting.roll_call import subscribed_functions
from recruiter.store.bucket import error_code

if TYPE_CHECKING:
    from mypy_boto3_cloudformation import CloudFormationClient
    from mypy_boto3_cloudformation.type_defs import StackTypeDef

logger = Logger()
_CONFIG = Config(retries={"mode": "standard", "max_attempts": 5})
_NAMED = 5
_REASON_CHARS = 1000  # A reply holds 4,096 bytes.


def handler(event: dict[str, Any], _context: object) -> None:
    try:
        refusal = _refusal(event)
    except Exception as error:  # CloudFormation learns nothing from a crash, and only waits.
        logger.exception("Could not list the subsystems")
        refusal = f"Could not tell whether subsystems are enlisted. Try again. {error}"
    reply = {key: event[key] for key in ("StackId", "RequestId", "LogicalResourceId")} | {
        "PhysicalResourceId": "guard",  # Constant, so that no update replaces it.
        "Status": "FAILED" if refusal else "SUCCESS",
        "Reason": clip(refusal or "", _REASON_CHARS),
    }
    # The URL is signed for an empty content type. If this fails, Lambda runs the event again.
    request = Request(event["ResponseURL"], json.dumps(reply).encode(), {"Content-Type": ""}, method="PUT")
    urlopen(request, timeout=20).close()


def _refusal(event: dict[str, Any]) -> str | None:
    change, new = event["RequestType"], event["ResourceProperties"]
    old = event.get("OldResourceProperties", new)
    if change != "Delete" and all(old.get(name) in (None, new.get(name)) for name in ("RecruiterName", "TopicArn")):
        return None
    stacks = boto3.client("cloudformation", config=_CONFIG)
    if next(_lineage(stacks, event["StackId"]))["StackStatus"] != f"{change.upper()}_IN_PROGRESS":
        return None  # It is a rollback, or only the guard is going.
    own = _in_this_account(stacks, event["StackId"], old["RecruiterName"]) if change == "Delete" else None
    return own or _in_other_accounts(old, "deleted" if change == "Delete" else "changed")


def _in_other_accounts(properties: dict[str, str], verb: str) -> str | None:
    if not (topic := properties.get("TopicArn")):
        return None
    pages = boto3.client("sns", config=_CONFIG).get_paginator("list_subscriptions_by_topic").paginate(TopicArn=topic)
    try:
        functions = subscribed_functions(entry for page in pages for entry in page["Subscriptions"])
    except ClientError as error:
        if error_code(error) != "NotFound":
            raise
        return None
    if not (others := list(filter(account_of, functions))):
        return None
    return (
        f"Nothing was {verb}, because subsystems are enlisted with {properties['RecruiterName']} from other accounts. "
        f"Delete their stacks first, or unsubscribe them: {some(others, _NAMED, ', ')}."
    )


def _in_this_account(stacks: "CloudFormationClient", ours: str, recruiter: str) -> str | None:
    lineages = (list(_lineage(stacks, name)) for name in _importers(stacks, f"recruit-{recruiter}-topic-arn"))
    others = (lineage[-1]["StackName"] for lineage in lineages if all(each["StackId"] != ours for each in lineage))
    if not (named := list(islice(others, _NAMED))):
        return None
    return (
        f"Nothing was deleted, because subsystems are enlisted with {recruiter}. Delete their stacks first: "
        f"{', '.join(dict.fromkeys(named))}{' and any others' * (len(named) == _NAMED)}."
    )


def _importers(stacks: "CloudFormationClient", export: str) -> Iterator[str]:
    try:
        for page in stacks.get_paginator("list_imports").paginate(ExportName=export):
            yield from page["Imports"]
    except ClientError as error:
        if error_code(error) != "ValidationError":  # That is how CloudFormation says that there are none.
            raise


def _lineage(stacks: "CloudFormationClient", name: str | None) -> Iterator["StackTypeDef"]:
    """The stack, and then each that it is nested in."""
    while name:
        [stack] = stacks.describe_stacks(StackName=name)["Stacks"]
        yield stack
        name = stack.get("ParentId")
