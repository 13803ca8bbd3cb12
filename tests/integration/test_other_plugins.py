"""Other people's plugins are found, and finalized, under our strategies as under stock ones."""

import pytest
from harness import LINEAR, TRACE, mark, play

pytestmark = pytest.mark.slow(every=4)

SHELL = """
    from ansible.plugins.shell import sh
    DOCUMENTATION = sh.DOCUMENTATION

    class ShellModule(sh.ShellModule):
        def env_prefix(self, **kwargs):
            return super().env_prefix(FROM="own shell", **kwargs)
"""
CONNECTION = """
    from ansible.plugins.connection import local
    DOCUMENTATION = local.DOCUMENTATION

    class Connection(local.Connection):
        def exec_command(self, *args, **kwargs):
            return 0, b"own connection", b""
"""
SLOW_START = """
    import time
    from ansible.executor.process.worker import WorkerProcess
    from ansible.plugins.callback import CallbackBase

    start = WorkerProcess.start
    WorkerProcess.start = lambda worker: (start(worker), worker.join(), time.sleep(0.3))

    class CallbackModule(CallbackBase):
        CALLBACK_VERSION, CALLBACK_TYPE, CALLBACK_NAME = 2.0, "aggregate", "slow"
"""
UNCLOSED_LOG = """
    from ansible.plugins.callback import CallbackBase

    class CallbackModule(CallbackBase):
        CALLBACK_VERSION, CALLBACK_TYPE, CALLBACK_NAME = 2.0, "aggregate", "unclosed"

        def __init__(self):
            super().__init__()
            self.closer = Closer(self)

    class Closer:
        def __init__(self, callback):
            self.callback, self.log = callback, open("log", "w")

        def __del__(self):
            self.log.write("closed")
            self.log.close()
"""


@pytest.mark.parametrize(
    ("folder", "source", "setting", "expected"),
    [
        ("connection_plugins", CONNECTION, "ansible_connection", "own connection"),
        ("shell_plugins", SHELL, "ansible_shell_type", "own shell"),
    ],
    ids=["connection", "shell"],
)
def test_a_plugin_that_a_task_installs_serves_the_next(project, folder, source, setting, expected):
    project.write("own.py", source)
    (project.path / folder).mkdir()
    install = {"copy": {"src": "own.py", "dest": f"{folder}/own.py"}, "throttle": 1}
    use = {"raw": "printenv FROM", "environment": {"A": "1"}, "register": "said", "vars": {setting: "own"}}
    if folder == "shell_plugins":
        use["shell"] = use.pop("raw")
    project.site(play([mark("first"), install, use, mark("{{ said.stdout }}")]))
    assert project.run(strategy=LINEAR).timeline("h2") == ["@first", f"@{expected}"]


def test_a_role_brings_its_plugin_although_core_had_no_result_to_wait_for(project):
    project.write("callback_plugins/slow.py", SLOW_START)
    project.write("roles/late/connection_plugins/own.py", CONNECTION)
    project.write("roles/late/tasks/main.yml", [{"raw": "true", "vars": {"ansible_connection": "own"}}])
    project.site(play([{"include_role": {"name": "late"}}]))
    assert project.run(strategy=LINEAR, callbacks=("slow",)).rc == 0


def test_facts_are_cleaned_of_the_variables_of_a_connection_plugin_that_comes_later(project):
    project.write("roles/late/connection_plugins/own.py", CONNECTION)
    project.write("roles/late/tasks/main.yml", [mark("{{ ansible_own_key | default('removed') }}")])
    project.write("library/facts", """#!/bin/sh\necho '{"ansible_facts": {"ansible_own_key": "kept"}}'\n""")
    project.site(play([{"facts": {}}, {"include_role": {"name": "late"}}]))
    assert project.run(strategy=LINEAR).timeline() == project.run(callbacks=()).timeline() == ["@removed"]


def test_another_callback_is_still_finalized(project):
    project.write("callback_plugins/unclosed.py", UNCLOSED_LOG)
    project.site(play([mark("only")]))
    project.run(callbacks=("unclosed", TRACE), strategy=LINEAR)
    assert (project.path / "log").read_text() == "closed"
