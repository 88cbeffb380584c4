import json
import os
from typing import Any

import boto3


def handler(event: Any, context: Any) -> None:
    recruitment = json.loads(event["Records"][0]["Sns"]["Message"])
    key = f"{recruitment['answer_prefix']}{context.function_name}.json"
    answer = {"arn": os.environ["WORKER_ARN"], "job_type": "lambda"}
    boto3.client("s3").put_object(Bucket=recruitment["bucket"], Key=key, Body=json.dumps(answer))
