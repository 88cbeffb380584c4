"""What is offered for a date whose last run was a side run."""

from tests.rules.world import applies


def test_a_date_is_offered_its_finish_although_its_side_run_went_on_without_publishing(recruit):
    answers = {"a": applies(), "b": applies(on_failure="discard")}
    recruit("""run --date 2026-03-30 --input '{"tenant": "acme"}' --publish""", answers, {"b": ["fail"]})
    recruit("resume run-0")
    offered = recruit("status --date 2026-03-30").hints[-1]
    assert "--date 2026-03-30" in offered
    assert (recruit(offered).code, recruit("status --date 2026-03-30").code) == (0, 0)


def test_a_side_run_whose_shards_have_lost_their_keys_is_offered_the_one_choice_that_works(recruit):
    recruit("run --date 2026-03-30", {"a": applies(shards=["t1"])})
    held = recruit("""run --date 2026-03-30 --input '{"tenant": "acme"}' --publish""", {"a": applies(shards=2)})
    assert "--unlisted drop" in held.hints[-1]
    assert recruit(held.hints[-1]).code == 0
