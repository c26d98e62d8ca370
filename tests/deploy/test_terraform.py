"""The module under OpenTofu, applied to a moto server on loopback."""

import asyncio
import base64
import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import boto3
import pytest
import yaml

from hostler.checking import load_launchable
from tests.support.fixtures import require
from tests.support.iam import render
from tests.support.onboarding import hostler
from tests.support.processes import BARE_ENVIRONMENT, Program
from tests.support.servers import free_port

pytestmark = pytest.mark.slow

MODULE = Path(__file__).parents[2] / "deploy/terraform"
REGION, ACCOUNT = "us-east-1", "123456789012"
SECRET = f"arn:aws:secretsmanager:{REGION}:{ACCOUNT}:secret:ghcr-AbCdEf"
PACKAGE = "hostler @ git+https://git.example.com/hostler@v1"


class Tofu:
    def __init__(self, folder, aws_url):
        self._program, self.folder = require("tofu"), folder
        # conda-forge puts providers in `plugins`, beside `bin`.
        plugins = Path(os.environ.get("TOFU_PLUGIN_DIR") or self._program.parents[1] / "plugins")
        if not any(plugins.glob("registry.terraform.io/hashicorp/aws/*")):
            pytest.skip(f"{plugins} holds no terraform-provider-aws: set TOFU_PLUGIN_DIR")
        shutil.copytree(MODULE, folder)
        # OpenTofu looks for the provider under its own registry's name.
        shutil.copytree(
            plugins.absolute() / "registry.terraform.io",
            folder.parent / "plugins/registry.opentofu.org",
            copy_function=os.symlink,
        )
        self.environment = BARE_ENVIRONMENT | {
            "HOME": str(folder.parent),
            "AWS_ACCESS_KEY_ID": "testing",
            "AWS_SECRET_ACCESS_KEY": "testing",
            "AWS_DEFAULT_REGION": REGION,
            "AWS_ENDPOINT_URL": aws_url,
            "TF_CLI_ARGS": "-no-color",
            "TF_INPUT": "0",
        }
        self("init", f"-plugin-dir={folder.parent}/plugins")

    def __call__(self, *arguments):
        result = subprocess.run(
            [self._program, *arguments],
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stdout[-3000:] + result.stderr
        return result.stdout


@pytest.fixture(scope="module")
def moto(tmp_path_factory):
    port = free_port()
    command = ["moto_server", "--host", "127.0.0.1", "--port", str(port)]
    with Program("moto", command, {}, tmp_path_factory.mktemp("moto"), port) as server:
        yield server


@pytest.fixture(scope="module")
def tofu(tmp_path_factory, moto):
    return Tofu(tmp_path_factory.mktemp("tofu") / "module", moto.url)


@pytest.fixture(scope="module")
def aws(moto):
    asyncio.run(moto.answers("/moto-api/"))
    session = boto3.Session(region_name=REGION)
    clients = {}
    for service in ("ec2", "iam", "secretsmanager"):
        clients[service] = session.client(service, endpoint_url=moto.url)
    yield SimpleNamespace(**clients)
    for client in clients.values():
        client.close()


@pytest.fixture(scope="module")
def outputs(tofu, aws):
    subnets = [each["SubnetId"] for each in aws.ec2.describe_subnets()["Subnets"]]
    host = {
        "subnet_id": subnets[0],
        "domain": "ci.example.com",
        "package": PACKAGE,
        "admin_cidrs": ["203.0.113.0/24"],
        "image_id": aws.ec2.describe_images(Owners=["amazon"])["Images"][0]["ImageId"],
    }
    variables = {"subnet_ids": subnets[:2], "registry_secret_arns": [SECRET], "host": host}
    (tofu.folder / "terraform.tfvars.json").write_text(json.dumps(variables))
    tofu("apply", "-auto-approve")
    state = json.loads((tofu.folder / "terraform.tfstate").read_text())
    return {name: each["value"] for name, each in state["outputs"].items()}


def test_it_is_valid_and_formatted(tofu):
    report = json.loads(tofu("validate", "-json"))

    assert (report["valid"], report["diagnostics"]) == (True, [])
    assert tofu("fmt", "-check", "-diff", "-recursive") == ""


def test_its_outputs_make_a_config(outputs, aws, tmp_path):
    options = shlex.split(outputs["init_options"])
    path = tmp_path / "hostler.yaml"
    hostler("init", "--no-app", "--organization", "acme", "--config", path, *options)

    config = load_launchable(path)
    assert options[-2:] == ["--webhook-url", "https://ci.example.com/webhook"]
    assert yaml.safe_load(path.read_text())["aws"] == yaml.safe_load(outputs["aws_section"])["aws"]
    profile = aws.iam.get_instance_profile(InstanceProfileName=config.aws.instance_profile)
    assert profile["InstanceProfile"]["Roles"][0]["RoleName"] == outputs["runner_role_name"]
    (group,) = aws.ec2.describe_security_groups(GroupIds=config.aws.security_groups)[
        "SecurityGroups"
    ]
    assert group["IpPermissions"] == []
    assert group["IpPermissionsEgress"]


def test_the_policies_applied_are_those_that_are_tested(outputs, aws):
    place = {"name": "ci", "partition": "aws", "region": REGION, "account": ACCOUNT}
    role = {"RoleName": outputs["runner_role_name"]}
    inline = {
        name: aws.iam.get_role_policy(PolicyName=name, **role)["PolicyDocument"]
        for name in aws.iam.list_role_policies(**role)["PolicyNames"]
    }
    repositories = [f"arn:aws:ecr:{REGION}:{ACCOUNT}:repository/*"]
    assert inline == {
        "runner": render("runner.json.tftpl", **place),
        "ssm-agent": render("ssm-agent.json"),
        "ecr": render("ecr.json.tftpl", repositories=repositories),
        "secrets": render("secrets.json.tftpl", secrets=[SECRET]),
    }
    assert aws.iam.list_attached_role_policies(**role)["AttachedPolicies"] == []

    (group,) = yaml.safe_load(outputs["aws_section"])["aws"]["security_groups"]
    pool = aws.iam.get_policy_version(PolicyArn=outputs["pool_policy_arn"], VersionId="v1")
    document = pool["PolicyVersion"]["Document"]
    assert document == render(
        "pool.json.tftpl",
        **place,
        runner_role=f"arn:aws:iam::{ACCOUNT}:role/hostler-ci-runner",
        security_groups=[f"arn:aws:ec2:{REGION}:*:security-group/{group}"],
        image_parameters=[f"arn:aws:ssm:{REGION}::parameter/aws/service/*"],
    )
    assert len(json.dumps(document, separators=(",", ":"))) < 6144  # IAM's limit


def test_the_host_takes_only_https_and_is_not_marked_as_a_runner(outputs, aws):
    reply = aws.ec2.describe_instances(InstanceIds=[outputs["host_instance_id"]])
    (host,) = reply["Reservations"][0]["Instances"]
    groups = [each["GroupId"] for each in host["SecurityGroups"]]
    (group,) = aws.ec2.describe_security_groups(GroupIds=groups)["SecurityGroups"]

    assert [(rule["FromPort"], rule["ToPort"]) for rule in group["IpPermissions"]] == [(443, 443)]
    assert host["Tags"] == [{"Key": "Name", "Value": "hostler-ci-host"}]
    assert host["PublicIpAddress"] == outputs["host_address"]


def test_the_host_boots_after_its_address_and_policies_exist(outputs, tofu):
    resources = json.loads((tofu.folder / "terraform.tfstate").read_text())["resources"]
    (host,) = next(each for each in resources if each["type"] == "aws_instance")["instances"]
    needed = {
        f"module.host.{each['type']}.{each['name']}"
        for each in resources
        if "module" in each and (each["type"] == "aws_eip" or "policy" in each["type"])
    }

    assert len(needed) == 4
    assert needed <= set(host["dependencies"])


def test_the_hosts_boot_script_is_sound_shell(outputs, aws):
    reply = aws.ec2.describe_instance_attribute(
        InstanceId=outputs["host_instance_id"], Attribute="userData"
    )
    script = base64.b64decode(reply["UserData"]["Value"]).decode()

    assert f"pip install -- '{PACKAGE}'" in script
    assert script.index(outputs["host_address"]) < script.index("try-restart '*amazon-ssm-agent")
    assert "not remote_ip 127.0.0.1/32 203.0.113.0/24" in script
    check = subprocess.run(
        [require("shellcheck"), "-"], input=script, capture_output=True, text=True
    )
    assert (check.returncode, check.stdout) == (0, "")


def test_the_host_fetches_its_files_from_the_secrets(outputs, tofu, aws, tmp_path):
    files = {
        name: f"the text of {name}\n" for name in ("hostler.yaml", "hostler.env", "hostler.pem")
    }
    for name, text in files.items():
        aws.secretsmanager.put_secret_value(SecretId=f"hostler-ci/{name}", SecretString=text)

    fetch = [sys.executable, MODULE / "host/fetch-files", "hostler-ci", tmp_path]
    subprocess.run(fetch, env=tofu.environment, check=True)

    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


def test_without_a_host_only_the_roles_and_the_group_are_left(outputs, tofu):
    plan = tofu("plan", "-refresh=false", "-json", "-var=host=null")
    events = [json.loads(line) for line in plan.splitlines()]
    changes = [each["change"] for each in events if each["type"] == "planned_change"]

    assert {(each["resource"]["module"], each["action"]) for each in changes} == {
        ("module.host[0]", "delete")
    }


def test_secrets_that_were_destroyed_can_be_made_again(outputs, tofu, aws):
    """The secrets are the only resources whose names outlive them, so only they are cycled."""
    target = "-target=module.host[0].aws_secretsmanager_secret.file"
    tofu("destroy", "-auto-approve", "-refresh=false", target)
    assert aws.secretsmanager.list_secrets(IncludePlannedDeletion=True)["SecretList"] == []

    tofu("apply", "-auto-approve", "-refresh=false", target)
    assert len(aws.secretsmanager.list_secrets()["SecretList"]) == 3


@pytest.mark.parametrize("name", ["hostler.env", "hostler.pem", "hostler.db", "terraform.tfstate"])
def test_git_ignores_the_secrets_that_the_manual_puts_in_the_modules_folder(name, tmp_path):
    shutil.copy(MODULE.parents[1] / ".gitignore", tmp_path)
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    check = subprocess.run(["git", "check-ignore", f"deploy/terraform/{name}"], cwd=tmp_path)
    assert check.returncode == 0
