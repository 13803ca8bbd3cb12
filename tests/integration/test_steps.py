"""What is read from core's own tasks: the module that a name resolves to, and what surrounds the task."""

import json

from harness import play

DESCRIBE = """
    import json
    from ansible.plugins.callback import CallbackBase
    from ansible_collections.belfry.handlers.plugins.plugin_utils._ansible.reading.describe import Describer
    from ansible_collections.belfry.handlers.plugins.plugin_utils._steps import looks_like_reboot

    class CallbackModule(CallbackBase):
        CALLBACK_VERSION, CALLBACK_TYPE, CALLBACK_NAME = 2.0, "aggregate", "describe"

        def v2_playbook_on_play_start(self, play):
            self.describer = Describer(play)

        def v2_playbook_on_task_start(self, task, is_conditional=False):
            step = self.describer.describe(task)
            found = {"kinds": sorted(step.effects.kinds), "rescue": step.in_rescue, "loop": step.loop_templates}
            found["reboot"] = step.in_handlers and looks_like_reboot(step, {})
            with open("steps.jsonl", "a") as file:
                print(json.dumps([step.name, found]), file=file)

        v2_playbook_on_handler_task_start = v2_playbook_on_task_start
"""
MODULE = """
    #!/bin/sh
    # WANT_JSON
    echo '{"msg": "own module"}'
"""
ACTION = """
    from ansible.plugins.action import ActionBase

    class ActionModule(ActionBase):
        def run(self, tmp=None, task_vars=None):
            return {}
"""


def described(project, field, *plays):
    project.write("callback_plugins/describe.py", DESCRIBE)
    project.site(*plays)
    run = project.run(inventory="h1,")
    assert run.rc == 0, run
    lines = (project.path / "steps.jsonl").read_text().splitlines()
    return {name: found[field] for name, found in map(json.loads, lines) if name}


def say(name, **more):
    return {"name": name, "debug": {"msg": "x"}, **more}


def test_a_namesake_is_opaque(project):
    project.write("library/find.py", MODULE)
    project.write("action_plugins/stat.py", ACTION)
    project.write("collections/ansible_collections/acme/tools/plugins/modules/slurp.py", MODULE)
    skipped = {"when": False}
    tasks = [
        {"name": "module", "find": {}},
        {"name": "legacy", "ansible.legacy.find": {}},
        {"name": "as action", "action": "find"},
        {"name": "plugin", "stat": {}},
        {"name": "collection", "slurp": {}, "collections": ["acme.tools"]},
        {"name": "template", "action": "{{ 'ping' }}"},
        {"name": "builtin", "ansible.builtin.find": {"paths": "."}, **skipped},
        {"name": "short", "slurp": {"src": "x"}, **skipped},
        {"name": "asks", "service": {"name": "a", "state": "stopped"}, "check_mode": True, **skipped},
        {"name": "test", "command": "nginx -t", **skipped},
        {"name": "stop", "systemd": {"name": "a"}, "module_defaults": {"systemd": {"state": "stopped"}}, **skipped},
    ]
    opaque = dict.fromkeys(("module", "legacy", "as action", "plugin", "collection", "template"), ["opaque"])
    known = {"builtin": ["look-up"], "short": ["look-up"], "test": ["test"], "stop": ["stop"], "asks": ["wait"]}
    assert described(project, "kinds", play(tasks)) == opaque | known


def test_a_rescue_is_seen_through_includes(project):
    project.write("included.yml", [{"block": [say("included")]}])
    project.write("imported.yml", [say("imported")])
    for role in ("dynamic", "static"):
        project.write(f"roles/{role}/tasks/main.yml", [say(role)])
    rescue = [
        say("direct"),
        {"block": [say("nested")]},
        {"include_tasks": {"file": "included.yml", "apply": {"tags": "x"}}},
        {"import_tasks": "imported.yml"},
        {"include_role": {"name": "dynamic"}},
        {"import_role": {"name": "static"}},
    ]
    block = {"block": [{"name": "block", "fail": {}}], "rescue": rescue, "always": [say("always")]}
    found = described(project, "rescue", play([block, say("after")]))
    inside = dict.fromkeys(("direct", "nested", "included", "imported", "dynamic", "static"), True)
    assert found == inside | dict.fromkeys(("block", "always", "after"), False)


def test_the_templates_of_a_loop(project):
    tasks = [say("list", loop=["a", "{{ 1 }}"]), say("lookup", with_items="{{ [1] }}"), say("none")]
    assert described(project, "loop", play(tasks)) == {"list": ["{{ 1 }}"], "lookup": ["{{ [1] }}"], "none": []}


def test_a_reboot_behind_the_loop_and_variables_of_an_include(project):
    project.write("library/device.py", MODULE)
    project.write("steps.yml", [{"name": "sent", "device": {"command": "{{ line }}"}}, {"name": "other", "device": {}}])
    include = {"name": "apply", "include_tasks": "steps.yml", "loop": ["reload"], "vars": {"line": "{{ item }}"}}
    found = described(project, "reboot", play([say("write", changed_when=True, notify="apply")], [include]))
    assert (found["sent"], found["other"]) == (True, False)
