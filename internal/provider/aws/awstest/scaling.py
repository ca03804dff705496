"""Repairs to moto's Auto Scaling: groups keep to their bounds, launch what they are set to, and say what they did."""

import uuid
from typing import Any

from moto.autoscaling import models
from moto.autoscaling.exceptions import AutoscalingClientError, ValidationError
from moto.autoscaling.responses import AutoScalingResponse
from moto.core.exceptions import ServiceException
from moto.core.responses import ActionResult
from moto.core.utils import utcnow
from repairs import Method, repair

Group, Backend = models.FakeAutoScalingGroup, models.AutoScalingBackend


def record(group: Any, description: str, cause: str, failure: str | None = None) -> None:
    activity = {
        "ActivityId": str(uuid.uuid4()),
        "AutoScalingGroupName": group.name,
        "Description": description,
        "Cause": cause,
        "StartTime": utcnow(),
        "StatusCode": "Failed" if failure else "Successful",
        "StatusMessage": failure,
    }
    vars(group).setdefault("history", []).insert(0, activity)


def group_named(backend: Any, name: str) -> Any:
    if name not in backend.autoscaling_groups:
        raise ValidationError(f"AutoScalingGroup name not found - {name}")
    return backend.autoscaling_groups[name]


def members(group: Any) -> list[str]:
    return [state.instance.id for state in group.instance_states]


@repair(AutoScalingResponse, "describe_scaling_activities")
def activities_are_listed(_: Method, self: Any) -> Any:
    group = group_named(self.autoscaling_backend, self._get_param("AutoScalingGroupName"))
    return ActionResult({"Activities": getattr(group, "history", [])})


@repair(Backend, "create_auto_scaling_group")
def names_are_unique(stock: Method, self: Any, **given: Any) -> Any:
    if given["name"] in self.autoscaling_groups:
        raise AutoscalingClientError("AlreadyExists", f"AutoScalingGroup by this name already exists - {given['name']}")
    return stock(self, **given)


@repair(Group, "update")
def updates_keep_what_they_leave_unsaid(stock: Method, self: Any, **given: Any) -> None:
    low, high, size = (
        getattr(self, name) if given[name] is None else given[name] for name in ("min_size", "max_size", "desired_capacity")
    )
    if given["desired_capacity"] is None:
        size = min(max(size, low), high)
    if not low <= size <= high:
        raise ValidationError(f"Desired capacity:{size} must be between the specified min size:{low} and max size:{high}")
    if not given["launch_template"] and not given["mixed_instances_policy"] and self.mixed_instances_policy:
        given["mixed_instances_policy"] = self.mixed_instances_policy
        del self.mixed_instances_policy["LaunchTemplate"]["LaunchTemplateSpecification"]["LaunchTemplateName"]  # moto adds it, then refuses it.
    stock(self, **given | {"desired_capacity": size})


@repair(AutoScalingResponse, "update_auto_scaling_group")
def updates_set_all_their_fields(stock: Method, self: Any) -> Any:
    reply = stock(self)
    group = group_named(self.autoscaling_backend, self._get_param("AutoScalingGroupName"))
    for field, name in (("CapacityRebalance", "capacity_rebalance"), ("MaxInstanceLifetime", "max_instance_lifetime")):
        if (value := self._get_param(field)) is not None:
            setattr(group, name, value)
    return reply


@repair(Group, "set_desired_capacity")
def groups_keep_their_size(_: Method, self: Any, size: int | None) -> None:
    self.desired_capacity = self.min_size if size is None else size
    while (have := len(self.instance_states)) > self.desired_capacity:
        instance = self.instance_states.pop(0).instance
        self.ec2_backend.terminate_instances([instance.id])
        record(self, f"Terminating EC2 instance: {instance.id}", f"an instance was taken out of service, shrinking the capacity from {have} to {have - 1}")
    self.replace_autoscaling_group_instances(0, self.get_propagated_tags())


@repair(Group, "replace_autoscaling_group_instances")
def groups_launch_their_version(_: Method, self: Any, _count: int, tags: dict[str, str]) -> None:
    cause = "an instance was started in response to a difference between desired and actual capacity"
    while len(self.instance_states) < self.desired_capacity and "Launch" not in self._suspended_processes:
        try:
            instance = launch(self, tags)
        except (ServiceException, IndexError) as refusal:  # The second is moto's for a template that has gone.
            record(self, "Launching a new EC2 instance.  Status Reason: failed", cause, getattr(refusal, "message", str(refusal)))
            break
        self.instance_states.append(models.InstanceState(instance, autoscaling_group=self))
        record(self, f"Launching a new EC2 instance: {instance.id}", cause)
    if self.name in self.autoscaling_backend.autoscaling_groups:
        self.autoscaling_backend.update_attached_target_groups(self.name)


def launch(group: Any, tags: dict[str, str]) -> Any:
    running = [state.instance for state in group.instance_states]
    subnet = min(group.vpc_zone_identifier.split(","), key=lambda subnet: sum(i.subnet_id == subnet for i in running))
    given: dict[str, Any] = {"is_instance_type_default": True}
    if policy := group.mixed_instances_policy:
        if overrides := policy["LaunchTemplate"].get("Overrides"):
            given = {"is_instance_type_default": False, "instance_type": overrides[0]["InstanceType"]}
        shares = policy.get("InstancesDistribution", {})
        base, share = shares.get("OnDemandBaseCapacity", 0), shares.get("OnDemandPercentageAboveBaseCapacity", 100)
        if sum(i.lifecycle != "spot" for i in running) >= base + max(0, len(running) + 1 - base) * share / 100:
            given["instance_market_options"] = "spot"
    template = {"LaunchTemplateId": group.ec2_launch_template.id, "Version": group.launch_template_version}
    reservation = group.ec2_backend.run_instances("", 1, None, [], launch_template=template, subnet_id=subnet, region_name=group.region, **given)
    instance = reservation.instances[0]
    instance.add_tags(tags | {models.ASG_NAME_TAG: group.name})
    return instance


@repair(Backend, "attach_instances")
def attaching_raises_the_size(stock: Method, self: Any, name: str, ids: list[str]) -> None:
    group = group_named(self, name)
    for id in ids:
        if any(id in members(other) for other in self.autoscaling_groups.values()):
            raise ValidationError(f"The instance {id} is already part of an AutoScalingGroup.")
        if self.ec2_backend.get_instance(id)._state.name != "running":
            raise ValidationError(f"Instance {id} is not in correct state.")
    size = group.desired_capacity + len(ids)
    if size > group.max_size:
        raise ValidationError(f"Attaching {len(ids)} instance(s) would exceed the group's max size of {group.max_size}.")
    stock(self, name, ids)
    group.set_desired_capacity(size)


@repair(Backend, "detach_instances")
def detaching_respects_the_minimum(stock: Method, self: Any, name: str, ids: list[str], decrement: bool) -> Any:
    group = group_named(self, name)
    if strangers := set(ids) - set(members(group)):
        raise ValidationError(f"The instance {min(strangers)} is not part of Auto Scaling group {name}.")
    if decrement and group.desired_capacity - len(ids) < group.min_size:
        raise ValidationError(f"Detaching without replacement would violate the group's min size of {group.min_size}.")
    for arn in group.target_group_arns:
        for id in ids:
            self.elbv2_backend.target_groups[arn].targets.pop(id, None)
    return stock(self, name, ids, decrement)


@repair(Backend, "terminate_instance")
def only_members_are_terminated(stock: Method, self: Any, id: str, decrement: bool) -> Any:
    if not any(id in members(group) for group in self.autoscaling_groups.values()):
        raise ValidationError(f"Instance Id not found - No managed instance found for instance ID: {id}")
    return stock(self, id, decrement)


@repair(Backend, "delete_auto_scaling_group")
def absent_groups_are_refused(stock: Method, self: Any, name: str) -> None:
    group_named(self, name)
    stock(self, name)
