"""Where moto differs from AWS in a way that Muster would take for drift, or that makes a large account slow."""

from moto.ec2.models.core import TaggedEC2Resource
from moto.ec2.models.elastic_network_interfaces import NetworkInterfaceBackend
from moto.ec2.models.tags import TagBackend


def share_groups_with_first_interface():
    """In AWS an instance's groups are those of its first interface, which is where Terraform changes them."""
    modify = NetworkInterfaceBackend.modify_network_interface_attribute

    def modify_both(ec2, eni_id, group_ids, *rest, **named):
        modify(ec2, eni_id, group_ids, *rest, **named)
        interface = ec2.get_network_interface(eni_id)
        if group_ids and interface.instance and interface is interface.instance.nics.get(0):
            ec2.modify_instance_security_groups(interface.instance.id, group_ids)

    NetworkInterfaceBackend.modify_network_interface_attribute = modify_both


def look_tags_up_by_id():
    """moto searches every tag in the region for each resource's own, so a listing's time grows with its square."""

    def get_tags(resource):
        own = TagBackend()
        if resource.id:
            own.tags[resource.id] = resource.ec2_backend.tags.get(resource.id, {})
        return own.describe_tags()

    TaggedEC2Resource.get_tags = get_tags
