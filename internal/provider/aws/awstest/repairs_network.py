"""Repairs to moto's networks, load balancers and DNS. Many make it refuse what AWS refuses."""

from typing import Any

from moto.core.exceptions import RESTError
from moto.ec2 import responses, utils
from moto.ec2.exceptions import DependencyViolationError, EC2ClientError
from moto.ec2.models import elastic_ip_addresses, elastic_network_interfaces, nat_gateways, route_tables, security_groups, subnets, vpcs
from moto.elbv2 import models as elb
from moto.route53 import models as route53
from moto.route53.exceptions import Route53ClientError
from moto.route53.responses import Route53
from repairs import Method, repair

# Creating

replies: dict[str, Any] = {}


def honour_client_tokens(stock: Method, self: Any) -> Any:
    if not (token := self._get_param("ClientToken")):
        return stock(self)
    if token not in replies:
        replies[token] = stock(self)
    return replies[token]


repair(responses.RouteTables, "create_route_table")(honour_client_tokens)
repair(responses.NatGateways, "create_nat_gateway")(honour_client_tokens)


@repair(responses.DHCPOptions, "create_dhcp_options")
def dhcp_options_keep_their_tags(stock: Method, self: Any) -> Any:
    reply = stock(self)
    *_, newest = self.ec2_backend.dhcp_options_sets.values()
    newest.add_tags(self._parse_tag_specification().get("dhcp-options", {}))
    return reply


@repair(vpcs.VPC, "associate_vpc_cidr_block")
def ranges_are_associated_once(stock: Method, self: Any, cidr_block: str, *args: Any, **kwargs: Any) -> Any:
    if any(a["cidr_block"] == cidr_block and a["cidr_block_state"]["state"] == "associated" for a in self.get_cidr_block_association_set()):
        raise EC2ClientError("CidrConflict", f"The CIDR '{cidr_block}' conflicts with another")
    return stock(self, cidr_block, *args, **kwargs)


@repair(elastic_network_interfaces.NetworkInterfaceBackend, "create_network_interface")
def addresses_are_given_once(stock: Method, self: Any, subnet: Any, private_ip_address: Any, *args: Any, **kwargs: Any) -> Any:
    """Moto draws an interface's address at random, and may then give the same one to an instance."""
    subnet = self.get_subnet(subnet) if isinstance(subnet, str) else subnet
    return stock(self, subnet, private_ip_address or subnet.get_available_subnet_ip(None), *args, **kwargs)


@repair(route_tables.RouteBackend, "associate_route_table")
def subnets_have_one_table(stock: Method, self: Any, route_table_id: str, gateway_id: Any = None, subnet_id: Any = None) -> Any:
    if subnet_id and any(subnet_id in t.associations.values() for t in self.route_tables.values() if t.id != route_table_id):
        raise EC2ClientError("Resource.AlreadyAssociated", f"{subnet_id} has a route table")
    return stock(self, route_table_id, gateway_id, subnet_id)


@repair(nat_gateways.NatGatewayBackend, "create_nat_gateway")
def nat_needs_an_internet_gateway(stock: Method, self: Any, *args: Any, **kwargs: Any) -> Any:
    nat = stock(self, *args, **kwargs)
    if nat.connectivity_type != "private" and not self.describe_internet_gateways(filters={"attachment.vpc-id": [nat.vpc_id]}):
        nat.state = "failed"
    return nat


# Listing


@repair(utils, "is_filter_matching")
def any_value_passes_a_filter(stock: Method, resource: Any, name: str, values: Any) -> bool:
    return any(stock(resource, name, [value]) for value in values) if isinstance(values, list) else stock(resource, name, values)


@repair(nat_gateways.NatGatewayBackend, "describe_nat_gateways")
def nats_are_filtered_by_tags(stock: Method, self: Any, filters: Any, *args: Any, **kwargs: Any) -> Any:
    by_tag = {name: values for name, values in (filters or {}).items() if name.startswith("tag")}
    return utils.generic_filter(by_tag, stock(self, filters, *args, **kwargs))


@repair(security_groups.SecurityGroupRule, "__init__")
def rules_keep_their_descriptions_apart(stock: Method, self: Any, *args: Any, **kwargs: Any) -> None:
    stock(self, *args, **kwargs)
    self.prefix_list = args[7] if len(args) > 7 else None


def identity(rule: Any) -> tuple[Any, ...]:
    source = (rule.cidr_ipv4, rule.cidr_ipv6, rule.source_group.get("GroupId"), rule.prefix_list_id)
    return (rule.ip_protocol, rule.from_port, rule.to_port, source)


security_groups.SecurityGroupRule.__eq__ = lambda self, other: identity(self) == identity(other)


@repair(security_groups.SecurityGroupBackend, "_iterate_security_rules")
def numbered_protocols_have_no_ports(stock: Method, self: Any, protocol: str, group: str, low: Any, high: Any, *args: Any, **kwargs: Any) -> Any:
    return stock(self, protocol, group, -1 if low is None else low, -1 if high is None else high, *args, **kwargs)


@repair(security_groups.SecurityGroup, "_flattened_rules")
def prefix_lists_show_their_descriptions(stock: Method, self: Any, rules: list[Any]) -> Any:
    views = stock(self, rules)
    for view in views:
        ports = (view.ip_protocol, view.from_port, view.to_port)
        view.prefix_list_ids = [rule.prefix_list for rule in rules if rule.prefix_list and identity(rule)[:3] == ports]
    return views


# Deleting


def in_use(interface: Any) -> bool:
    return interface.instance.state != "terminated" if interface.instance else (interface.description or "").startswith("ELB ")


@repair(nat_gateways.NatGatewayBackend, "delete_nat_gateway")
def nats_free_their_addresses(stock: Method, self: Any, nat_gateway_id: str) -> Any:
    nat = stock(self, nat_gateway_id)
    for address in self.addresses:
        if address.eni is nat._eni:
            self.disassociate_address(address=address.public_ip)
    self.enis.pop(nat._eni.id, None)
    return nat


@repair(elastic_ip_addresses.ElasticAddressBackend, "release_address")
def addresses_in_use_stay(stock: Method, self: Any, address: Any = None, allocation_id: Any = None) -> None:
    if allocation_id and self.address_by_allocation([allocation_id])[0].association_id:
        raise EC2ClientError("InvalidIPAddress.InUse", f"{allocation_id} is in use")
    stock(self, address, allocation_id)


@repair(subnets.SubnetBackend, "delete_subnet")
def subnets_in_use_stay(stock: Method, self: Any, subnet_id: str) -> Any:
    nats = [nat for nat in self.nat_gateways.values() if nat.subnet_id == subnet_id and nat.state == "available"]
    if nats or any(i.subnet.id == subnet_id and in_use(i) for i in self.enis.values()):
        raise DependencyViolationError(f"The subnet '{subnet_id}' has dependencies and cannot be deleted.")
    return stock(self, subnet_id)


@repair(security_groups.SecurityGroupBackend, "_delete_security_group")
def groups_in_use_stay(stock: Method, self: Any, vpc_id: str, group_id: str) -> None:
    rules = [rule for group in self.groups[vpc_id].values() if group.id != group_id for rule in group.ingress_rules]
    balancers = elb.elbv2_backends[self.account_id][self.region_name].load_balancers.values()
    if any(rule.source_group.get("GroupId") == group_id for rule in rules) or any(group_id in b.security_groups for b in balancers):
        raise DependencyViolationError(f"resource {group_id} has a dependent object")
    stock(self, vpc_id, group_id)


@repair(vpcs.VPCBackend, "delete_vpc")
def vpcs_in_use_stay(stock: Method, self: Any, vpc_id: str) -> Any:
    groups = [group for group in self.groups[vpc_id].values() if group.name != "default"]
    if groups or self.describe_internet_gateways(filters={"attachment.vpc-id": [vpc_id]}):
        raise DependencyViolationError(f"The vpc '{vpc_id}' has dependencies and cannot be deleted.")
    return stock(self, vpc_id)


# Network load balancers


def place(backend: Any, balancer: Any, subnet_list: list[Any]) -> None:
    """Gives a load balancer a network interface in each of some subnets, and in no other."""
    ec2, description = backend.ec2_backend, "ELB " + balancer.arn.split(":loadbalancer/")[1]
    interfaces = {i.subnet.id: i for i in ec2.enis.values() if i.description == description}
    for subnet in subnet_list:
        if not interfaces.pop(subnet.id, None):
            ec2.create_network_interface(subnet, None, description=description)
    for interface in interfaces.values():
        ec2.delete_network_interface(interface.id)
    balancer.subnets = subnet_list


@repair(elb.ELBv2Backend, "create_load_balancer")
def balancers_are_made_once(stock: Method, self: Any, name: str, *args: Any, **kwargs: Any) -> Any:
    for balancer in self.load_balancers.values():
        if balancer.name == name:
            return balancer
    balancer = stock(self, name, *args, **kwargs)
    if balancer.type == "network":
        del self.load_balancers[balancer.arn]
        tags = self.tagging_service.tags.pop(balancer.arn, {})
        balancer.arn = balancer.arn.replace("/app/", "/net/")
        self.load_balancers[balancer.arn], self.tagging_service.tags[balancer.arn] = balancer, tags
        place(self, balancer, balancer.subnets)
    return balancer


@repair(elb.ELBv2Backend, "delete_load_balancer")
def balancers_take_their_interfaces_along(stock: Method, self: Any, arn: str) -> None:
    if balancer := self.load_balancers.get(arn):
        place(self, balancer, [])
    stock(self, arn)


@repair(elb.ELBv2Backend, "set_subnets")
def one_zone_is_enough(stock: Method, self: Any, arn: str, subnets: list[str], subnet_mappings: Any) -> Any:
    balancer = self.load_balancers[arn]
    if balancer.type != "network":
        return stock(self, arn, subnets, subnet_mappings)
    wanted = [self.ec2_backend.get_subnet(subnet) for subnet in subnets]
    both = {subnet.id: subnet.availability_zone for subnet in wanted + balancer.subnets}
    if len(set(both.values())) < len(both):
        raise RESTError("ValidationError", "A subnet must be removed before another of its zone is added")
    place(self, balancer, wanted)
    return balancer.availability_zones


@repair(elb.ELBv2Backend, "create_target_group")
def target_groups_are_made_once(stock: Method, self: Any, name: str, **kwargs: Any) -> Any:
    for group in self.target_groups.values():
        if group.name == name:
            return group
    group = stock(self, name.replace("--", "-x"), **kwargs)  # AWS takes two hyphens in a row.
    group.name = name
    return group


@repair(elb.ELBv2Backend, "create_listener")
def listeners_are_made_once(stock: Method, self: Any, load_balancer_arn: str, protocol: str, port: Any, *args: Any, **kwargs: Any) -> Any:
    for listener in self.describe_listeners(load_balancer_arn, []):
        if int(listener.port) == int(port):
            if listener.protocol != protocol:
                raise elb.DuplicateListenerError()
            return listener
    return stock(self, load_balancer_arn, protocol, port, *args, **kwargs)


@repair(elb, "register_certificate")
def every_certificate_exists(*_: Any, **__: Any) -> None:
    """Lets a manifest keep its certificate's ARN, which moto cannot be made to issue."""


@repair(elb.ELBv2Backend, "modify_listener")
def listeners_change_to_and_from_tls(stock: Method, self: Any, arn: str, port: Any, protocol: Any, policy: Any, certificates: Any, actions: Any) -> Any:
    listener = stock(self, arn, port, "TCP" if protocol == "TLS" else protocol, policy, certificates, actions)
    if protocol in ("TCP", "TLS"):
        listener.protocol, listener.ssl_policy = protocol, policy
        listener.certificates = [certificate["CertificateArn"] for certificate in certificates]
        listener.certificate = next(iter(listener.certificates), None)
    return listener


# Route 53


@repair(Route53, "create_hosted_zone")
def zones_need_no_comment(stock: Method, self: Any) -> Any:
    if "<Comment" not in self.body:
        self.body = self.body.replace("<HostedZoneConfig>", "<HostedZoneConfig><Comment/>")
    return stock(self)


@repair(route53.ChangeList, "has_insert_or_update")
def deletions_are_checked_below(*_: Any) -> bool:
    return True


@repair(route53.Route53Backend, "change_resource_record_sets")
def deletions_name_what_exists(stock: Method, self: Any, zoneid: str, change_list: list[dict[str, Any]]) -> None:
    for change in change_list:
        doomed = change["ResourceRecordSet"]
        listed = doomed.get("ResourceRecords", {}).get("ResourceRecord", [])
        values = [record["Value"] for record in (listed if isinstance(listed, list) else [listed])]
        key = (doomed["Name"].rstrip("."), doomed["Type"], values)
        if change["Action"] == "DELETE" and all((r.name.rstrip("."), r.type_, r.records) != key for r in self.get_hosted_zone(zoneid).rrsets):
            raise Route53ClientError("InvalidChangeBatch", f"Tried to delete resource record set {doomed['Name']} but it was not found")
    stock(self, zoneid, change_list)
