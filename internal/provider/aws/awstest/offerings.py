"""Zones have other letters in each AWS account. This one is offered m3.large in all of us-east-1, as old accounts were."""

from moto.ec2.models.instance_types import INSTANCE_TYPE_OFFERINGS

offered = INSTANCE_TYPE_OFFERINGS["availability-zone"]["us-east-1"]
for zone in sorted({offer["Location"] for offer in offered}):
    offer = {"InstanceType": "m3.large", "Location": zone, "LocationType": "availability-zone"}
    if offer not in offered:
        offered.append(offer)
