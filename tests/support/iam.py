"""Enough of IAM's evaluation for the module's policies. Anything else in them raises."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from string import Template

POLICIES = Path(__file__).parents[2] / "deploy/terraform/policies"


@dataclass
class Request:
    """One action on one resource. A call is allowed only if all of its requests are."""

    action: str
    resource: str
    context: dict = field(default_factory=dict)


def render(file, **values):
    """`Template` reads ${name} and $${name} as Terraform's `templatefile` does."""
    texts = {
        key: each if isinstance(each, str) else json.dumps(each) for key, each in values.items()
    }
    return json.loads(Template((POLICIES / file).read_text()).substitute(texts))


def listed(value):
    return value if isinstance(value, list) else [value]


def actions(*policies):
    statements = [statement for policy in policies for statement in policy["Statement"]]
    return {action for statement in statements for action in listed(statement["Action"])}


def allows(policies, request):
    return any(_grants(each, request) for policy in policies for each in policy["Statement"])


def _grants(statement, request):
    assert statement["Effect"] == "Allow"
    assert statement.keys() <= {"Sid", "Effect", "Action", "Resource", "Condition"}
    return (
        any(_like(request.action, pattern) for pattern in listed(statement["Action"]))
        and any(_like(request.resource, pattern) for pattern in listed(statement["Resource"]))
        and all(
            _holds(operator, request.context.get(key), _resolved(wanted, request.context))
            for operator, tests in statement.get("Condition", {}).items()
            for key, wanted in tests.items()
        )
    )


def _resolved(wanted, context):
    """A value that names a policy variable matches nothing if the request lacks it."""
    variable = re.compile(r"\$\{(.+?)\}")
    return [
        variable.sub(lambda match: context[match[1]], value)
        for value in listed(wanted)
        if all(name in context for name in variable.findall(value))
    ]


def _holds(operator, actual, wanted):
    match operator:
        case "StringEquals" | "Bool":
            return actual in wanted
        case "StringLike":
            return actual is not None and any(_like(actual, pattern) for pattern in wanted)
        case "ForAllValues:StringEquals":
            return set(actual or ()) <= set(wanted)
        case "Null":
            return json.dumps(actual is None) in wanted
    raise NotImplementedError(operator)


def _like(text, pattern):
    return re.fullmatch(re.escape(pattern).replace(r"\*", ".*").replace(r"\?", "."), text)
