"""The probes of Glue's Data Catalog."""

from botocore.exceptions import ClientError

from tests.sandbox.cloud import EVERYTHING
from tests.sandbox.probes import TRY, probe


@probe(aws=["EntityNotFoundException", "AccessDeniedException"], stock=["AccessDeniedException"] * 2)
def database_arns(cloud):
    """GetDatabase is judged by the catalog and the database."""
    granted = ["arn:aws:glue:*:*:catalog", "arn:aws:glue:*:*:database/ours"]
    caller = cloud.function(*TRY, role=cloud.role(EVERYTHING | {"Resource": granted}))
    get = {"service": "glue", "call": "get_database"}
    return [cloud.invoke(caller, get | {"request": {"Name": name}}) for name in ("ours", "theirs")]


@probe(aws=["s3://new/", "EntityNotFoundException"], stock=["InvalidAction"] * 2)
def update_partition(cloud):
    """UpdatePartition moves a partition that is there."""
    glue, table = cloud.sandbox.client("glue"), {"DatabaseName": "moves", "TableName": "t"}
    glue.create_database(DatabaseInput={"Name": "moves"})
    glue.create_table(DatabaseName="moves", TableInput={"Name": "t", "PartitionKeys": [{"Name": "day"}]})
    glue.create_partition(**table, PartitionInput={"Values": ["1"], "StorageDescriptor": {"Location": "s3://old/"}})

    def moved(day):
        partition = {"Values": [day], "StorageDescriptor": {"Location": "s3://new/"}}
        try:
            glue.update_partition(**table, PartitionValueList=[day], PartitionInput=partition)
        except ClientError as error:
            return error.response["Error"]["Code"]
        return glue.get_partition(**table, PartitionValues=[day])["Partition"]["StorageDescriptor"]["Location"]

    return [moved("1"), moved("2")]
