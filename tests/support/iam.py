"""The simulator's IAM evaluator, for tests that hold policy documents."""

from hostler_sim.aws.iam.evaluation import Policy, Request
from hostler_sim.aws.iam.templates import render

__all__ = ["Request", "actions", "allows", "render"]


def actions(*documents):
    return Policy(*documents).actions


def allows(documents, request):
    return Policy(*documents).allows(request)
