"""A function that uses recruit_job.py stores its own result."""

import urllib.error
import urllib.request

import pytest

from tests.rig.account import eventually


@pytest.mark.quick
def test_a_function_that_finishes_after_the_consoles_stop_is_not_run_again(rig):
    roles = {"a": rig.function(keeps=True, held=True), "b": rig.function(needs=["a"])}
    stopped = rig.play(**roles)
    rig.await_call(stopped, "a")
    stopped.stop()
    rig.release(stopped, "a")
    eventually(lambda: rig.keys(f"receipts/{stopped.id}/"))
    resumed = rig.resume(stopped, **roles)  # Its timeout is 15 minutes, and nobody waits for that.
    assert (resumed.ending, rig.called(stopped, resumed)) == ("succeeded", [("a", 0), ("b", 0)])
    assert (resumed.job("a")["result"]["in"], resumed.job("a")["repeats"]) == (stopped.id, None)


def test_a_worker_can_write_only_its_own_receipt_and_only_once(rig):
    run = rig.play(a=rig.function(keeps=True), b=rig.function())
    assert run.ending == "succeeded"
    (url,), (unused,) = ([call.job["receipt_url"] for call in rig.calls_of(run, name)] for name in "ab")
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def status(to, method="PUT", **headers):
        with pytest.raises(urllib.error.HTTPError) as refusal:
            direct.open(urllib.request.Request(to, b"{}" if method == "PUT" else None, headers, method=method))
        return refusal.value.code

    once = {"If-None-Match": "*"}
    assert status(url, **once) == 412
    assert [status(url), status(url, "GET", **once), status(unused.replace("/b/0/", "/c/0/"), **once)] == [403] * 3
    assert rig.keys(f"receipts/{run.id}/") == [f"receipts/{run.id}/a/0/1.json"]
