"""The subsystem's command queue."""

from __future__ import annotations

import re
from functools import cached_property
from typing import TYPE_CHECKING

from recruit.agent.errors import AWS_ERRORS
from recruit.agent.log import log
from recruit.errors import Usage
from recruiter.api import Arn

if TYPE_CHECKING:
    from mypy_boto3_sqs import SQSClient
    from mypy_boto3_sqs.type_defs import MessageTypeDef

# Short enough to see a poll out when stopping. SQS would hand an abandoned one a message, and so hide it for a while.
POLL_SECONDS = 3
BATCH = 10


def parse_queue_arn(text: str) -> Arn:
    if not re.fullmatch(r"arn:aws[a-z-]*:sqs:[a-z]+(-[a-z0-9]+)+:\d{12}:[\w-]+(\.fifo)?", text):
        raise Usage(f"--queue must look like arn:aws:sqs:REGION:ACCOUNT:NAME.fifo, not {text!r}.")
    return Arn.parse(text)


class Queue:
    def __init__(self, sqs: SQSClient, arn: Arn) -> None:
        self._sqs = sqs
        self.arn = arn

    @cached_property
    def url(self) -> str:
        return self._sqs.get_queue_url(QueueName=self.arn.name, QueueOwnerAWSAccountId=self.arn.account)["QueueUrl"]

    def receive(self, most: int) -> list[MessageTypeDef]:
        reply = self._sqs.receive_message(QueueUrl=self.url, MaxNumberOfMessages=most, WaitTimeSeconds=POLL_SECONDS)
        return reply.get("Messages", [])

    def delete(self, message: MessageTypeDef) -> None:
        """A failure is harmless: the message comes again, and meets its pickup or a dead token."""
        try:
            self._sqs.delete_message(QueueUrl=self.url, ReceiptHandle=message["ReceiptHandle"])
        except AWS_ERRORS as error:
            log.warning("could not delete message %s: %s", message["MessageId"], error)

    def give_back(self, message: MessageTypeDef) -> None:
        """A failure is harmless: the message comes again after the visibility timeout."""
        handle = message["ReceiptHandle"]
        try:
            self._sqs.change_message_visibility(QueueUrl=self.url, ReceiptHandle=handle, VisibilityTimeout=0)
        except AWS_ERRORS as error:
            log.warning("could not give message %s back: %s", message["MessageId"], error)
