"""Sharing a bill out, and writing it for a spreadsheet."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hostler_scaler.ledger.document import CostReport, CostRow, Grouping
from hostler_scaler.ledger.shares import share_out
from hostler_scaler.ledger.spreadsheet import as_csv
from hostler_scaler.ledger.tally import Account, Charge

TEAMS = {"acme/pay": "payments", "acme/web": "web"}.get
POOLS = st.sampled_from(["linux", "gpu", "windows"])
USD = st.floats(0, 0.05) | st.floats(0, 1e6)
ACCOUNTS = st.builds(
    Account,
    st.just("2026-12"),
    POOLS,
    st.sampled_from(["acme/pay", "acme/web", "acme/other"]),
    st.sampled_from(["CI", "Release", ""]),
)
CHARGES = st.builds(Charge, st.integers(0, 99), st.just(0.0) | st.floats(0.001, 1e7), USD)


def figures(rows):
    return {row.name: (row.jobs, row.job_usd, row.overhead_usd, row.total_usd) for row in rows}


def test_each_pools_overhead_follows_that_pools_job_time():
    charges = [
        (Account("2026-12", "linux", "acme/pay", "CI"), Charge(3, 300, 30.0)),
        (Account("2026-12", "linux", "acme/web", "CI"), Charge(9, 100, 30.0)),
        (Account("2026-12", "gpu", "acme/other", "CI"), Charge(1, 9000, 5.0)),
    ]
    spend = {"linux": 100.0, "gpu": 6.0, "spare": 2.5}

    assert figures(share_out(spend, charges, Grouping.TEAM, TEAMS)) == {
        "payments": (3, 30, 30, 60),
        "web": (9, 30, 10, 40),
        "(no team)": (1, 5, 1, 6),
        "(no jobs)": (0, 0, 2.5, 2.5),
    }
    assert figures(share_out(spend, charges, Grouping.POOL, TEAMS))["spare"] == (0, 0, 2.5, 2.5)
    workflows = share_out(spend, charges, Grouping.WORKFLOW, TEAMS)
    assert [(row.name, row.repository) for row in workflows[:2]] == [
        ("CI", "acme/pay"),
        ("CI", "acme/web"),
    ]


@settings(max_examples=60)
@given(st.dictionaries(POOLS, USD), st.lists(st.tuples(ACCOUNTS, CHARGES), max_size=12))
def test_the_rows_add_up_to_the_bill_to_the_cent_however_they_are_grouped(spend, charges):
    for by in Grouping:
        rows = share_out(spend, charges, by, TEAMS)
        cents = [[round(100 * usd) for usd in each[1:]] for each in map(_amounts, rows)]

        assert abs(sum(total for *_, total in cents) - 100 * sum(spend.values())) <= 0.5001
        assert all(0 <= job <= total == job + overhead for job, overhead, total in cents)
        assert sum(row.jobs for row in rows) == sum(charge.jobs for _, charge in charges)


def _amounts(row):
    return row.jobs, row.job_usd, row.overhead_usd, row.total_usd


def sheet(name, by=Grouping.TEAM):
    row = CostRow(name=name, repository="-a/b", jobs=2, job_usd=1, overhead_usd=0.5, total_usd=1.5)
    period = {"month": "2026-12", "since": 0, "until": 0, "months": []}
    return as_csv(CostReport(by=by, rows=[row], total_usd=1.5, partial=False, **period))


def test_the_columns_are_named_after_the_grouping():
    assert sheet("payments").splitlines() == [
        "team,jobs,job_usd,overhead_usd,total_usd",
        "payments,2,1.00,0.50,1.50",
    ]
    assert sheet("build - test", Grouping.WORKFLOW).splitlines() == [
        "workflow,jobs,job_usd,overhead_usd,total_usd,repository",
        "build - test,2,1.00,0.50,1.50,'-a/b",
    ]


@pytest.mark.parametrize("start", ["=", "+", "-", "@", "\t", "\r", " ="])
def test_a_name_that_begins_like_a_formula_stays_text(start):
    _, row = csv.reader(io.StringIO(sheet(f"{start}SUM(A1)"), newline=""))
    assert row[0] == f"'{start}SUM(A1)"


@settings(max_examples=60)
@given(st.text('=+-@\t\r\n ";,a', min_size=1, max_size=8))
def test_no_cell_is_a_formula_whichever_separator_the_spreadsheet_expects(name):
    for separator in ",;\t":
        rows = csv.reader(io.StringIO(sheet(name), newline=""), delimiter=separator)
        assert not [cell for row in rows for cell in row if cell.startswith(tuple("=+-@"))]
