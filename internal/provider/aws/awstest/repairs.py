"""Repairs to moto 5.1, each of which makes it answer as AWS does."""

from collections.abc import Callable
from functools import wraps
from typing import Any
from unittest import mock

from moto.autoscaling import models as scaling
from moto.autoscaling.exceptions import ValidationError
from moto.ec2 import responses
from moto.ec2.models import launch_templates, nat_gateways, subnets, vpcs
from moto.ec2.responses.launch_templates import LaunchTemplates
from moto.ec2.utils import parse_user_data
from moto.iam import models as iam
from moto.iam.exceptions import NotFoundException

type Method = Callable[..., Any]


def repair(owner: Any, name: str) -> Callable[[Method], None]:
    """Puts a function in the place of owner's, which it gets as its first argument."""

    def install(repaired: Method) -> None:
        stock = getattr(owner, name)
        setattr(owner, name, wraps(stock)(lambda *args, **kwargs: repaired(stock, *args, **kwargs)))

    return install


def let_tests_choose_ids(handlers: Any, action: str, models: Any, draw: str) -> None:
    """Lets a test make the shared resources that a manifest names."""

    @repair(handlers, action)
    def create(stock: Method, self: Any) -> Any:
        _ = self.ec2_backend  # A region's default VPC is made on first use, and must not take the id.
        chosen = self.headers.get("X-Chosen-Id") or getattr(models, draw)()
        with mock.patch.object(models, draw, lambda: chosen):
            return stock(self)


let_tests_choose_ids(responses.VPCs, "create_vpc", vpcs, "random_vpc_id")
let_tests_choose_ids(responses.Subnets, "create_subnet", subnets, "random_subnet_id")
let_tests_choose_ids(responses.NatGateways, "create_nat_gateway", nat_gateways, "random_nat_gateway_id")

# Launch templates and Auto Scaling


@repair(launch_templates.LaunchTemplate, "create_version")
def versions_keep_user_data(stock: Method, self: Any, data: dict[str, Any], description: str) -> Any:
    if isinstance(data.get("UserData"), str | bytes):
        data["UserData"] = parse_user_data(data["UserData"])
    return stock(self, data, description)


@repair(LaunchTemplates, "_get_int_param")
def all_templates_are_listed(stock: Method, self: Any, name: str, default: Any = None) -> Any:
    return 10_000 if name == "MaxResults" else stock(self, name, default)


@repair(scaling.InstanceState, "__init__")
def members_remember_their_version(stock: Method, self: Any, *args: Any, **kwargs: Any) -> None:
    stock(self, *args, **kwargs)
    group = self.auto_scaling_group
    if (template := group.ec2_launch_template) and not hasattr(self.instance, "launched_from"):
        number = template.get_version(group.launch_template_version).number
        self.instance.launched_from = {"LaunchTemplateId": template.id, "LaunchTemplateName": template.name, "Version": number}


scaling.InstanceState.launch_template = property(lambda self: getattr(self.instance, "launched_from", None))


@repair(scaling.AutoScalingBackend, "describe_warm_pool")
def absent_groups_have_no_warm_pool(stock: Method, self: Any, group_name: str) -> Any:
    if group_name not in self.autoscaling_groups:
        raise ValidationError(f"AutoScalingGroup name not found - {group_name}")
    return stock(self, group_name)


@repair(scaling.FakeAutoScalingGroup, "replace_autoscaling_group_instances")
def nothing_launches_without_a_template(stock: Method, self: Any, *args: Any) -> None:
    template = self.ec2_launch_template
    if not template or template.id in self.autoscaling_backend.ec2_backend.launch_templates:
        stock(self, *args)


@repair(scaling.AutoScalingBackend, "delete_auto_scaling_group")
def groups_outlive_their_target_groups(stock: Method, self: Any, group_name: str) -> None:
    if group := self.autoscaling_groups.get(group_name):
        group.target_group_arns = [arn for arn in group.target_group_arns if arn in self.elbv2_backend.target_groups]
    stock(self, group_name)


# IAM


@repair(iam.IAMBackend, "remove_role_from_instance_profile")
def roles_are_removed_once(stock: Method, self: Any, profile_name: str, role_name: str) -> None:
    if self.get_role(role_name) not in self.get_instance_profile(profile_name).roles:
        raise NotFoundException(f"The role with name {role_name} cannot be found.")
    stock(self, profile_name, role_name)


# Networks


subnets.Subnet.private_dns_name_options_on_launch = {"HostnameType": "ip-name"}


@repair(subnets.SubnetBackend, "delete_subnet")
def subnets_take_their_associations_along(stock: Method, self: Any, subnet_id: str) -> Any:
    for table in self.route_tables.values():
        table.associations = {key: subnet for key, subnet in table.associations.items() if subnet != subnet_id}
    return stock(self, subnet_id)


@repair(vpcs.VPCBackend, "delete_vpc")
def dhcp_options_outlive_the_vpc(stock: Method, self: Any, vpc_id: str) -> Any:
    vpc = self.get_vpc(vpc_id)
    options, vpc.dhcp_options = vpc.dhcp_options, None
    try:
        stock(self, vpc_id)
    except Exception:
        vpc.dhcp_options = options
        raise
    if options:
        options.vpc = None
    return vpc
