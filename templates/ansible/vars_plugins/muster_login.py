"""Keeps a project's group_vars and host_vars from changing how, or whether, a host is reached. It is enabled last."""

from ansible.constants import LOCALHOST
from ansible.inventory.host import Host
from ansible.plugins.loader import vars_loader
from ansible.plugins.vars import BaseVarsPlugin

# Ansible prefers these older names to the ones that Muster sets.
ALIASES = {
    "ansible_ssh_user": "ansible_user",
    "ansible_ssh_port": "ansible_port",
    "ansible_ssh_pass": "ansible_password",
    "ansible_ssh_password": "ansible_password",
}


class VarsModule(BaseVarsPlugin):
    REQUIRES_ENABLED = True
    is_stateless = True

    def get_option(self, option, hostvars=None):
        """The only option is the stage, which the project's run_vars_plugins would decide otherwise."""
        return "all"

    def get_vars(self, loader, path, entities):
        host = entities[0] if entities else None
        if not isinstance(host, Host) or host.name in LOCALHOST:
            return {}
        login = host.vars.get("muster_login")
        if login is None:
            # A host in no group is an address that a task is delegated to. One from add_host is the playbook's own.
            is_refused = not host.get_groups() or host.vars.get("ansible_connection") == "muster_refused"
            return {"ansible_connection": "muster_refused"} if is_refused else {}

        # These are set only where the project sets them, since they would also win over a play's `connection` and vars.
        replacements = {old: login[new] for old, new in ALIASES.items() if new in login}
        replacements["ansible_connection"] = "ssh"
        owners = [*host.get_groups(), host]
        in_files = vars_loader.get("ansible.builtin.host_group_vars").get_vars(loader, path, owners)
        in_project = set(in_files).union(*(owner.vars for owner in owners))
        return {**login, **{name: value for name, value in replacements.items() if name in in_project}}
