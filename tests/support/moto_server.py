"""A moto server on loopback, whose fleets get their template's disks.

Run with `python tests/support/moto_server.py PORT`. moto's own fleets ignore a template's block
devices and volume tags, and leave every instance with one untagged root.
"""

import sys

from moto.ec2.models.fleets import Fleet
from moto.server import main

_launch = Fleet.create_on_demand_requests


def _launch_with_disks(fleet, weight):
    _launch(fleet, weight)
    for entry in fleet.on_demand_instances:
        instance, spec = entry["instance"], entry["launch_spec"]
        template = fleet.ec2_backend.get_launch_template(
            spec.launch_template_spec["LaunchTemplateId"]
        )
        instance.teardown_defaults()
        for mapping in template.get_version(1).data["BlockDeviceMappings"]:
            disk = mapping["Ebs"]
            instance.add_block_device(
                size=disk["VolumeSize"],
                device_path=mapping["DeviceName"],
                snapshot_id=None,
                encrypted=disk["Encrypted"],
                delete_on_termination=disk["DeleteOnTermination"],
                kms_key_id=None,
                volume_type=disk["VolumeType"],
            )
        volumes = [each.volume_id for each in instance.block_device_mapping.values()]
        fleet.ec2_backend.create_tags(volumes, spec.tag_specifications["volume"])


if __name__ == "__main__":
    Fleet.create_on_demand_requests = _launch_with_disks
    main(["--host=127.0.0.1", f"--port={sys.argv[1]}"])
