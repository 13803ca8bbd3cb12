"""What the trace says of each notification and each handler."""

import subprocess

import pytest
from harness import change, handler, mark, play
from sources import written_at

pytestmark = pytest.mark.slow(every=6)

ON_H2 = "inventory_hostname == 'h2'"


def fail(name="Break", **more):
    return {"name": name, "fail": {"msg": "broken"}, **more}


def story(project, run, host):
    """Each handler's status and reason, and the line that its cause points at."""
    return [
        (
            each["handler"],
            each["status"],
            each["reason"],
            written_at(project, each["cause"]) if "cause" in each else None,
        )
        for each in run.of("outcome", host=host)
    ]


def notifiers(outcome):
    return [each["task"] for each in outcome["notifiers"]]


def test_resolution_merging_chains_and_flushes(project):
    project.write("roles/web/handlers/main.yml", [handler("restart"), handler("reload web", listen="certs")])
    project.write("roles/db/handlers/main.yml", [handler("restart"), handler("reload db", listen="certs")])
    project.site(
        play(
            [
                change("By name", "restart"),
                change("By role", "web : restart"),
                {"name": "Now", "meta": "flush_handlers"},
                change("Key", "certs"),
                change("Certificate", "certs"),
            ],
            [handler("first", changed_when=True, notify="second"), handler("second"), {"debug": {}, "listen": "late"}],
            name="Web tier",
            roles=["web", "db"],
            pre_tasks=[change("Early", "first")],
            post_tasks=[change("Late", "late")],
        )
    )
    run = project.run("-v")
    assert run.events[0]["format"] == 1
    resolved = {
        event["task"]: [(r["role"], r["by"], [s["file"] for s in r["shadowed"]]) for r in event["resolved"]]
        for event in run.of("notification", host="h1")
    }
    assert resolved["By name"] == [("db", "name", ["roles/web/handlers/main.yml"])]
    assert resolved["By role"] == [("web", "role_name", [])]
    assert sorted(resolved["Key"]) == [("db", "listen", []), ("web", "listen", [])]
    outcomes = run.of("outcome", host="h1", play="Web tier", status="ran", reason=None)
    assert [(o["role"], o["handler"], notifiers(o), o["flush"]["kind"]) for o in outcomes] == [
        (None, "first", ["Early"], "pre_tasks"),
        (None, "second", ["first"], "pre_tasks"),
        ("web", "restart", ["By role"], "explicit"),
        ("db", "restart", ["By name"], "explicit"),
        ("web", "reload web", ["Key", "Certificate"], "tasks"),
        ("db", "reload db", ["Key", "Certificate"], "tasks"),
        (None, "debug", ["Late"], "post_tasks"),
    ]
    assert written_at(project, outcomes[2]["flush"]) == "name: Now"
    assert written_at(project, outcomes[4]) == "name: reload web"
    assert written_at(project, outcomes[4]["notifiers"][1]) == "name: Certificate"
    assert 'notified: [h1, h2] "By name"' in run.stdout
    assert "<- first <- Early" in run.recap


def test_skipped_and_not_notified(project):
    project.write("roles/php/handlers/main.yml", [handler("inherits")])
    project.site(
        play(
            [
                change("Change", ["inherits", "own", "shared"]),
                change("Same", ["idle", "shared"], changed_when=False),
                change("Left out", "passed", when="1 > 2"),
                fail(notify="spared", ignore_errors=True),
                change("Tagged", "unreached", tags="extra"),
            ],
            [
                handler("own", when=["2 > 1", "3 > 4"]),
                *map(handler, ("shared", "idle", "passed", "spared", "unreached")),
            ],
            roles=[{"role": "php", "when": "php | default(false)"}],
        )
    )
    run = project.run("--skip-tags", "extra")
    assert story(project, run, "h1") == [
        ("inherits", "skipped", "condition", None),
        ("own", "skipped", "condition", None),
        ("shared", "ran", None, None),
        ("idle", "not_notified", "unchanged", "name: Same"),
        ("passed", "not_notified", "task_skipped", "name: Left out"),
        ("spared", "not_notified", "task_failed", "name: Break"),
    ]
    conditions = [each for outcome in run.of("outcome", host="h1", status="skipped") for each in outcome["conditions"]]
    assert [(each["expression"], each["inherited"], written_at(project, each)) for each in conditions] == [
        ("php | default(false)", True, "when: php | default(false)"),
        ("3 > 4", False, "3 > 4"),
    ]


@pytest.mark.parametrize("strategy", ["linear", "free"])
def test_each_host_loses_its_handler_for_its_own_reason(project, strategy):
    def on(host):
        return f"inventory_hostname == '{host}'"

    # The connection fails before any socket is opened.
    project.write(
        "hosts", "fine\nfailed\ngone ansible_connection=ssh ansible_ssh_executable=./no-ssh\nended\nloop\nbad"
    )
    project.write("no-ssh", "#!/bin/sh\nexit 255\n").chmod(0o755)
    project.site(
        play(
            [
                change("Items", "two", loop=[1, 2], failed_when="item == 2", when=on("loop")),
                change("Change", ["one", "two"]),
                fail(when=on("failed")),
                {"name": "Connect", "raw": "true", "when": on("gone")},
                {"name": "Leave", "meta": "end_host", "when": on("ended")},
            ],
            [handler("zero"), handler("one", failed_when=on("bad")), handler("two"), handler("back")],
            post_tasks=[change("Last", "back")],
            strategy=strategy,
        )
    )
    text = (project.path / "site.yml").read_text()
    project.write(
        "site.yml", text.replace("- name: back\n", "- name: back\n    changed_when: true\n    notify: zero\n")
    )
    run = project.run(inventory="hosts")

    def both(reason, cause):
        return [("one", "lost", reason, cause), ("two", "lost", reason, cause)]

    assert story(project, run, "failed") == both("host_failed", "name: Break")
    assert story(project, run, "gone") == both("unreachable", "name: Connect")
    assert story(project, run, "ended") == both("ended", "name: Leave")
    assert story(project, run, "loop") == [("two", "lost", "loop_failed", "name: Items")]
    assert story(project, run, "bad") == [
        ("one", "failed", None, "name: one"),
        ("two", "lost", "handler_failed", "name: one"),
    ]
    assert story(project, run, "fine")[-1] == ("zero", "lost", "no_flush", "name: back")


@pytest.mark.parametrize("keyword", [{"any_errors_fatal": True}, {"max_fail_percentage": 10}], ids=str)
def test_another_hosts_failure_aborts_the_play(project, keyword):
    project.site(play([change("Change", "restart"), fail(when=ON_H2), mark("after")], [handler("restart")], **keyword))
    run = project.run()
    assert story(project, run, "h1") == [("restart", "lost", "play_aborted", "name: Break")]
    assert run.of("outcome", host="h1")[0]["cause"]["host"] == "h2"
    assert story(project, run, "h2") == [("restart", "lost", "host_failed", "name: Break")]


def test_rescue_and_force_handlers_save_the_handler(project):
    rescued = {"block": [change("Change", "restart"), fail()], "rescue": [change("Mend", "restart")]}
    project.site(
        play([rescued], [handler("restart")]),
        play([change("Change", "forced"), fail(when=ON_H2)], [handler("forced")], force_handlers=True),
    )
    run = project.run()
    assert run.outcomes("h1") == run.outcomes("h2") == [("restart", "ran", None), ("forced", "ran", None)]
    assert notifiers(run.of("outcome")[0]) == ["Change", "Mend"]


def test_loops_and_dynamic_includes(project):
    project.write("part.yml", [change("Included", "{{ part }}")])
    project.write("roles/late/tasks/main.yml", [change("In role", "from role")])
    project.write("roles/late/handlers/main.yml", [handler("from role")])
    project.site(
        play(
            [
                change("Items", "{{ item }}", loop=["a", "b", "c"], changed_when="item == 'a'", when="item != 'c'"),
                {"include_tasks": "{{ file }}", "loop": ["a", "d"], "loop_control": {"loop_var": "part"}},
                {"include_role": {"name": "{{ which }}"}, "when": ON_H2},
            ],
            map(handler, "abcd"),
            vars={"file": "part.yml", "which": "late"},
        )
    )
    run = project.run()
    for host in ("h1", "h2"):
        assert [each["handler"] for each in run.of("outcome", host=host, status="ran")] == run.timeline(host)
    assert run.timeline("h2") == ["a", "b", "d", "from role"]
    assert notifiers(run.of("outcome", handler="a")[0]) == ["Items", "Included"]
    assert run.of("outcome", handler="from role")[0]["file"] == "roles/late/handlers/main.yml"


@pytest.mark.parametrize("strategy", ["linear", "free"])
def test_include_tasks_and_meta_handlers(project, strategy):
    project.write("steps.yml", [mark("stop"), fail("Migrate", when=ON_H2), change("Start", "after")])
    handlers = [
        {"name": "reconnect", "meta": "clear_facts"},
        {"name": "never", "meta": "clear_facts", "when": "1 > 2"},
        {"name": "upgrade", "include_tasks": "steps.yml"},
        handler("after"),
    ]
    project.site(play([change("Change", ["reconnect", "never", "upgrade"])], handlers, strategy=strategy))
    run = project.run()
    before = [("reconnect", "ran", None, None), ("never", "skipped", "condition", None)]
    assert story(project, run, "h1") == [*before, ("upgrade", "ran", None, None), ("after", "ran", None, None)]
    assert story(project, run, "h2") == [*before, ("upgrade", "failed", None, "name: Migrate")]


@pytest.mark.parametrize("strategy", ["linear", "free"])
@pytest.mark.parametrize("failing", [ON_H2, True], ids=["one host", "all hosts"])
def test_a_forced_include_that_ends_a_failed_hosts_play_has_run(project, strategy, failing):
    project.write("steps.yml", [mark("step")])
    tasks = [change("Change", "upgrade"), fail("Break", when=failing)]
    project.site(play(tasks, [{"name": "upgrade", "include_tasks": "steps.yml"}], strategy=strategy))
    run = project.run("--force-handlers")
    assert (run.timeline("h2"), run.outcomes("h2")) == (["@step"], [("upgrade", "ran", None)])


@pytest.mark.parametrize(("failing", "on_h1"), [(1, ("lost", "play_aborted")), (2, ("ran", None))])
def test_another_hosts_fatal_step_loses_an_include_only_if_steps_are_left(project, failing, on_h1):
    project.write("never.yml", [mark("never")])
    steps = [mark("restart"), mark("check")]
    steps.insert(failing, fail("Health", when=ON_H2))
    project.write("steps.yml", [{"include_tasks": "never.yml", "when": "1 > 2"}, *steps])
    handlers = [{"name": "upgrade", "include_tasks": "steps.yml"}]
    project.site(play([change("Change", "upgrade")], handlers, any_errors_fatal=True))
    run = project.run()
    assert (run.outcomes("h1"), "@check" in run.timeline("h1")) == ([("upgrade", *on_h1)], failing == 2)


def test_another_hosts_end_play_loses_an_include_that_has_steps_left(project):
    hold = {"raw": "touch stopped; until test -e ending; do sleep 0.05; done; sleep 3"}
    project.write("steps.yml", [hold, mark("start")])
    wait = {"raw": "until test -e stopped; do sleep 0.05; done; touch ending", "when": ON_H2}
    tasks = [change("Change", "upgrade", changed_when=f"not {ON_H2}"), {"meta": "flush_handlers"}, wait]
    end = {"meta": "end_play"}
    project.site(play([*tasks, end], [{"name": "upgrade", "include_tasks": "steps.yml"}], strategy="free"))
    run = project.run()
    assert (run.timeline("h1"), run.outcomes("h1")) == ([], [("upgrade", "lost", "ended")])


def test_serial_run_once_and_delegation(project):
    project.site(
        play(
            [change("Change", ["once", "away"], delegate_to="localhost")],
            [handler("once", run_once=True), handler("away", delegate_to="localhost")],
            serial=2,
        )
    )
    run = project.run(inventory="h1,h2,h3,")
    assert [(each["batch"], each["hosts"]) for each in run.of("play")] == [(1, ["h1", "h2"]), (2, ["h3"])]
    once = {each["host"]: (each["status"], each["ran_on"]) for each in run.of("outcome", handler="once")}
    assert once == {"h1": ("ran", "h1"), "h2": ("ran", "h1"), "h3": ("ran", "h3")}
    away = [(each["host"], each["delegated_to"]) for each in run.of("outcome", handler="away", status="ran")]
    assert sorted(away) == [("h1", "localhost"), ("h2", "localhost"), ("h3", "localhost")]


def test_check_mode(project):
    project.site(
        play(
            [change("Simulated", ["command", "module"]), change("Real", "owed", check_mode=False)],
            [{"name": "command", "command": "true"}, handler("module"), handler("owed")],
        )
    )
    run = project.run("--check", inventory="h1,")
    assert story(project, run, "h1") == [
        ("command", "skipped", "check_mode", None),
        ("module", "ran", None, None),
        ("owed", "lost", "check_mode", "name: Real"),
    ]
    assert run.events[0]["check_mode"] is True


def test_no_content_reaches_the_trace(project):
    copy = {"content": "SECRET-diff", "dest": "{{ playbook_dir }}/SECRET-argument"}
    project.site(
        play(
            [
                {"name": "Copy", "copy": copy, "notify": "restart"},
                change("Items", "restart", loop=["SECRET-item"], delegate_to="{{ item }}"),
                change("Hidden", "{{ topic }}", no_log=True),
                change("Hidden items", "{{ item }}", no_log=True, loop=["{{ topic }}"]),
                change("Hidden and idle", "{{ topic }}", no_log=True, changed_when="1 > 2"),
                {"debug": {"msg": "SECRET-unnamed"}, "changed_when": True, "notify": "broken"},
            ],
            [
                handler("restart", listen="rotate hunter2"),
                {"name": "broken", "fail": {"msg": "SECRET-result"}, "loop": ["SECRET-item"]},
            ],
            vars={"topic": "rotate hunter2"},
        )
    )
    process = project.start("--diff", "-v", inventory="h1,")
    run = project.finish(process)
    assert "SECRET-diff" in run.stdout
    assert "SECRET" not in process.trace.read_text() + run.recap
    shown = [each["notification"] for each in run.of("outcome", handler="restart")[0]["notifiers"]]
    assert shown == ["restart", "restart", "{{ topic }}", "{{ item }}"]
    assert "hunter2" not in str([event for event in run.events if event["event"] != "handlers"]) + run.recap
    assert not [line for line in run.stdout.splitlines() if line.startswith("notified:") and "hunter2" in line]


def test_no_lookup_runs_an_extra_time(project):
    def counted(value):
        return f"{{{{ lookup('counted', '{value}') }}}}"

    project.write(
        "lookup_plugins/counted.py",
        """
        from ansible.plugins.lookup import LookupBase

        class LookupModule(LookupBase):
            def run(self, terms, variables=None):
                with open("calls", "a") as file:
                    print(*terms, file=file)
                return list(terms)
        """,
    )
    project.write("part.yml", [change("Included", counted("restart"))])
    project.write("roles/web/handlers/main.yml", [handler("{{ indirect }}")])
    project.write("values.yml", {"indirect": counted("named"), "belfry_fail_on": "error"})
    tasks = [
        change(counted("title"), counted("restart"), when="indirect == 'named'"),
        change("Indirect", "{{ indirect }}"),
        {"include_tasks": counted("part.yml")},
    ]
    project.site(
        play(tasks, [handler("restart")], roles=["web"], vars_files=[counted("values.yml")], hosts=counted("h1"))
    )

    def calls(**settings):
        run = project.run(**settings)
        made = sorted((project.path / "calls").read_text().split())
        (project.path / "calls").unlink()
        return run.rc, len(run.timeline()), made

    stock = calls(callbacks=())
    assert stock[:2] == (0, 2)
    assert calls() == stock
    assert calls(strategy="belfry.handlers.linear") == stock


def test_what_core_masks_is_masked_in_the_trace(project):
    if project.core < (2, 22):
        pytest.skip("core masks secrets from 2.22")
    project.write("password", "correct horse")
    encrypt = [project.bin / "ansible-vault", "encrypt_string", "--vault-password-file", "password", "--name", "token"]
    vaulted = subprocess.check_output(
        [*encrypt, 'hunter2"hunter2'], cwd=project.path, env=project.env, stdin=subprocess.DEVNULL, text=True
    )
    project.write("secrets.yml", vaulted)
    rotate = "rotate {{ token }}"
    project.site(play([change("Change", rotate)], [{"name": rotate, "debug": {}}], vars_files=["secrets.yml"]))
    process = project.start("--vault-password-file", "password", inventory="h1,")
    run = project.finish(process)
    assert [status for _handler, status, _reason in run.outcomes()] == ["ran"]
    assert "hunter2" not in process.trace.read_text() + run.recap
    project.site(play([], [{"name": rotate, "debug": {}}], vars_files=["secrets.yml"]))
    _run, report = project.check("--vault-password-file", "password")
    assert "rotate $REDACTED$" in str(report)
    assert "hunter2" not in str(report)
