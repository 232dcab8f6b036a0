"""Adds a deployment's machines to the project's inventory, and makes its other hosts unreachable. It is read last."""

import os

from ansible.constants import LOCALHOST
from ansible.plugins.inventory import BaseInventoryPlugin


class InventoryModule(BaseInventoryPlugin):
    NAME = "muster_machines"

    def verify_file(self, path):
        return path.endswith(".muster")

    def parse(self, inventory, loader, path, cache=True):
        super().parse(inventory, loader, path, cache)
        # A source that does not exist only makes Ansible read the group_vars and host_vars beside it.
        if os.path.exists(path):
            given = loader.load_from_file(path)
            self.close_other_hosts(given["hosts"])
            self.add_machines(given["hosts"], given["groups"])

    def close_other_hosts(self, machines):
        others = [host for name, host in self.inventory.hosts.items() if name not in machines]
        for host in others:
            if host.name in LOCALHOST:
                self.make_implicit(host)
            else:
                host.set_variable("ansible_connection", "muster_refused")
        if others:
            names = ", ".join(host.name for host in others[:10]) + (" and more" if len(others) > 10 else "")
            self.display.warning(f"These inventory hosts are not the deployment's machines, and are left out: {names}")

    def make_implicit(self, listed):
        """A listed localhost would match `hosts: all`, and the machines' tasks would then run on the worker."""
        self.inventory.remove_host(listed)
        self.inventory.localhost = None
        implicit = self.inventory.get_host(listed.name)
        implicit.vars = {**listed.vars, **implicit.vars}

    def add_machines(self, machines, groups):
        # A machine that the project does not list gets the project's inventory_dir too.
        own = next(iter(self.inventory.processed_sources), None)
        for name, variables in machines.items():
            is_listed = name in self.inventory.hosts
            # Adding a listed machine to `all` would change its place in the project's order.
            self.inventory.add_host(name, None if is_listed else "all")
            host = self.inventory.get_host(name)
            if own and not is_listed:
                host.set_variable("inventory_file", own)
                host.set_variable("inventory_dir", os.path.dirname(own))
            host.vars.update(variables)
            host.vars["muster_login"] = {key: value for key, value in variables.items() if key.startswith("ansible_")}
        for group, names in groups.items():
            group = self.inventory.add_group(group)
            for name in names:
                self.inventory.add_host(name, group)
