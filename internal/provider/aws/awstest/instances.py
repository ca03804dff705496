"""Repairs to moto's EC2: launches follow their template, and client tokens count."""

import copy
from typing import Any

from moto.core.responses import ActionResult
from moto.ec2.exceptions import EC2ClientError
from moto.ec2.models import amis, instances
from moto.ec2.responses import elastic_block_store
from moto.ec2.responses.instances import InstanceResponse
from moto.ec2.responses.launch_templates import LaunchTemplates
from moto.ec2.utils import convert_tag_spec, filter_iam_instance_profiles
from moto.elbv2 import elbv2_backends
from repairs import Method, repair

# Debian 8 is older than the Elastic Network Adapter.
amis.Ami.ena_support = property(lambda self: "jessie" not in (self.name or ""))

elastic_block_store.DESCRIBE_VOLUMES_RESPONSE = elastic_block_store.DESCRIBE_VOLUMES_RESPONSE.replace(
    "<deleteOnTermination>false<",
    "<deleteOnTermination>{{ volume.attachment.instance.block_device_mapping[volume.attachment.device].delete_on_termination|lower }}<",
)


def honour_client_tokens(handlers: Any, action: str) -> None:
    """Answers a repeated call as the first was answered."""
    replies: dict[str, Any] = {}

    @repair(handlers, action)
    def once(stock: Method, self: Any) -> Any:
        token = self._get_param("ClientToken")
        if not token:
            return stock(self)
        if token not in replies:
            replies[token] = stock(self)
        reply = replies[token]
        return ActionResult(reply.result) if isinstance(reply, ActionResult) else reply


honour_client_tokens(InstanceResponse, "run_instances")
honour_client_tokens(LaunchTemplates, "create_launch_template_version")
honour_client_tokens(elastic_block_store.ElasticBlockStore, "create_volume")


@repair(instances.InstanceBackend, "run_instances")
def launches_follow_their_template(stock: Method, self: Any, image: str, count: int, user_data: Any, groups: list[str], **given: Any) -> Any:
    if not given.get("launch_template"):
        return stock(self, image, count, user_data, groups, **given)
    version = self._get_template_from_args(given["launch_template"])
    data = version.data
    image = image or data["ImageId"]
    if image not in self.amis:
        raise EC2ClientError("InvalidAMIID.NotFound", f"The image id '[{image}]' does not exist")
    if key := data.get("KeyName"):
        self.describe_key_pairs([key])
    profile = {f"iam_instance_profile_{field.lower()}": value for field, value in data.get("IamInstanceProfile", {}).items()}
    if profile:
        filter_iam_instance_profiles(self.account_id, self.partition, profile.get("iam_instance_profile_arn"), profile.get("iam_instance_profile_name"))

    nics = copy.deepcopy(given.get("nics") or data.get("NetworkInterfaces", []))
    from_template = {
        "key_name": key,
        "metadata_options": data.get("MetadataOptions", {}),
        "block_device_mappings": data.get("BlockDeviceMappings"),
        "instance_market_options": data.get("InstanceMarketOptions", {}).get("MarketType"),
        "ebs_optimized": data.get("EbsOptimized"),
        "security_group_ids": nics[0].pop("Groups", []) if nics else data.get("SecurityGroupIds"),
    }
    given |= {name: value for name, value in from_template.items() if value and not given.get(name)}
    given["nics"] = nics
    if given["is_instance_type_default"]:
        given["instance_type"] = data["InstanceType"]
    if data.get("Monitoring", {}).get("Enabled"):
        given["monitoring_state"] = "enabled"
    given["tags"] = convert_tag_spec(data.get("TagSpecifications", [])) | given.get("tags", {})

    reservation = stock(self, image, count, user_data or data.get("UserData"), groups, **given)
    for instance in reservation.instances:
        instance.launched_from = {"LaunchTemplateId": version.template.id, "LaunchTemplateName": version.template.name, "Version": version.number}
        if profile:
            self.associate_iam_instance_profile(instance.id, **profile)
    return reservation


@repair(instances.Instance, "terminate")
def instances_end_once_and_leave_their_target_groups(stock: Method, self: Any) -> Any:
    if self._state.name == "terminated":
        return self._state
    elbv2_backends[self.ec2_backend.account_id][self.ec2_backend.region_name].notify_terminate_instances([self.id])
    return stock(self)
