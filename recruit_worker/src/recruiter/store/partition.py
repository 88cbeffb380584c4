"""One partition of the DynamoDB table: its items by name, among them the task tokens of those who sleep on it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from botocore.exceptions import ClientError

from recruiter.store.bucket import error_code

if TYPE_CHECKING:
    from mypy_boto3_dynamodb import DynamoDBClient

Item = Mapping[str, Any]
KEPT = timedelta(days=366)  # as long as an execution can last
REFUSED = "ConditionalCheckFailedException"


@dataclass(frozen=True)
class Partition:
    dynamodb: "DynamoDBClient"
    table: str
    name: str
    since: datetime

    def add_sleeper(self, rank: str, token: str) -> tuple[str, str]:
        self._put(name := f"sleeper {rank}", {"task_token": {"S": token}})
        return name, token

    def sleepers(self) -> Iterator[tuple[str, str]]:
        """Each one's name and task token, by rank."""
        pages = self.dynamodb.get_paginator("query").paginate(
            TableName=self.table,
            KeyConditionExpression="board = :board AND begins_with(entry, :sleeper)",
            ExpressionAttributeValues={":board": self._key("")["board"], ":sleeper": {"S": "sleeper "}},
            ConsistentRead=True,
            PaginationConfig={"PageSize": 100},
        )
        return ((item["entry"]["S"], item["task_token"]["S"]) for page in pages for item in page["Items"])

    def remove_sleeper(self, name: str) -> None:
        self.dynamodb.delete_item(TableName=self.table, Key=self._key(name))

    @property
    def _expiry(self) -> Any:
        return {"N": f"{(self.since + KEPT).timestamp():.0f}"}

    def _key(self, entry: str) -> dict[str, Any]:
        return {"board": {"S": self.name}, "entry": {"S": entry}}

    def _get(self, entry: str) -> Item:
        return self.dynamodb.get_item(TableName=self.table, Key=self._key(entry), ConsistentRead=True).get("Item", {})

    def _put(self, entry: str, item: Item, **condition: Any) -> bool:
        """False if the condition did not hold."""
        whole = {**self._key(entry), **item, "expires": self._expiry}
        try:
            self.dynamodb.put_item(TableName=self.table, Item=whole, **condition)
        except ClientError as error:
            if error_code(error) != REFUSED:
                raise
            return False
        return True
