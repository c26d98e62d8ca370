"""A month's costs as CSV."""

import csv
import io
import re

from hostler_scaler.ledger.document import CostReport, Grouping

# Where a formula could begin. Some spreadsheets also start a cell after a semicolon or a tab.
_FORMULA = re.compile(r"^(?=[\t\r\n])|(?:^|(?<=[;\t\r\n]))(?=[ \"]*[=+\-@])")


def as_csv(report: CostReport) -> str:
    has_repository = report.by == Grouping.WORKFLOW
    text = io.StringIO()
    writer = csv.writer(text)
    columns = [report.by, "jobs", "job_usd", "overhead_usd", "total_usd"]
    writer.writerow(columns + ["repository"] * has_repository)
    for row in report.rows:
        dollars = (f"{usd:.2f}" for usd in (row.job_usd, row.overhead_usd, row.total_usd))
        cells = [_as_text(row.name), row.jobs, *dollars]
        writer.writerow(cells + [_as_text(row.repository or "")] * has_repository)
    return text.getvalue()


def _as_text(name: str) -> str:
    """Anyone who can name a workflow could otherwise run a formula in finance's spreadsheet."""
    return _FORMULA.sub("'", name)
