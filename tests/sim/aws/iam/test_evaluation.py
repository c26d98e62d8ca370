import pytest

from hostler_sim.aws.iam.evaluation import Policy, Request, UnsupportedPolicy

ALLOW = {"Effect": "Allow", "Action": "s3:GetObject", "Resource": "a.b/*"}


@pytest.mark.parametrize(
    "change",
    [{"Effect": "Deny"}, {"NotResource": "a"}, {"Action": "s3:*"}, {"Condition": {"ArnLike": {}}}],
)
def test_a_feature_that_cannot_be_evaluated_is_an_error(change):
    with pytest.raises(UnsupportedPolicy):
        Policy({"Statement": [ALLOW | change]})


@pytest.mark.parametrize(
    ("resource", "context", "allowed"),
    [
        ("a.b/c", {"user": "role:ann", "owner": "ann"}, True),
        ("a.b/c", {"user": "role:ann", "owner": "bob"}, False),
        ("a.b/c", {"user": "role:"}, False),
        ("axb/c", {"user": "role:ann", "owner": "ann"}, False),
    ],
)
def test_a_request_needs_its_resource_and_every_variable_to_match(resource, context, allowed):
    condition = {"Condition": {"StringLike": {"user": "*:${owner}"}}}
    policy = Policy({"Statement": [ALLOW | condition]})
    assert policy.allows(Request("s3:GetObject", resource, context)) is allowed
