"""Replaces Ansible's screen text with one JSON object a line. src/engines/ansible/events.ts reads them."""

import json
import sys

from ansible.constants import LOCALHOST
from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "muster_events"

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.plays_left = []
        self.play_id = None
        self.batch = set()
        # The hosts of the current play whose batch has not started.
        self.waiting = set()
        # By host: the hosts that its failure stopped too, unless that failure is rescued.
        self.stopped_by = {}
        self.stopped = set()

    def v2_playbook_on_start(self, playbook):
        self.plays_left = playbook.get_plays()

    def v2_playbook_on_play_start(self, play):
        """With `serial`, this is called once for each batch."""
        variables = variables_of(play)
        if play._uuid != self.play_id:
            self.play_id = play._uuid
            self.plays_left = self.plays_left[1:]
            self.waiting = set(variables["ansible_play_hosts_all"])
        self.batch = set(variables["ansible_play_batch"])
        self.waiting -= self.batch

    def v2_playbook_on_task_start(self, task, is_conditional):
        emit(event="task", task=task.get_name())

    def v2_playbook_on_handler_task_start(self, task):
        emit(event="task", task=task.get_name())

    def v2_playbook_on_no_hosts_matched(self):
        emit(event="no-hosts")

    def v2_playbook_on_no_hosts_remaining(self):
        self.stopped |= self.batch

    def v2_playbook_on_stats(self, stats):
        emit(event="stats", hosts={host: stats.summarize(host) for host in stats.processed})
        failed = [host for host in stats.processed if stats.failures.get(host) or stats.dark.get(host)]
        # Ansible counts no failure for a host that it stops, or never starts, because another has failed.
        hosts = self.waiting.union(
            self.stopped,
            *(self.stopped_by.get(host, ()) for host in failed),
            *(variables_of(play)["ansible_play_hosts_all"] for play in self.plays_left),
        )
        emit(event="unfinished", hosts=sorted(hosts))

    def v2_runner_on_ok(self, result):
        self.report("changed" if result.is_changed() else "ok", result)

    def v2_runner_on_failed(self, result, ignore_errors=False):
        self.report("ignored" if ignore_errors else "failed", result)
        if not ignore_errors:
            self.note_failure(result)

    def v2_runner_on_unreachable(self, result):
        self.report("unreachable", result)
        self.note_failure(result)

    def v2_runner_on_skipped(self, result):
        self.report("skipped", result)

    def v2_runner_retry(self, result):
        self.report("retrying", result)

    def report(self, status, result):
        host, task, returned = parts_of(result)
        # This prints the task's warnings and deprecations, as Ansible's own callback does.
        self._handle_warnings(returned)
        # `invocation` repeats the task's arguments, which may be secret.
        data = {key: value for key, value in returned.items() if key != "invocation" and not key.startswith("_")}
        emit(
            event="result",
            status=status,
            host=host.get_name(),
            task=task.get_name(),
            action=task.action.rsplit(".", 1)[-1],
            local=task.delegate_to in LOCALHOST or str(task.connection).rsplit(".", 1)[-1] == "local",
            data=data,
        )

    def note_failure(self, result):
        host, task, _returned = parts_of(result)
        # A failed `run_once` stops the other hosts even if it is rescued.
        if task.run_once:
            self.stopped |= self.batch - {host.get_name()}
        elif task.any_errors_fatal:
            self.stopped_by.setdefault(host.get_name(), set()).update(self.batch)


def variables_of(play):
    return play.get_variable_manager().get_vars(play=play)


def parts_of(result):
    # These have had public names since ansible-core 2.19.
    return (getattr(result, name if hasattr(result, name) else f"_{name}") for name in ("host", "task", "result"))


def emit(**event):
    # A callback of the project's may have left a line unfinished.
    sys.stdout.write(f"\n{json.dumps(event, default=str)}\n")
    sys.stdout.flush()
