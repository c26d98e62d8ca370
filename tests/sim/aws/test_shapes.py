import pytest

from hostler_sim.aws.shapes import MalformedReply, validate_reply


@pytest.mark.parametrize("volume", [{"Colour": "red"}, {"Size": "8"}, {"State": "asleep"}])
def test_a_reply_outside_botocores_model_is_noticed(volume):
    with pytest.raises(MalformedReply):
        validate_reply("ec2", "DescribeVolumes", {"Volumes": [volume]})
