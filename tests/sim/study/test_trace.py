"""Reading a trace, however a spreadsheet saved it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hostler_sim.study.trace import MAX_ROWS, TracedJob, TraceError, read_trace, write_trace

HEADER = "queued_at,duration_seconds,labels,repository\n"
FIRST = "2026-01-05T09:00:00Z,480,self-hosted linux,acme/app\n"
SECOND = "2026-01-05T09:00:30Z,12.5,gpu,acme/ml\n"
JOBS = [
    TracedJob(1_767_603_600.0, 480.0, ("linux", "self-hosted"), "acme/app"),
    TracedJob(1_767_603_630.0, 12.5, ("gpu",), "acme/ml"),
]


def read(tmp_path, content):
    path = tmp_path / "jobs.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_trace(path)


@pytest.mark.parametrize(
    "text",
    [
        HEADER + FIRST + SECOND,
        "\ufeff" + (HEADER + FIRST + SECOND).replace("\n", "\r\n"),
        "\n" + HEADER + SECOND + ",,,\n\n" + FIRST,
        (HEADER + FIRST + SECOND).replace(",", ";").replace("12.5", "12,5"),
        (HEADER + FIRST + SECOND).replace(",", "\t"),
        (HEADER + FIRST + SECOND).replace("T", " ").replace("Z", ""),
        "CI jobs, January;;;\r\nBy repository\r\n\r\n"
        + (HEADER + FIRST + SECOND).replace(",", ";"),
        "Repository,Note,LABELS,Duration Seconds,Queued_At,\n"
        'Acme/App,"a, b",Linux  Self-Hosted,480.0,2026-01-05T10:00:00+01:00,\n'
        "acme/ml,, gpu ,1.25E+01,2026-01-05T09:00:30.000Z,\n",
    ],
    ids=[
        "plain",
        "bom-crlf",
        "gaps-unsorted",
        "semicolons",
        "tabs",
        "no-zones",
        "title",
        "rearranged",
    ],
)
def test_the_same_jobs_come_from_every_form(tmp_path, text):
    assert read(tmp_path, text) == JOBS


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("01/02/2026 09:00,1,x,a/b", "line 3, column queued_at: expected an ISO 8601"),
        ("2026-01-05,1,x,a/b", "line 3, column queued_at: expected an ISO 8601"),
        ("2026-01-05T09:00:00,1,x,a/b", "line 3, column queued_at: some times name their zone"),
        ('2026-01-05T09:00Z,"1,200",x,a/b', "line 3, column duration_seconds: expected a number"),
        ("2026-01-05T09:00Z,-5,x,a/b", "line 3, column duration_seconds: expected a number"),
        ("2026-01-05T09:00Z,nan,x,a/b", "line 3, column duration_seconds: expected a number"),
        ("2026-01-05T09:00Z,1e999,x,a/b", "line 3, column duration_seconds: expected at most"),
        ("2026-01-05T09:00Z,1,,a/b", "line 3, column labels: expected labels"),
        ("2026-01-05T09:00Z,1,x,y,a/b", "line 3, column 5: is beyond the header's last"),
        ("2026-01-05T09:00Z,1,x", "line 3, column repository: expected owner/name"),
        ('2026-01-05T09:00Z,1,"x,a/b', "line 3: not valid CSV"),
    ],
)
def test_a_bad_value_names_its_line_and_column(tmp_path, row, message):
    with pytest.raises(TraceError, match=message):
        read(tmp_path, HEADER + FIRST + row)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "line 1: expected the header"),
        (HEADER, "has no jobs"),
        (FIRST + HEADER + SECOND, "line 1: a row stands above the header on line 2"),
        ("Jobs\n\n" + HEADER + "soon,1,x,a/b", "line 4, column queued_at"),
        (HEADER.replace("labels", "tags") + FIRST, "it lacks labels"),
        ("Labels," + HEADER + "x," + FIRST, "line 1, column labels: is given twice"),
        ((HEADER + FIRST).replace(",", ";").replace("480", "1.200"), "may group thousands"),
        ((HEADER + FIRST).encode() + b"caf\xe9", "line 3 is not UTF-8"),
    ],
)
def test_a_file_that_is_no_trace_is_refused(tmp_path, content, message):
    with pytest.raises(TraceError, match=message):
        read(tmp_path, content)


def test_too_many_rows_are_refused_before_any_is_parsed(tmp_path):
    with pytest.raises(TraceError, match="more than 1,000,000 rows"):
        read(tmp_path, HEADER + "x\n" * (MAX_ROWS + 1))


jobs = st.builds(
    TracedJob,
    st.integers(1_700_000_000, 1_800_000_000).map(float),
    st.integers(0, 100_000).map(lambda eighths: eighths / 8),
    st.sets(st.text('ab-";=é', min_size=1), min_size=1).map(lambda labels: tuple(sorted(labels))),
    st.sampled_from(["acme/app", "a/b.c"]),
)


@given(st.lists(jobs, min_size=1, max_size=5))
def test_what_is_written_is_read_back(tmp_path_factory, written):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    write_trace(written, path)

    assert read_trace(path) == sorted(written)
