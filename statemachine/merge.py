"""Calling the aggregator, and the rounds of a merge in parts."""

from statemachine import retries
from statemachine.language import States, catch, catch_even_too_large, choice, distributed_map, service, task

INVOKE = service("lambda:invoke")
FAILED = catch("Write Report", ResultPath="$.aggregator_error")

PART: States = {
    "Merge Part": task(
        None,
        INVOKE,
        {"FunctionName.$": "$.aggregator_arn", "Payload": {"step": "merge_part", "item.$": "$.item"}},
        ResultPath=None,
        Retry=[retries.FUNCTION_NOT_STARTED, retries.never("BadExport", "TooMuchData"), retries.briefly("States.ALL")],
        End=True,
    )
}

MERGE: States = {
    "Aggregate": task(
        None,
        INVOKE,
        {"FunctionName.$": "$.aggregator_arn", "Payload.$": "$.aggregation"},
        ResultPath="$.aggregator_reply",
        Retry=[retries.FUNCTION_NOT_STARTED, retries.briefly(*retries.BROKEN_CALL)],
        Catch=[
            catch("Merge In Parts", "MergeInParts", ResultPath=None),
            *catch_even_too_large("Write Report", "$.aggregator_error"),
        ],
        Next="Write Report",
    ),
    "Merge In Parts": {
        "Type": "Pass",
        "Comment": "Integration's aggregator has measured the exports, and found them too large for one invocation.",
        "Result": {"Payload": {"next": "measure"}},
        "ResultPath": "$.aggregator_reply",
        "Next": "Next Merge Round",
    },
    "Next Merge Round": task(
        "Lay out the rounds in turn: survey the files, write the parts, join them. Then commit the tables.",
        INVOKE,
        {
            "FunctionName.$": "$.aggregator_arn",
            "Payload": {
                "step": "next_merge_round",
                "aggregation.$": "$.aggregation",
                "done.$": "$.aggregator_reply.Payload.next",
            },
        },
        ResultPath="$.aggregator_reply",
        Retry=[
            retries.FUNCTION_NOT_STARTED,
            retries.never("BadExport", "TooMuchData", "PartFailed"),
            retries.briefly("States.ALL"),
        ],
        Catch=[FAILED],
        Next="Merged?",
    ),
    "Merged?": choice({"report": "Write Report"}, otherwise="Merge Parts", by="$.aggregator_reply.Payload.next"),
    "Merge Parts": distributed_map(
        "Each child does one task of the round. Outcomes go to the bucket, and the next state judges them.",
        "part",
        "$.aggregator_reply.Payload.items_key",
        PART,
        ItemSelector={"aggregator_arn.$": "$.aggregator_arn", "item.$": "$$.Map.Item.Value"},
        MaxConcurrencyPath="$.aggregator_reply.Payload.max_concurrency",
        Retry=[retries.through_an_outage("States.ItemReaderFailed")],
        Catch=[catch("Next Merge Round", "States.ResultWriterFailed", ResultPath=None), FAILED],
        Next="Next Merge Round",
    ),
}
