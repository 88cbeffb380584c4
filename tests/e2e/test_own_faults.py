"""One of the recruiter's own functions is broken, as it may be after a first deploy."""

import contextlib

from tests.rig.account import eventually


@contextlib.contextmanager
def unable_to_import(rig, logical_id):
    functions, name = rig.account["lambda"], rig.account.physical(rig.name, logical_id)

    def set_handler(handler):
        functions.update_function_configuration(FunctionName=name, Handler=handler)
        functions.get_waiter("function_updated_v2").wait(FunctionName=name)

    handler = functions.get_function_configuration(FunctionName=name)["Handler"]
    set_handler("no_such_module.handler")
    try:
        yield
    finally:
        set_handler(handler)


def test_a_lanes_fault_shows_while_it_is_retried_and_then_ends_the_run_with_its_cause(rig):
    with unable_to_import(rig, "JobFunction"):
        run = rig.play(a=rig.function())

        def retried():
            return " ".join(rig.recruit("status", run.id).stdout.split()).partition("Next Job is being retried")[2]

        assert "no_such_module" in eventually(retried)
        assert run.ending == "Recruit.Crashed"
    assert "no_such_module" in run.execution["cause"]
    resumed = rig.resume(run, a=rig.function())
    assert (resumed.ending, rig.called(run, resumed)) == ("succeeded", [("a", 0)])


def test_a_run_that_cannot_write_its_report_names_the_cause_all_the_same(rig):
    with unable_to_import(rig, "RunFunction"):
        run = rig.play(a=rig.function())
        assert run.ending == "Recruit.Crashed"
    assert "no_such_module" in run.execution["cause"]
