"""What to tell an execution of the first release that is going when the stack is upgraded.

It keeps its old definition, and calls the new functions. It starts nothing more, keeps what its workers return, and
fails so that a resume can finish it.
"""

from collections.abc import Mapping
from typing import Any

from recruiter.contract import limits
from recruiter.contract.errors import RunError, failure
from recruiter.steps.context import Context, ToReport
from recruiter.store.ledger import Ledger

UPGRADED = failure(RunError.UPGRADED, "The recruiter was upgraded while this run was going")


def is_caught(event: Mapping[str, Any]) -> bool:
    return "polls" in event or "stage" in event or "stage" in event.get("ticket", ())


def wind_up(context: Context, event: Mapping[str, Any]) -> dict[str, Any]:
    if not (ticket := event.get("ticket")):
        return ToReport(refusal=UPGRADED).model_dump(mode="json")
    # A state machine's result and a command's are kept elsewhere too, and a resume finds them there.
    if (
        "Payload" in event.get("reply", ())
        and len(body := limits.encode(event["reply"]["Payload"])) <= limits.RESULT_BYTES
    ):
        Ledger(context.store, ticket["run_id"]).keep_result(ticket["subsystem"], ticket["shard"], body)
    return {"job_type": "none", "next": "done"}
