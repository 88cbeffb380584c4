"""A run only brings its date up to date. Judged by the workers' own log, and by what is under published/."""

import time

import pytest

from tests.rig.account import eventually
from tests.rig.subsystems import ANY_RUN, Rig

DAY, NEXT_DAY = "2026-04-01", "2026-04-02"
RUN = "run", "--date", DAY
TENANTS = ["acme", "globex"]


def invoices(rig, amount, tenants=TENANTS, **script):
    return rig.function(shards=tenants, rows={"invoices": amount}, **script)


def each(amount):
    return [(tenant, amount) for tenant in TENANTS]


def outlast_the_rounding():
    """S3 tells when a file was written only to the second, and Recruit allows one more for the clocks."""
    time.sleep(2.1)


def test_published_rows_stay_when_their_subsystem_declines_is_left_out_or_has_left(rig):
    usage = rig.function(rows={"usage": 1})
    with rig.enlisted("ledger", "lambda", rig.outputs["SpareFunction"]):
        first = rig.typed(*RUN, a=invoices(rig, 10), b=usage, ledger={"act": {"rows": {"books": 1}}})
        assert first.said.returncode == 0

    rig.script(ANY_RUN, b=rig.function(rows={"usage": 2}))
    assert rig.recruit("backfill", "--from", DAY, "--to", DAY, "--redo").returncode == 0
    assert rig.published("usage", DAY) == [("b", 2)]
    only = rig.typed("run", "--date", DAY, "--only", "b", "--publish", "--input", '{"fix": 1}', b=usage)
    assert (rig.called(only), rig.published("usage", DAY)) == ([("b", 0)], [("b", 1)])
    assert (rig.published("invoices", DAY), rig.published("books", DAY)) == (each(10), [("ledger", 1)])

    dropped = rig.typed(*RUN, "--redo", "--unlisted", "drop", b=usage)
    assert sorted(dropped.report["removed"]) == ["a/acme", "a/globex", "ledger[0]"]
    assert rig.keys("published/") == [f"published/usage/run_date={DAY}/part-00000.parquet"]


@pytest.mark.quick
def test_correcting_one_tenant_keeps_the_invoice_of_another_that_has_left_since(rig):
    def roles(tenants, amount):
        return {"a": rig.function(shards=tenants), "b": invoices(rig, amount, tenants, needs=["a"])}

    assert rig.play({"date": DAY}, **roles(TENANTS, 10)).ending == "succeeded"
    corrected = rig.typed(*RUN, "--rerun", "a/acme", **roles(["acme"], 20))
    assert (corrected.said.returncode, rig.called(corrected)) == (0, [("a", 0), ("b", 0), ("b", 1)])
    assert rig.published("invoices", DAY) == each(20)


@pytest.mark.quick
def test_resuming_a_night_that_was_corrected_since_brings_no_wrong_rows_back(rig):
    night = rig.play({"date": DAY}, a=invoices(rig, 4995, fail={1: 1}))
    assert (night.ending, rig.published("invoices", DAY)) == ("Recruit.JobsFailed", [])
    corrected = rig.typed(*RUN, "--redo", a=invoices(rig, 10))
    assert "recruit resume" not in rig.recruit("status", night.id).stdout
    resumed = rig.typed("resume", night.id, a=invoices(rig, 4995))
    assert (rig.called(corrected), rig.called(resumed)) == ([("a", 0), ("a", 1)], [])
    assert (resumed.said.returncode, rig.published("invoices", DAY)) == (0, each(10))


@pytest.mark.parametrize("ending", ["failed", "stopped"])
def test_a_file_that_the_next_date_overwrites_is_published_as_it_was(rig, ending):
    def roles(amount, **script):
        return {"a": rig.function(rows={"usage": amount}, to="fixed"), "b": rig.machine(needs=["a"], **script)}

    first = rig.play({"date": DAY}, **roles(1, **{"fail" if ending == "failed" else "hang": {0: 1}}))
    rig.await_call(first, "b")
    if ending == "stopped":
        first.stop()
    eventually(lambda: [key for key in rig.keys(f"exports/{first.id}/") if key.endswith(".json")])
    assert (first.summary["date_state"], rig.published("usage", DAY)) == (ending, [])

    assert rig.play({"date": NEXT_DAY}, **roles(2)).ending == "succeeded"
    resumed = rig.typed("resume", "--date", DAY, **roles(3))
    assert (resumed.said.returncode, rig.called(resumed)) == (0, [("b", 0)])
    assert [rig.published("usage", day) for day in (DAY, NEXT_DAY)] == [[("a", 1)], [("a", 2)]]


def test_a_part_that_a_failed_attempt_left_is_not_counted_twice(rig):
    def roles(**script):
        return {"a": rig.function(rows={"usage": 1}, to="parts", **script), "b": invoices(rig, 10)}

    failed = rig.play({"date": DAY}, **roles(fail={0: 1}))
    assert failed.ending == "Recruit.JobsFailed"
    [leftover] = rig.keys(f"exports/{failed.job('a')['job_id']}/", rig.outputs["Bucket"])
    outlast_the_rounding()
    held = rig.typed("resume", failed.id, **roles())
    assert (held.said.returncode, leftover.rpartition("/")[2] in held.said.stdout) == (1, True)
    assert (rig.published("usage", DAY), rig.published("invoices", DAY), rig.state(DAY)) == ([], each(10), "failed")

    rig.account["s3"].delete_object(Bucket=rig.outputs["Bucket"], Key=leftover)
    mended = rig.as_offered(held.said.stdout, **roles())
    assert (mended.said.returncode, rig.called(mended), rig.published("usage", DAY)) == (0, [], [("a", 1)])


def test_a_pause_reaches_a_run_that_is_going_and_holds_back_the_later_stage(rig):
    def roles(**script):
        return {"a": invoices(rig, 10, max_concurrency=1, **script), "b": rig.function(stage=2, rows={"totals": 20})}

    going = rig.play({"date": DAY}, **roles(held=True))
    rig.await_call(going, "a")
    assert rig.recruit("pause", "a", "--reason", "Its prices are wrong").returncode == 0
    try:
        time.sleep(1.1)  # A lane trusts for a second what it has read.
        rig.release(going, "a")
        assert (going.ending, rig.called(going)) == ("partial", [("a", 0)])
        meanwhile = rig.play({"date": NEXT_DAY}, **roles())
        assert (meanwhile.ending, rig.called(meanwhile), rig.keys("published/totals/")) == ("partial", [], [])
    finally:
        assert rig.recruit("unpause", "a").returncode == 0
    rest = rig.as_offered(rig.recruit("status", going.id).stdout, **roles())
    assert (rest.said.returncode, rig.called(rest)) == (0, [("a", 1), ("b", 0)])
    assert (rig.published("invoices", DAY), rig.published("totals", DAY)) == (each(10), [("b", 20)])


@pytest.mark.quick
def test_a_second_run_of_a_date_waits_for_the_first_and_does_only_what_is_left(rig):
    night = rig.play({"date": DAY}, a=invoices(rig, 10, held=[0], fail={1: 1}))
    rig.await_call(night, "a")
    second = rig.typed(*RUN, "--standing", "--detach", a=invoices(rig, 20))
    assert second.await_queueing() == f"Run {night.id} has not ended"
    rig.release(night, "a")
    assert (second.ending, rig.called(second)) == ("succeeded", [("a", 1)])
    assert rig.calls(second)[0].job["job_id"] == night.job("a", 1)["job_id"]

    third = rig.typed(*RUN, "--standing", a=invoices(rig, 30))
    assert (third.said.returncode, rig.called(third), "--redo" in third.said.stdout) == (0, [], True)
    assert rig.published("invoices", DAY) == [("acme", 10), ("globex", 20)]


def test_a_mistyped_command_leaves_its_date_as_it_was(rig):
    failed = rig.play({"date": DAY}, a=invoices(rig, 10, fail={1: 1}))
    assert failed.ending == "Recruit.JobsFailed"
    for words in ((*RUN, "--standing", "--skip", "wbe"), ("resume", "--date", DAY, "--rerun", "biling")):
        refused = rig.typed(*words, a=invoices(rig, 99))
        assert (refused.said.returncode, refused.report["error"]["code"]) == (1, "UnknownName")
        assert (refused.day, rig.called(refused)) == (DAY, [])
    assert f"Run {failed.id}" in rig.recruit("status", "--date", DAY).stdout

    rig.script(ANY_RUN, a=invoices(rig, 20))
    assert rig.recruit("backfill", "--from", DAY, "--to", DAY).returncode == 0
    assert rig.published("invoices", DAY) == [("acme", 10), ("globex", 20)]


def test_a_receipt_that_lands_after_a_forced_resume_counts(rig):
    stopped = rig.play({"date": DAY}, a=rig.function(keeps=True, held=True, rows={"usage": 1}))
    rig.await_call(stopped, "a")
    stopped.stop()
    forced = rig.typed("resume", stopped.id, "--force", a=rig.function(fail={0: 9}))
    assert (forced.said.returncode, rig.called(forced)) == (1, [("a", 0)])
    rig.release(stopped, "a")
    eventually(lambda: rig.keys(f"receipts/{stopped.id}/"))

    last = rig.typed("resume", "--date", DAY, a=rig.function(rows={"usage": 2}))
    assert (last.said.returncode, rig.called(last), rig.published("usage", DAY)) == (0, [], [("a", 1)])


def test_a_subsystem_with_run_once_is_redone_only_by_name(rig):
    def called(*words):
        run = rig.typed(*RUN, *words, a=rig.function())
        assert run.said.returncode == 0, run.said.stdout
        return [name for name, _ in rig.called(run)]

    side = "--input", '{"tenant": "acme"}'
    with rig.enlisted("mail", "lambda", rig.outputs["Function"], Needs="a", RunOnce="true"):
        assert called() == ["a", "mail"]
        assert (called("--redo"), called("--rerun", "a"), called(*side)) == (["a"], ["a"], ["a"])
        assert rig.state(DAY) == "complete"
        assert (called("--rerun", "mail"), called(*side, "--only", "mail")) == (["mail"], ["a", "mail"])


def test_a_side_run_changes_its_date_only_if_it_publishes_and_the_offered_command_mends_what_is_then_stale(rig):
    def roles(amount):
        return {"a": invoices(rig, amount), "b": rig.function(needs=["a"], rows={"totals": 2 * amount})}

    assert rig.play({"date": DAY}, **roles(10)).ending == "succeeded"
    side = *RUN, "--only", "a", "--input", '{"prices": "new"}'
    tried = rig.typed(*side, **roles(15))
    assert (rig.called(tried), rig.published("invoices", DAY)) == ([("a", 0), ("a", 1)], each(10))

    adopted = rig.typed(*side, "--publish", **roles(20))
    assert (rig.published("invoices", DAY), rig.published("totals", DAY)) == (each(20), [("b", 20)])
    assert (rig.state(DAY), adopted.summary["made_stale"], adopted.summary["alert"]) == ("stale", ["b"], True)

    mended = rig.as_offered(adopted.said.stdout, **roles(20))
    [call] = rig.calls(mended)
    assert (call.who, [result["in"] for result in call.job["previous"]["a"]]) == (("b", 0), [adopted.id] * 2)
    assert (rig.state(DAY), rig.published("totals", DAY)) == ("complete", [("b", 40)])


def test_only_a_redo_runs_a_date_that_has_expired(rig):
    assert rig.play({"date": DAY}, a=invoices(rig, 10)).summary["published"]
    s3 = rig.account["s3"]
    for entry in s3.list_objects_v2(Bucket=rig.bucket)["Contents"]:
        if entry["Size"] > 1:  # As the bucket's expiry rule has it.
            s3.delete_object(Bucket=rig.bucket, Key=entry["Key"])
    assert rig.state(DAY) == "expired"

    refused = rig.typed(*RUN, a=invoices(rig, 20))
    assert (refused.said.returncode, refused.report["error"]["code"], rig.called(refused)) == (1, "Expired", [])
    redone = rig.as_offered(refused.said.stdout, a=invoices(rig, 20))
    assert (redone.said.returncode, rig.state(DAY), rig.published("invoices", DAY)) == (0, "complete", each(20))


@pytest.fixture
def catalogued(account, tmp_path):
    database = account.unique("dates").replace("-", "_")
    yield Rig(account, tmp_path, "catalogued", CatalogDatabase=database), database
    account["glue"].delete_database(Name=database)


def test_a_partition_moves_when_its_date_is_replaced_and_its_old_files_stay(catalogued):
    rig, database = catalogued
    glue = rig.account["glue"]

    def folders():
        try:
            partitions = glue.get_partitions(DatabaseName=database, TableName="invoices")["Partitions"]
        except glue.exceptions.EntityNotFoundException:
            return {}
        bucket = f"s3://{rig.bucket}/"
        return {one["Values"][0]: one["StorageDescriptor"]["Location"].removeprefix(bucket) for one in partitions}

    def amounts(folder):
        return [row["amount"] for row in rig.rows(folder)]

    for day in (DAY, NEXT_DAY):
        assert rig.play({"date": day}, a=invoices(rig, 10)).ending == "succeeded"
    before = eventually(lambda: len(found := folders()) == 2 and found)
    assert rig.typed(*RUN, "--rerun", "a/acme", a=invoices(rig, 20)).said.returncode == 0
    after = eventually(lambda: (found := folders()) != before and found)
    assert (amounts(before[DAY]), amounts(after[DAY])) == (["10", "10"], ["20", "10"])
    assert (after[NEXT_DAY], after[DAY].startswith("published/")) == (before[NEXT_DAY], True)

    assert rig.typed(*RUN, "--redo", "--unlisted", "drop", b=rig.function()).report["removed_tables"] == ["invoices"]
    eventually(lambda: list(folders()) == [NEXT_DAY])
    assert amounts(after[DAY]) == ["20", "10"]
