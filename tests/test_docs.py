"""The manual agrees with the code."""

import re
from pathlib import Path

import pytest
import yaml

from hostler.environment import Environment
from hostler_shared.config import Config, PoolConfig, parse_config
from hostler_shared.config.deployment import AwsConfig, GitHubConfig

ROOT = Path(__file__).parent.parent
REFERENCE = (ROOT / "docs/configuration.md").read_text()
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_every_setting_is_in_the_reference():
    names = {*Config.model_fields, *PoolConfig.model_fields} - {"github", "aws", "pools"}
    names |= {f"github.{name}" for name in GitHubConfig.model_fields}
    names |= {f"aws.{name}" for name in AwsConfig.model_fields}
    names |= {f"HOSTLER_{name.upper()}" for name in Environment.model_fields}
    assert {name for name in names if f"`{name}`" not in REFERENCE} == set()


def test_the_references_example_is_valid():
    example = re.search(r"```yaml\n(.*?)```", REFERENCE, re.DOTALL)[1]
    assert parse_config(yaml.safe_load(example)).pools["linux-large"].schedule[0].stopped == 10


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
