"""`hostler doctor`'s checks against the simulated GitHub and AWS, under virtual time."""

from botocore import xform_name
from pydantic import SecretStr

from hostler.doctor.examination import Examination
from hostler.environment import Environment
from hostler_sim.deployment.deployment import API_TOKEN, WEBHOOK_SECRET


async def examine(story, config, trial=None, **variables):
    """With a personal token, unless `variables` names an App."""
    secrets = {
        "api_token": SecretStr(API_TOKEN),
        "webhook_secret": SecretStr(WEBHOOK_SECRET),
        "github_token": SecretStr(story.github.token),
        "database_url": SecretStr("sqlite://"),
        "url": "http://hostler",
    }
    clients = {service: story.aws.client(service) for service in ("ec2", "ssm", "sts")}

    async def aws(service, operation, params):
        return getattr(clients[service], xform_name(operation))(**params)

    return await Examination(
        config,
        Environment.model_construct(**secrets | variables),
        story.clock,
        aws,
        github_transport=story.github.transport(),
        hostler_transport=story.deployment.http._transport if trial else None,
    ).run(trial)
