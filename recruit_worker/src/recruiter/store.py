"""The bucket, as write-once records. It knows S3's habits and nothing about runs."""

import itertools
import random
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypeVar

from botocore.config import Config
from botocore.exceptions import ClientError
from pydantic import BaseModel

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

M = TypeVar("M", bound=BaseModel)
A = TypeVar("A")
B = TypeVar("B")

READERS = 16
CONFLICT_TRIES = 8
CLIENT_CONFIG = Config(
    max_pool_connections=READERS, connect_timeout=5, read_timeout=20, retries={"mode": "standard", "max_attempts": 5}
)


@dataclass(frozen=True)
class Listed:
    key: str
    size: int
    written_at: datetime
    version: str | None = None


def error_code(error: ClientError) -> str:
    return error.response.get("Error", {}).get("Code", "")


def in_parallel(read: Callable[[A], B], items: Iterable[A]) -> Iterator[B]:
    """Like `map`, in order, and never more than a few hundred results ahead of the caller."""
    remaining = iter(items)
    with ThreadPoolExecutor(READERS) as pool:
        while batch := list(itertools.islice(remaining, READERS * 16)):
            yield from pool.map(read, batch)


@dataclass(frozen=True)
class Store:
    s3: "S3Client"
    bucket: str

    def uri(self, key: str) -> str:
        return f"s3://{self.bucket}/{key}"

    def key(self, uri: str) -> str:
        return uri.removeprefix(self.uri(""))

    def put_once(self, key: str, body: bytes) -> bool:
        """False if the key was taken, which may have been by this very call, retried after a lost reply."""
        for tries in itertools.count(1):
            try:
                self.s3.put_object(
                    Bucket=self.bucket, Key=key, Body=body, ContentType="application/json", IfNoneMatch="*"
                )
                break
            except ClientError as error:
                if error_code(error) == "PreconditionFailed":
                    return False
                # A 409 means "try again", not "exists", and botocore does not retry it.
                if error_code(error) != "ConditionalRequestConflict" or tries == CONFLICT_TRIES:
                    raise
                time.sleep(random.uniform(0, 0.02 * 2**tries))
        return True

    def write_once(self, key: str, record: M) -> M:
        """Returns the record that stands: this one, or the one that was there first."""
        if self.put_once(key, record.model_dump_json().encode()):
            return record
        return self.read(key, type(record))

    def get(self, key: str, version: str | None = None) -> bytes:
        if version:
            return self.s3.get_object(Bucket=self.bucket, Key=key, VersionId=version)["Body"].read()
        return self.s3.get_object(Bucket=self.bucket, Key=key)["Body"].read()

    def read(self, key: str, model: type[M]) -> M:
        return model.model_validate_json(self.get(key))

    def find(self, key: str, model: type[M]) -> M | None:
        try:
            return self.read(key, model)
        except ClientError as error:
            if error_code(error) == "NoSuchKey":
                return None
            raise

    def listing(self, prefix: str) -> Iterator[Listed]:
        for page in self.s3.get_paginator("list_objects_v2").paginate(Bucket=self.bucket, Prefix=prefix):
            for entry in page.get("Contents", []):
                yield Listed(entry["Key"], entry["Size"], entry["LastModified"])

    def first_versions(self, prefix: str) -> list[Listed]:
        """Each key as it was first written, for writers that we cannot make write only once."""
        pages = self.s3.get_paginator("list_object_versions").paginate(Bucket=self.bucket, Prefix=prefix)
        newest_first = (version for page in pages for version in page.get("Versions", []))
        oldest = {version["Key"]: version for version in newest_first}
        return [Listed(key, v["Size"], v["LastModified"], v["VersionId"]) for key, v in oldest.items()]


@dataclass(frozen=True)
class Remembering(Store):
    """Records never change, so one that was read or written here need not be read again."""

    known: dict[str, Any] = field(default_factory=dict)

    def write_once(self, key: str, record: M) -> M:
        self.known[key] = standing = super().write_once(key, record)
        return standing

    def read(self, key: str, model: type[M]) -> M:
        if key not in self.known:
            self.known[key] = super().read(key, model)
        record: M = self.known[key]
        return record
