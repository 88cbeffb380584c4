import pytest
from hypothesis import given
from hypothesis import strategies as st

from recruiter.contract import Options
from recruiter.contract.errors import Refusal, RunError
from recruiter.dates.request import afresh, as_resume, parse
from recruiter.store.records import Round
from tests.rules.build import a_plan, a_run, applicant, nested, seeded

scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8)


def refusal(function, *arguments, **options):
    with pytest.raises(Refusal) as caught:
        function(*arguments, **options)
    assert caught.value.failure.type == RunError.INVALID_INPUT
    return caught.value.failure.message


def test_an_empty_input_has_the_documented_defaults():
    payload, options = parse({})
    assert payload == {}
    assert (options.deadline_seconds, options.min_applicants, options.max_concurrency) == (180, 1, 40)
    assert (options.expect, options.tolerate, options.timeout_seconds, options.dry_run) == ([], 0, None, False)
    assert (options.resume, options.rerun, options.force) == (None, [], False)


@seeded
@given(st.dictionaries(st.text().filter(lambda key: key != "recruit"), values, max_size=4))
def test_workers_get_the_input_unchanged_less_the_reserved_key(payload):
    assert repr(parse(payload | {"recruit": {"dry_run": True}})[0]) == repr(payload)  # To ==, 1 is 1.0 and True.


@pytest.mark.parametrize(
    ("name", "value", "rule", "shown"),
    [
        ("dryrun", True, "not a known field", "true"),
        ("dry_run", "true", "boolean", '"true"'),
        ("dry_run", 1, "boolean", "1"),
        ("deadline_seconds", "60", "integer", '"60"'),
        ("deadline_seconds", 0, "greater than or equal to 1", "0"),
        ("deadline_seconds", 10**6, "less than or equal to", "1000000"),
        ("min_applicants", -1, "greater than or equal to 0", "-1"),
        ("min_applicants", True, "integer", "true"),
        ("expect", "billing", "array", '"billing"'),
        ("expect", ["billing", "請求 書"], "pattern", '"請求 書"'),
        ("tolerate", -1, "greater than or equal to 0", "-1"),
        ("tolerate", 0.1, "integer", "0.1"),
        ("tolerate", "10", "pattern", '"10"'),
        ("tolerate", "101%", "pattern", '"101%"'),
        ("tolerate", "10%\n", "pattern", r'"10%\n"'),
        ("tolerate", ["billing", 2], "string", "2"),
        ("only", "billing", "array", '"billing"'),
        ("skip", [""], "pattern", '""'),
        ("rerun", ["billing/"], "pattern", '"billing/"'),
        ("max_concurrency", 0, "greater than or equal to 1", "0"),
        ("max_concurrency", None, "integer", "null"),
        ("timeout_seconds", 0, "greater than or equal to 1", "0"),
        ("resume", "a/b", "pattern", '"a/b"'),
        ("resume", "", "pattern", '""'),
        ("redo", "yes", "boolean", '"yes"'),
        ("stale", 1, "boolean", "1"),
        ("unlisted", "remove", "'keep' or 'drop'", '"remove"'),
    ],
)
def test_a_bad_option_is_refused_with_the_field_the_rule_and_the_value(name, value, rule, shown):
    message = refusal(parse, {"recruit": {name: value}})
    assert message.startswith(f"recruit.{name}: ")
    assert rule in message
    assert f"(got {shown})" in message


def test_every_bad_option_is_named_at_once():
    message = refusal(parse, {"recruit": {"dry_run": "yes", "max_concurrency": 0}})
    assert "recruit.dry_run: " in message
    assert "recruit.max_concurrency: " in message


@pytest.mark.parametrize(("value", "shown"), [([1], "[1]"), ("text", '"text"'), (None, "null"), (7, "7")])
def test_the_input_and_the_options_must_be_objects(value, shown):
    for field, message in (("input", refusal(parse, value)), ("recruit", refusal(parse, {"recruit": value}))):
        assert message.startswith(f"{field}: ")
        assert "object" in message
        assert f"(got {shown})" in message


def test_the_input_may_be_16_kib_of_utf_8():
    text = "あ" * 5458 + "xx"  # With {"a":""} around it, 16,384 bytes.
    assert parse({"a": text})[0] == {"a": text}
    assert "input: must be at most 16384 bytes (got 16385)" in refusal(parse, {"a": text + "x"})


def test_an_input_is_refused_before_it_is_too_deep_to_read_back():
    plan = a_plan(applicant("a", shards=[{"key": "k", "params": nested(190)}]))
    deepest = Round(run=a_run(input=parse({"a": nested(189)})[0]), plan=plan, todo={})
    assert Round.model_validate_json(deepest.model_dump_json()) == deepest
    assert refusal(parse, {"a": nested(190)}) == "input: must be nested at most 190 levels deep (got 191)"


def first(input=None, **options):
    return afresh(a_run(input=input, **options), "{}")


def resumed(earlier, given=None, schedule_input="{}", **options):
    run = as_resume(a_run("second", given, resume="first", **options), earlier, earlier, schedule_input)
    return run.input, run.options


def test_a_resume_has_the_same_input_and_the_same_options_unless_given_again():
    earlier = first(input={"day": 1}, tolerate=3, max_concurrency=2, timeout_seconds=60, expect=["a"])
    payload, options = resumed(earlier, tolerate=0, timeout_seconds=None)
    assert payload == {"day": 1}
    assert (options.tolerate, options.timeout_seconds, options.max_concurrency, options.expect) == (0, None, 2, ["a"])


def test_a_resume_inherits_no_order_to_redo_to_publish_or_to_force():
    earlier = first({"day": 1}, force=True, rerun=["a"], redo=True, stale=True, publish=True)
    assert resumed(earlier)[1] == Options(resume="first")


def test_a_resume_of_a_dates_run_has_schedule_inputs_options_as_they_are_now_beneath_those_that_were_given():
    earlier = afresh(a_run(standing=True, tolerate=1), '{"recruit": {"max_concurrency": 2}}')
    _, options = resumed(earlier, schedule_input='{"recruit": {"max_concurrency": 3, "tolerate": 2}}')
    assert (options.max_concurrency, options.tolerate) == (3, 1)


def test_a_resume_may_repeat_the_input():
    assert resumed(first(input={"day": 1}), {"day": 1})[0] == {"day": 1}


@pytest.mark.parametrize(("given", "key"), [({"day": 2}, "day"), ({"day": 1, "tenant": None}, "tenant")])
def test_a_resume_with_other_input_is_refused_naming_the_key(given, key):
    assert f"(it differs in: {key})" in refusal(resumed, first(input={"day": 1}), given)
