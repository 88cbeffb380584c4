"""Where the AWS console shows an execution or a worker."""

import re
from urllib.parse import quote

from recruiter.api import Arn

# The isolated partitions have no public console.
_HOSTS = {
    "aws": "console.aws.amazon.com",
    "aws-cn": "console.amazonaws.cn",
    "aws-us-gov": "console.amazonaws-us-gov.com",
    "aws-eusc": "console.amazonaws-eusc.eu",
}
_ARN = re.compile(
    r"arn:[a-z-]+:[a-z]+:[a-z]+(-[a-z]+)+-[0-9]+:[0-9]{12}:"
    r"(execution:[^\s:]+:[^\s:/]+|(stateMachine|function):[\w-]+(:[\w$.-]+)?)"
)


def console_link(resource_arn: str | None) -> str | None:
    if not (resource_arn and _ARN.fullmatch(resource_arn)):
        return None
    arn = Arn.parse(resource_arn)
    page = {
        ("states", "execution"): f"v2/executions/details/{resource_arn}",
        ("states", "stateMachine"): f"statemachines/view/{arn.unqualified}",
        ("lambda", "function"): f"functions/{arn.name}",
    }.get((arn.service, arn.resource.partition(":")[0]))
    if not (page and arn.partition in _HOSTS):
        return None
    home = f"https://{arn.region}.{_HOSTS[arn.partition]}/{arn.service}/home?region={arn.region}"
    return f"{home}#/{quote(page, safe=':/')}"
