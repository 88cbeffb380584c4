"""Keeps `tables/latest.json` pointing at the newest complete output, whichever run ends last."""

import random
import time
from datetime import datetime
from typing import TYPE_CHECKING

from botocore.exceptions import ClientError

from aggregator.contract import Latest, Run

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

KEY = "tables/latest.json"

_ATTEMPTS = 10
_LOST_A_RACE = {"PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey"}


def advance(s3: "S3Client", bucket: str, latest: Latest) -> None:
    for attempt in range(1, _ATTEMPTS + 1):
        try:
            _write_unless_older(s3, bucket, latest)
            return
        except ClientError as error:
            if error.response["Error"]["Code"] not in _LOST_A_RACE or attempt == _ATTEMPTS:
                raise
        time.sleep(random.uniform(0, 0.1 * attempt))


def _write_unless_older(s3: "S3Client", bucket: str, latest: Latest) -> None:
    body = latest.model_dump_json(indent=2)
    try:
        current = s3.get_object(Bucket=bucket, Key=KEY)
    except s3.exceptions.NoSuchKey:
        s3.put_object(Bucket=bucket, Key=KEY, Body=body, ContentType="application/json", IfNoneMatch="*")
        return
    if _order(latest) >= _order(Run.model_validate_json(current["Body"].read())):
        s3.put_object(Bucket=bucket, Key=KEY, Body=body, ContentType="application/json", IfMatch=current["ETag"])


def _order(run: Run) -> tuple[datetime, datetime, str]:
    """A resume is as old as the run that it finishes: Monday's, mended on Wednesday, does not replace Tuesday's."""
    return run.run_started_at, run.started_at, run.run_id
