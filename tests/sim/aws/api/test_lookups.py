import json

from tests.sim.aws.bench import (
    on_bench,
    refused,
)


@on_bench
async def test_the_catalogue_describes_images_types_and_prices(b):
    path = "/aws/service/canonical/ubuntu/server/24.04/stable/current/arm64/hvm/ebs-gp3/ami-id"
    by_name = {"Filters": [{"Name": "name", "Values": ["ubuntu/*-arm64-*"]}]}
    [image] = b.ec2.describe_images(Owners=["099720109477"], **by_name)["Images"]
    assert image["ImageId"] == b.ssm.get_parameter(Name=path)["Parameter"]["Value"]
    assert (image["Architecture"], image["RootDeviceName"]) == ("arm64", "/dev/sda1")
    assert b.ec2.describe_images(Owners=["self"], **by_name)["Images"] == []

    [metal] = b.ec2.describe_instance_types(InstanceTypes=["c5.metal"])["InstanceTypes"]
    assert (metal["BareMetal"], "Hypervisor" in metal) == (True, False)
    offerings = b.ec2.describe_instance_type_offerings(
        LocationType="availability-zone", Filters=[{"Name": "instance-type", "Values": ["g5.4x*"]}]
    )["InstanceTypeOfferings"]
    assert [offering["Location"][-1] for offering in offerings] == ["a", "b", "c"]

    term = {"Type": "TERM_MATCH", "Field": "instanceType", "Value": "g5.4xlarge"}
    reply = b.aws.client("pricing").get_products(ServiceCode="AmazonEC2", Filters=[term])
    [offer] = json.loads(reply["PriceList"][0])["terms"]["OnDemand"].values()
    [dimension] = offer["priceDimensions"].values()
    assert float(dimension["pricePerUnit"]["USD"]) == 1.624


@on_bench
async def test_a_missing_type_or_subnet_fails_a_list_of_names_but_not_a_filter(b):
    b.aws.unoffered |= {("m7i.large", "*"), ("t3.medium", "us-east-1b")}
    b.aws.remove_subnet("subnet-0c")
    names = ["m7i.large", "t3.medium"]
    with refused("InvalidInstanceType"):
        b.ec2.describe_instance_types(InstanceTypes=names)
    with refused("InvalidSubnetID.NotFound"):
        b.ec2.describe_subnets(SubnetIds=["subnet-0a", "subnet-0c"])

    by_type = [{"Name": "instance-type", "Values": names}]
    types = b.ec2.describe_instance_types(Filters=by_type)["InstanceTypes"]
    assert [each["InstanceType"] for each in types] == ["t3.medium"]
    offerings = b.ec2.describe_instance_type_offerings(
        LocationType="availability-zone", Filters=by_type
    )["InstanceTypeOfferings"]
    assert [each["Location"] for each in offerings] == ["us-east-1a", "us-east-1c"]
    by_id = [{"Name": "subnet-id", "Values": ["subnet-0a", "subnet-0c"]}]
    assert len(b.ec2.describe_subnets(Filters=by_id)["Subnets"]) == 1
