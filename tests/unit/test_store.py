import pytest
from botocore.exceptions import ClientError

from recruiter.parallel import in_parallel
from recruiter.store.bucket import CLIENT_CONFIG, TRIES, Store
from recruiter.store.records import Link
from tests.unit.wire import BUCKET, CONFLICT, lose_first_reply, refusal, reply_with, requests

OURS, THEIRS = Link(run_id="ours"), Link(run_id="theirs")


@pytest.fixture
def store(session):
    return Store(session.client("s3", config=CLIENT_CONFIG), BUCKET)


def test_the_first_record_stands(store):
    assert [store.write_once("key", THEIRS), store.write_once("key", OURS), store.read("key", Link)] == [THEIRS] * 3


def test_a_409_is_tried_again_and_does_not_mean_that_the_key_is_taken(store, pauses):
    reply_with(store.s3.meta.events, "PutObject", CONFLICT, CONFLICT)
    assert store.put_once("key", b"1") is True
    assert (store.get("key"), len(pauses)) == (b"1", 2)


def test_after_a_409_the_writer_that_won_stands(store, pauses):
    store.write_once("key", THEIRS)
    reply_with(store.s3.meta.events, "PutObject", CONFLICT)
    assert store.write_once("key", OURS) == THEIRS


def test_endless_409s_are_raised(store, pauses):
    reply_with(store.s3.meta.events, "PutObject", *[CONFLICT] * TRIES)
    with pytest.raises(ClientError, match="ConditionalRequestConflict"):
        store.write_once("key", OURS)


def test_a_412_from_our_own_retried_write_gives_our_own_record(store):
    statuses = lose_first_reply(store.s3, "PutObject")
    assert store.write_once("key", OURS) == OURS
    assert statuses == [200, 412]


def test_a_denial_is_neither_a_taken_key_nor_a_missing_record(store):
    assert store.find("key", Link) is None
    for operation, call in (
        ("PutObject", lambda: store.write_once("key", OURS)),
        ("GetObject", lambda: store.find("key", Link)),
    ):
        reply_with(store.s3.meta.events, operation, refusal(403, "AccessDenied"))
        with pytest.raises(ClientError, match="AccessDenied"):
            call()


def test_a_listing_is_paged_and_keeps_to_its_prefix(store):
    keys = [f"run/{number}" for number in range(7)]
    for key in [*keys, "run-2/0"]:
        store.put_once(key, b"1")
    pages = requests(store.s3.meta.events, "ListObjectsV2", MaxKeys=3)
    assert [entry.key for entry in store.listing("run/")] == keys
    assert len(pages) == 3


def test_a_keys_first_version_is_found_even_on_a_later_page(store):
    for body in (b"first", b"second", b"third"):
        for key in ("answers/a", "answers/b"):
            store.s3.put_object(Bucket=BUCKET, Key=key, Body=body)
    pages = requests(store.s3.meta.events, "ListObjectVersions", MaxKeys=2)
    found = [(entry.key, entry.size, store.get(entry.key, entry.version)) for entry in store.first_versions("answers/")]
    assert found == [("answers/a", 5, b"first"), ("answers/b", 5, b"first")]
    assert len(pages) >= 3


def test_parallel_reads_keep_their_order_and_do_not_run_far_ahead():
    source = iter(range(10_000))
    doubled = in_parallel(lambda number: 2 * number, source)
    assert [next(doubled) for _ in range(300)] == list(range(0, 600, 2))
    assert next(source) < 1000
    doubled.close()


def test_a_wrong_404_hides_neither_a_record_that_must_exist_nor_one_that_is_looked_for(store, pauses):
    store.write_once("key", OURS)
    for read in (store.read, store.find):
        reply_with(store.s3.meta.events, "GetObject", *[refusal(404, "NoSuchKey")] * 3)
        assert read("key", Link) == OURS
