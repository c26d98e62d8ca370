from tests.sim.aws.bench import (
    OURS,
    launched,
    on_bench,
    refused,
)


@on_bench
async def test_attaching_checks_state_zone_and_device_and_outlives_the_instance(b):
    b.template()
    volume, other = (b.aws.plant_volume({"hostler:deployment": "ci"}) for _ in range(2))

    def attach(machine, volume=volume, device="/dev/sdf"):
        return b.ec2.attach_volume(VolumeId=volume, InstanceId=machine, Device=device)

    with refused("InvalidVolume.ZoneMismatch"):
        attach(await b.booted(subnets=["subnet-0b"]))
    [machine] = launched(b.fleet())
    await b.settle(3)
    with refused("IncorrectState"):
        attach(machine)
    await b.settle()
    assert attach(machine)["State"] == "attaching"
    with refused("VolumeInUse"):
        attach(machine, device="/dev/sdg")
    with refused("InvalidParameterValue"):
        attach(machine, other)
    with refused("VolumeInUse"):
        b.ec2.delete_volume(VolumeId=volume)
    b.aws.faults.attach_hang_rate = 1.0
    attach(machine, other, "/dev/sdg")
    await b.settle()
    assert [b.disk(machine, d)["Status"] for d in ("/dev/sdf", "/dev/sdg")] == [
        "attached",
        "attaching",
    ]
    b.ec2.terminate_instances(InstanceIds=[machine])
    await b.settle()
    assert b.aws.live("ci").volumes == [volume, other]


@on_bench
async def test_an_instance_takes_at_most_27_volumes(b):
    machine = b.aws.plant_instance(OURS)

    def attach(number):
        volume = b.aws.plant_volume(OURS)
        b.ec2.attach_volume(VolumeId=volume, InstanceId=machine, Device=f"/dev/xvdb{number}")

    for number in range(26):
        attach(number)
    with refused("AttachmentLimitExceeded"):
        attach(26)
