"""Fills a moto snapshot with clusters shaped as the AWS template shapes them, which over HTTP would take many minutes.

Usage: moto-crowd.py < ORDER_JSON, in the folder that is to keep the snapshot, with the sandbox's moto folder on the path.
It prints the ids and addresses that moto gave to each cluster.
"""

import json
import sys

import mends
import snapshot
from moto.core import DEFAULT_ACCOUNT_ID
from moto.ec2.models import ec2_backends

mends.look_tags_up_by_id()
order = json.load(sys.stdin)
ec2 = ec2_backends[DEFAULT_ACCOUNT_ID][order["region"]]
# Outside 127.0.0.0/8, so these are records only. Nothing ever connects to them.
vpc = ec2.create_vpc("10.0.0.0/16")
subnet = ec2.create_subnet(vpc.id, "10.0.0.0/17", availability_zone=order["region"] + "a")
image = next(iter(ec2.amis))


def launch(group, tags):
    """Terraform asks for each machine by itself, and moto pages by such requests."""
    (instance,) = ec2.run_instances(
        image,
        1,
        None,
        [],
        instance_type=order["size"],
        is_instance_type_default=True,
        region_name=order["region"],
        subnet_id=subnet.id,
        security_group_ids=[group],
        tags={"instance": tags},
    ).instances
    return {"instanceId": instance.id, "privateIp": instance.private_ip}


def build(cluster):
    group = ec2.create_security_group(cluster["name"], cluster["name"], vpc_id=vpc.id)
    group.add_tag("muster", cluster["id"])
    ssh = {"ip_protocol": "tcp", "from_port": 22, "to_port": 22, "ip_ranges": [{"CidrIp": "10.0.0.0/16"}]}
    ec2.authorize_security_group_ingress(group.id, **ssh, vpc_id=vpc.id)
    return {"group": group.id, "machines": [launch(group, tags) for tags in cluster["machines"]]}


built = [build(cluster) for cluster in order["clusters"]]
snapshot.save("snapshot.pickle")
json.dump(built, sys.stdout)
