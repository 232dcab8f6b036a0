# A cloud with no provider. Its machines are files in the folder that MUSTER_LOCAL_CLOUD names, and the sandbox
# runs an sshd for each.
title: Local machines
user: ubuntu
api: folder

sizes:
  small: local.small
  medium: local.medium
  large: local.large

settings:
  region:
    description: A label for where the machines are.
    default: local
    pattern: "[a-z][a-z0-9-]*"
    example: local
    fixed: true
  size:
    description: A label for their size. Changing it counts as stopping them. One that ends in .ssd counts as having a local disk.
    default: small
    pattern: "[a-z][a-z0-9.-]*"
    example: local.small
  disk:
    description: A label for their disk, in GB.
    type: integer
    default: 20
  image:
    description: A label for their image. Changing it replaces them.
    default: base
    example: base
  sshSources:
    description: With none, as for a runner, a new machine has no SSH port on its address.
    type: list
    default: [0.0.0.0/0]
    example: 127.0.0.0/8
  delay:
    description: For trying out faults. Machine N takes N times this many seconds to create.
    default: 0
    pattern: '\d+(\.\d+)?'
    example: 0.5
  failOn:
    description: For trying out faults. Creating a machine whose name matches this regular expression fails.
    example: -2$

# Each machine is told where its own stand-in listens, so this address is never used.
metadata:
  address: http://127.0.0.1:1
  token:
    path: /latest/api/token
    header: "X-aws-ec2-metadata-token-ttl-seconds: 60"
    as: X-aws-ec2-metadata-token
  facts:
    instanceId: /latest/meta-data/instance-id
    zone: /latest/meta-data/placement/availability-zone
    privateIp: /latest/meta-data/local-ipv4

machine:
  resource: terraform_data
  # A state wraps `input` as {value, type}, since it may be of any type. A plan does not.
  attributes:
    instanceId: id
    privateIp: input.value.private_ip
    zone: input.value.zone
    size: input.value.size
  stoppedBy: [input.size]
  keeps:
    name: input.value.name
    private_ip: input.value.private_ip
    zone: input.value.zone
    disk: input.value.disk
    image: triggers_replace.value.image
