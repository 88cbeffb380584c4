"""The aggregators of a history. Each row is the number of the attempt that exported it."""

import json

BUCKET = "bucket"


def merge_quickly(world, event):
    """Follows the order as Integration's aggregator does, without reading any export."""
    order, folder = world.read(event["jobs_uri"]), f"tables/{event['run_id']}"
    results = [job["result"] if job["result_inlined"] else world.read(job["result_uri"]) for job in order["jobs"]]
    tables = {name: world.read(uri)["tables"][name] for name, uri in order["unchanged"].items()}
    for name in order["merge"]:
        rows = [result["work"] for result in results for export in result["exports"] if export["table"] == name]
        files = f"{folder}/{name}.csv", f"{folder}/{name}/part-00000.parquet"
        world.memory.objects.update(dict.fromkeys(files, json.dumps(rows).encode()))
        uri, parquet_uri = (f"s3://{BUCKET}/{key}" for key in files)
        tables[name] = {"uri": uri, "parquet_uris": [parquet_uri], "rows": len(rows), "columns": ["work"]}
    world.memory.objects[f"{folder}/manifest.json"] = json.dumps({"tables": tables}).encode()
    return {"manifest_uri": f"s3://{BUCKET}/{folder}/manifest.json"}


def rows_in(body):
    return json.loads(body)
