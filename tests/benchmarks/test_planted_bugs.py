"""The list of planted bugs still fits the source. `python -m benchmarks.planted_bugs` runs it."""

import pytest

from benchmarks.planted_bugs import ROOT, Result, read_bugs, verdict

BUGS = read_bugs()


@pytest.mark.parametrize("name", BUGS)
def test_a_bug_can_still_be_planted_and_its_tests_exist(name):
    bug = BUGS[name]
    source = (ROOT / bug.file).read_text()
    planted = bug.planted_in(source)
    assert planted != source
    compile(planted, bug.file, "exec")
    assert bug.tests
    for test in bug.tests:
        file, function = test.partition("[")[0].split("::")
        assert f"def {function}(" in (ROOT / file).read_text()


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        (Result("failure", "assert 2 == 1"), "caught"),
        (Result("passed", ""), "SURVIVED"),
        (Result("error", "collection failure"), "BROKEN"),
        (Result("skipped", "no initdb"), "BROKEN"),
        (Result("failure", "NameError: name 'x' is not defined"), "BROKEN"),
    ],
)
def test_a_bug_is_caught_only_if_each_of_its_tests_really_fails(second, expected):
    assert verdict([Result("failure", "assert 0"), second])[0] == expected
