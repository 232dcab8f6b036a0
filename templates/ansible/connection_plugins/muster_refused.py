"""The connection of each host that is not one of the deployment's machines. Its variables can still be read."""

from ansible.errors import AnsibleError
from ansible.plugins.connection import ConnectionBase

DOCUMENTATION = """
name: muster_refused
short_description: Refuses to connect
description: Fails each task that needs a connection.
author: Muster
"""


class Connection(ConnectionBase):
    transport = "muster_refused"

    def _connect(self, *_args, **_kwargs):
        raise AnsibleError(
            f"{self._play_context.remote_addr} is not a machine of this deployment, so Muster does not connect to it. "
            "Delegate the task to one of the deployment's machines, or to localhost."
        )

    exec_command = put_file = fetch_file = _connect

    def close(self):
        pass
