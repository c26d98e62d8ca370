from hostler.operating.status import describe_status
from hostler.operating.why import describe_job
from hostler_scaler.status.document import Status
from hostler_shared.api.jobs import JobView
from tests.support.scenario import scenario

OLD = {"subject": "linux", "cause": "quota", "text": "at a quota"}
NEW = {"subject": "pool", "cause": "aws_denied", "text": "denied", "remedy": "Allow\x1b[2J it."}
SHOWN = """
  pool   aws_denied  denied
    Allow\\x1b[2J it.
  linux  quota       at a quota

"""


@scenario
async def test_status_and_why_print_each_concern_with_its_remedy_if_it_has_one(story):
    async with story.hostler():
        (job,) = await story.start(story.queue())
        status, view = await story.get("/v1/status"), await story.job(job)
    concerns = {"concerns": [NEW, OLD]}

    assert f"Needs attention{SHOWN}" in describe_status(Status.model_validate(status | concerns))
    assert f"holding it up{SHOWN}" in describe_job(JobView.model_validate(view | concerns))
    del view["concerns"]  # as an older server answers
    assert "holding" not in describe_job(JobView.model_validate(view))
