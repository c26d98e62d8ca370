"""The module's policies, held against the calls that the real services make in the simulator.

Which resources AWS checks for each call follows its Service Authorization Reference.
"""

import json
import re
from collections import Counter
from pathlib import Path

import pytest

import hostler_pool
from hostler_pool.agent import protocol
from hostler_shared.clock import MINUTE
from hostler_sim import virtual_time
from hostler_sim.aws.catalogue import ACCOUNT_ID, REGION
from hostler_sim.outside import SOURCES
from tests.support.doctor import examine
from tests.support.iam import Request, actions, allows, render
from tests.support.scenario import WITH_IMAGES, Story

EC2, SSM = (f"arn:aws:{service}:{REGION}:{ACCOUNT_ID}" for service in ("ec2", "ssm"))
ROLE = f"arn:aws:iam::{ACCOUNT_ID}:role/hostler-runner"
SECRET = f"arn:aws:secretsmanager:{REGION}:{ACCOUNT_ID}:secret:ghcr-AbCdEf"
REPOSITORY = f"arn:aws:ecr:{REGION}:{ACCOUNT_ID}:repository/build"
PLACE = {"name": "ci", "partition": "aws", "region": REGION, "account": ACCOUNT_ID}
POOL = render(
    "pool.json.tftpl",
    **PLACE,
    runner_role=ROLE,
    security_groups=[f"{EC2}:security-group/sg-01"],
    image_parameters=[f"arn:aws:ssm:{REGION}::parameter/aws/service/*"],
)
RUNNER = [
    render("runner.json.tftpl", **PLACE),
    render("ssm-agent.json"),
    render("ecr.json.tftpl", repositories=[REPOSITORY]),
    render("secrets.json.tftpl", secrets=[SECRET]),
]
OURS = {"hostler:deployment": "ci"}
GP3 = {"ec2:VolumeType": "gp3", "ec2:Encrypted": "true"}


def held(tags):
    return {f"aws:ResourceTag/{key}": value for key, value in tags.items()}


def asked(tags):
    keys = {"aws:TagKeys": list(tags)} if tags else {}
    return keys | {f"aws:RequestTag/{key}": value for key, value in tags.items()}


def as_machine(instance_id):
    return {
        "aws:userid": f"AROAEXAMPLE:{instance_id}",
        "ec2:SourceInstanceARN": f"{EC2}:instance/{instance_id}",
    }


def tags_in(pairs):
    return {pair["Key"]: pair.get("Value", "") for pair in pairs}


def specified(params, kind):
    wanted = [each for each in params.get("TagSpecifications", []) if each["ResourceType"] == kind]
    return tags_in(pair for each in wanted for pair in each["Tags"])


class Recorder:
    """Turns each call into IAM's requests, with the tags that its resources had before it."""

    def __init__(self, aws):
        self._aws, self._tags, self._templates = aws, {}, {}
        self.requests = []
        aws.on_call = self._record
        self._remember()

    def _record(self, service, operation, params, reply):
        action = f"{service}:{operation}"
        if action != "sts:GetCallerIdentity":  # needs no permission
            self.requests += self._requests_of(action, params)
        self._remember()

    def _remember(self):
        for table in (self._aws.instances, self._aws.volumes, self._aws.parameters):
            self._tags |= {id: dict(resource.tags) for id, resource in table.items()}

    def _requests_of(self, action, params):
        match action:
            case "ec2:CreateLaunchTemplate":
                tags = specified(params, "launch-template")
                self._templates[params["LaunchTemplateName"]] = tags, params["LaunchTemplateData"]
                return self._creation(action, "launch-template", tags)
            case "ec2:DeleteLaunchTemplate":
                tags, _ = self._templates[params["LaunchTemplateName"]]
                return [Request(action, f"{EC2}:launch-template/lt-1", held(tags))]
            case "ec2:CreateFleet":
                return self._fleet(params)
            case "ec2:RunInstances":
                return self._launch(params, specified(params, "instance"), params["SubnetId"])
            case "ssm:PutParameter":
                name = f"{SSM}:parameter{params['Name']}"
                return [Request(action, name), Request("ssm:AddTagsToResource", name)]
            case "ssm:GetParameter" | "ssm:DeleteParameter" | "ssm:DeleteParameters":
                return [self._parameter(action, each) for each in _named(params, "Name", "Names")]
            case "ssm:GetCommandInvocation":
                return [Request(action, "*")]
            case _ if re.search(":(Describe|GetProducts)", action):
                return [Request(action, "*")]
        ids = _named(params, "InstanceId", "InstanceIds", "VolumeId", "Resources")
        requests = [self._resource(action, id, tags_in(params.get("Tags", []))) for id in ids]
        assert requests, f"say which resources AWS checks for {action}"
        if action == "ssm:SendCommand":
            document = f"arn:aws:ssm:{REGION}::document/{params['DocumentName']}"
            requests.append(Request(action, document))
        if action == "ec2:CreateReplaceRootVolumeTask":
            requests += [Request(action, f"{EC2}:{kind}/*") for kind in _MADE_BY_A_RESET]
        return requests

    def _creation(self, action, kind, tags):
        made, during = f"{EC2}:{kind}/*", {"ec2:CreateAction": action.partition(":")[2]}
        tagging = [Request("ec2:CreateTags", made, asked(tags) | during)] if tags else []
        return [Request(action, made, asked(tags)), *tagging]

    def _fleet(self, params):
        (config,) = params["LaunchTemplateConfigs"]
        tags, data = self._templates[config["LaunchTemplateSpecification"]["LaunchTemplateName"]]
        template, subnet = f"{EC2}:launch-template/lt-1", config["Overrides"][0]["SubnetId"]
        instance_tags = specified(params, "instance")
        return [
            *self._creation("ec2:CreateFleet", "fleet", specified(params, "fleet")),
            *self._creation("ec2:CreateFleet", "instance", instance_tags),
            *self._creation("ec2:CreateFleet", "volume", specified(params, "volume")),
            Request("ec2:CreateFleet", template, held(tags)),
            Request("ec2:CreateFleet", f"{EC2}:subnet/{subnet}"),
            Request("ec2:RunInstances", template, held(tags)),
            *self._launch(data, instance_tags, subnet),
        ]

    def _launch(self, data, instance_tags, subnet):
        action, role = "ec2:RunInstances", data["IamInstanceProfile"]["Name"]
        passing = {"iam:PassedToService": "ec2.amazonaws.com"}
        return [
            *self._creation(action, "instance", instance_tags),
            *self._creation(action, "volume", specified(data, "volume")),
            *self._creation(action, "network-interface", {}),
            Request(action, f"arn:aws:ec2:{REGION}::image/{data['ImageId']}"),
            Request(action, f"{EC2}:subnet/{subnet}"),
            *(Request(action, f"{EC2}:security-group/{id}") for id in data["SecurityGroupIds"]),
            Request("iam:PassRole", f"arn:aws:iam::{ACCOUNT_ID}:role/{role}", passing),
        ]

    def _parameter(self, action, name):
        root = f"arn:aws:ssm:{REGION}:" if name.startswith("/aws/") else SSM
        return Request(action, f"{root}:parameter{name}", held(self._tags.get(name, {})))

    def _resource(self, action, id, tags):
        resource = self._aws.instances.get(id) or self._aws.volumes.get(id)
        context = held(self._tags.get(id, resource.tags if resource else {})) | asked(tags)
        if id.startswith("i-"):
            return Request(action, f"{EC2}:instance/{id}", context | {"ec2:InstanceID": id})
        encrypted = {"ec2:Encrypted": json.dumps(resource.spec.encrypted)} if resource else {}
        return Request(action, f"{EC2}:volume/{id}", context | GP3 | encrypted)


_MADE_BY_A_RESET = ("replace-root-volume-task", "volume")


def _named(params, *keys):
    values = [params[key] for key in keys if key in params]
    return [each for value in values for each in ([value] if isinstance(value, str) else value)]


def caller_of(request):
    """The machine whose agent made this request, or None for the pool service."""
    owner = request.context.get("aws:ResourceTag/InstanceId")
    if request.action in ("ssm:GetParameter", "ssm:DeleteParameter") and owner:
        return owner
    if (
        request.action == "ec2:CreateTags"
        and protocol.FINISHED_TAG in request.context["aws:TagKeys"]
    ):
        return request.context["ec2:InstanceID"]
    return None


async def busy_day(story):
    stock = WITH_IMAGES | {"idle": 1, "stopped": 1, "volumes": 1}
    public = "ssm:/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64"
    pools = {
        "linux": stock,
        "spot": {"market": "spot", "image": public},
        "xen": {"instance_types": ["c4.2xlarge"]},
    }
    story.aws.plant_volume(OURS)
    story.aws.plant_instance(OURS | {"hostler:pool": "linux"})
    story.aws.plant_parameter("/hostler/ci/i-0gone/token")
    recorder = Recorder(story.aws)
    async with story.hostler(pools):
        await story.stocked()
        others = [job for name in ("spot", "xen") for job in story.queue(labels=[name])]
        jobs = await story.finish(story.queue(5, seconds=10 * MINUTE) + others)
        await story.sleep(3 * MINUTE)
        jobs += await story.run(3)
        assert {story.source(job) for job in jobs} == set(SOURCES)

        await examine(story, story.deployment.config)
        await story.get("/v1/spend")
        story.aws.faults.boot_hang_rate = 1
        story.reconfigure(pools | {"spot": {"market": "spot"}})
        story.queue(labels=["spot"])
        await story.sleep(10 * MINUTE)
    return recorder.requests, story.aws


@pytest.fixture(scope="module")
def day():
    return virtual_time.run(lambda clock: busy_day(Story(clock)))


def test_the_pool_may_make_every_call_that_the_simulator_saw(day):
    requests, aws = day
    # The pool and the agent both delete parameters, so both are held to each deletion.
    its_own = [each for each in requests if "Delete" in each.action or not caller_of(each)]

    assert [each for each in its_own if not allows([POOL], each)] == []
    assert {each.action for each in its_own} >= aws.controller_operations - {
        "sts:GetCallerIdentity"
    }
    claims = [
        each for each in its_own if each.action == "ec2:CreateTags" and "/vol-" in each.resource
    ]
    assert any("aws:ResourceTag/hostler:deployment" not in each.context for each in claims)


def test_the_pool_is_allowed_nothing_that_it_does_not_use(day):
    unused = actions(POOL) - {each.action for each in day[0]}
    assert unused == {
        "iam:CreateServiceLinkedRole"
    }  # AWS makes this call, at the first spot launch


def test_the_day_covers_every_operation_in_the_pools_source(day):
    sources = Path(hostler_pool.__file__).parent.rglob("*.py")
    calls = re.compile(r'"(ec2|ssm|pricing)",\s+"([A-Z]\w+)"')
    named = {":".join(call) for path in sources for call in calls.findall(path.read_text())}

    assert len(named) > 20
    assert named <= day[1].controller_operations


def test_every_change_that_it_made_is_refused_on_what_is_not_ours(day):
    tag, tried = "aws:ResourceTag/hostler:deployment", Counter()
    for request in day[0]:
        if request.resource.startswith(EC2) and request.context.get(tag) == "ci":
            tried[request.action] += 1
            unowned = {key: value for key, value in request.context.items() if key != tag}
            for context in (unowned | held({"Name": "database"}), unowned | {tag: "other"}):
                assert not allows([POOL], Request(request.action, request.resource, context))

    assert tried.keys() >= {
        *("ec2:TerminateInstances", "ec2:StopInstances", "ec2:CreateReplaceRootVolumeTask"),
        *("ec2:DeleteVolume", "ec2:DetachVolume", "ec2:DeleteLaunchTemplate", "ssm:SendCommand"),
    }


@pytest.mark.parametrize(
    "request_",
    [
        Request("ec2:TerminateInstances", f"{EC2}:instance/i-1"),
        Request("ec2:DeleteVolume", f"{EC2}:volume/vol-1", GP3),
        Request("ec2:CreateTags", f"{EC2}:instance/i-1", asked(OURS)),
        Request("ec2:CreateTags", f"{EC2}:volume/vol-1", GP3 | asked({"a": "b"})),
        Request("ec2:CreateTags", f"{EC2}:volume/vol-1", GP3 | asked(OURS) | held({"Name": "db"})),
        Request(
            "ec2:CreateTags", f"{EC2}:volume/vol-1", GP3 | asked(OURS) | {"ec2:Encrypted": "false"}
        ),
        Request("ec2:RunInstances", f"{EC2}:instance/*"),
        Request("ec2:RunInstances", f"{EC2}:security-group/sg-database"),
        Request("iam:PassRole", f"{ROLE}-admin", {"iam:PassedToService": "ec2.amazonaws.com"}),
        Request("iam:PassRole", ROLE, {"iam:PassedToService": "lambda.amazonaws.com"}),
        Request("ssm:GetParameter", f"{SSM}:parameter/hostler/ci/i-1/token"),
        Request("ssm:DeleteParameters", f"{SSM}:parameter/hostler/ci-two/i-1/token"),
    ],
    ids=lambda each: each.action,
)
def test_the_pool_may_not(request_):
    assert not allows([POOL], request_)


def test_an_agent_may_make_its_calls_and_no_other_machine_may(day):
    requests, aws = day
    its_own = [each for each in requests if caller_of(each)]
    assert {each.action for each in its_own} == aws.agent_operations

    for each in its_own:
        for caller, allowed in ((caller_of(each), True), ("i-0neighbour", False)):
            request = Request(each.action, each.resource, each.context | as_machine(caller))
            assert allows(RUNNER, request) is allowed


@pytest.mark.parametrize(
    ("action", "resource", "context"),
    [
        ("ssm:GetParameter", f"{SSM}:parameter/hostler/ci/i-1/spent", {}),
        ("ssm:GetParameter", f"{SSM}:parameter/prod/password", held({"InstanceId": "i-1"})),
        ("ssm:PutParameter", f"{SSM}:parameter/hostler/ci/i-1/token", held({"InstanceId": "i-1"})),
        ("ec2:CreateTags", f"{EC2}:instance/i-1", asked({protocol.DATA_ORDER: "keep"})),
        ("ec2:CreateTags", f"{EC2}:instance/i-1", asked({protocol.FINISHED_TAG: "1", "a": "b"})),
        ("ec2:DeleteTags", f"{EC2}:instance/i-1", asked({protocol.FINISHED_TAG: ""})),
        ("secretsmanager:GetSecretValue", SECRET.replace("ghcr", "hostler-ci/hostler.pem"), {}),
        ("ecr:PutImage", REPOSITORY, {}),
    ],
)
def test_a_runner_may_not(action, resource, context):
    itself = as_machine("i-1") | {"ec2:InstanceID": "i-1"}
    assert not allows(RUNNER, Request(action, resource, context | itself))


def test_a_runner_pulls_images_and_lists_nothing():
    assert allows(RUNNER, Request("ecr:BatchGetImage", REPOSITORY))
    assert allows(RUNNER, Request("secretsmanager:GetSecretValue", SECRET))
    listing = re.compile(r"\*|:(Describe|List|GetParameters|GetParameterHistory)")
    assert [action for action in actions(*RUNNER) if listing.search(action)] == []
