"""Every limit of the recruiter. docs/limits.md derives each from an AWS quota."""

import json

from pydantic import JsonValue

KIB = 1024

INPUT_BYTES = 16 * KIB
PARAMS_BYTES = 4 * KIB
ANSWER_BYTES = 32 * KIB
PREVIOUS_BYTES = 16 * KIB
RESULT_BYTES = 200 * KIB
SMALL_RESULT_BYTES = KIB  # kept in the attempt's record too, which saves a read
REPORT_RESULTS_BYTES = 1024 * KIB
OUTPUT_RESULTS_BYTES = 32 * KIB
MESSAGE_CHARS = 2000

SUBSCRIBERS = 5_000
DEADLINE_SECONDS = 6 * 3600
STAGES = 500
SHARDS = 10_000
JOBS = 20_000
ATTEMPTS_PER_JOB = 100
ATTEMPTS_PER_RUN = 100_000
CONCURRENCY = 10_000
TIMEOUT_SECONDS = 30 * 24 * 3600
DEFERRALS = 600  # times a job may be put off, throttled or with no agent, before that costs it an attempt

HEARTBEAT_SECONDS = 60


def encode(value: JsonValue) -> bytes:
    """Compact UTF-8 JSON, the form that sizes are measured in. A lone surrogate stays a JSON escape."""
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode(errors="backslashreplace")


def clip(text: str, chars: int = MESSAGE_CHARS) -> str:
    """Shorten text that somebody else wrote, and make it fit to store."""
    text = text.encode(errors="backslashreplace").decode()
    return text if len(text) <= chars else text[: chars - 1] + "…"
