"""A simulated AWS account: EC2, EBS and SSM behind real boto3 clients, and the machines in it."""

from hostler_sim.aws.billing import Bill, Cost, UnknownPrice
from hostler_sim.aws.catalogue import Image, InstanceType
from hostler_sim.aws.faults import Faults, Refusal
from hostler_sim.aws.inventory import Inventory
from hostler_sim.aws.jobs import JobRecord
from hostler_sim.aws.settings import Settings
from hostler_sim.aws.simulator import SimAws

__all__ = [
    "Bill",
    "Cost",
    "Faults",
    "Image",
    "InstanceType",
    "Inventory",
    "JobRecord",
    "Refusal",
    "Settings",
    "SimAws",
    "UnknownPrice",
]
