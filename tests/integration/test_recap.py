"""The recap and the trace file, however the run ends and wherever they go."""

import json
import os
import signal
import stat

import pytest
from harness import change, handler, interruptible, play, read_trace, wait_for

pytestmark = pytest.mark.slow(every=4)

SIMPLE = play([change("Change", "restart")], [handler("restart")])


def test_losses_come_first_and_hosts_share_lines(project):
    tasks = [change("Write config", "restart"), {"name": "Install", "fail": {}, "when": "inventory_hostname == 'h2'"}]
    project.site(play(tasks, [handler("restart")]))
    lines = project.run(inventory="h1,h2,h3,").recap.splitlines()
    assert lines[1] == 'LOST  restart  h2      host failed at "Install" (site.yml:9)'
    assert lines[2].startswith("  to do: a rerun will not notify it again")
    assert lines[3] == "ran   restart  h1, h3  <- Write config"
    coloured = project.run(env={"ANSIBLE_NOCOLOR": "", "ANSIBLE_FORCE_COLOR": "1", "ANSIBLE_COLOR_ERROR": "purple"})
    assert "\x1b[0;35mLOST" in coloured.stdout


def test_a_chain_that_broke_names_the_handler_that_it_did_not_reach(project):
    build = handler("build", changed_when=True, failed_when="inventory_hostname == 'h2'", notify="restart")
    project.site(play([change("Write config", "build")], [build, handler("restart")]))
    last = project.run().recap.split("\ntrace:")[0].splitlines()[-1]
    assert " ".join(last.split()).startswith('not notified restart h2 "build" (site.yml:10) failed')


def test_an_idempotent_run_gets_one_line(project):
    project.site(play([change("Same", "restart", changed_when="1 > 2")], [handler("restart")]))
    run = project.run()
    assert run.recap.strip() == "HANDLER RECAP: no handler was notified (1 handler had no change to act on)"


def start_and_hold(project):
    wait = {"name": "Wait", "raw": "touch started; sleep 60"}
    project.site(play([change("Change", "restart"), wait], [handler("restart")]))
    with interruptible():
        process = project.start(inventory="h1,")
    wait_for((project.path / "started").exists)
    return process


def test_ctrl_c(project):
    process = start_and_hold(project)
    os.killpg(process.pid, signal.SIGINT)
    run = project.finish(process)
    assert run.outcomes() == [("restart", "lost", "interrupted")]
    assert run.output.count("HANDLER RECAP") == 1
    assert 'the run was interrupted at "Wait"' in run.recap


def test_a_killed_run_leaves_a_usable_trace(project):
    process = start_and_hold(project)
    os.killpg(process.pid, signal.SIGKILL)
    run = project.finish(process)
    assert [each["task"] for each in run.of("notification")] == ["Change"]


def test_a_fatal_error(project):
    project.site(play([change("Change", "restart"), change("Typo", "{{ 'restrat' }}")], [handler("restart")]))
    run = project.run(inventory="h1,")
    assert (run.rc, run.outcomes()) == (1, [("restart", "lost", "interrupted")])
    assert "LOST  restart  h1" in run.recap
    assert run.findings[-1] == ("unknown-handler", "error")


def test_json_on_stdout_stays_parseable(project):
    project.write(
        "callback_plugins/as_json.py",
        """
        import json
        from ansible.plugins.callback import CallbackBase

        class CallbackModule(CallbackBase):
            CALLBACK_VERSION, CALLBACK_TYPE, CALLBACK_NAME = 2.0, "stdout", "as_json"

            def v2_playbook_on_stats(self, stats):
                self._display.display(json.dumps(stats.changed))
        """,
    )
    project.site(
        play([change("Change", "restart"), change("Idle", "restart", changed_when=False)], [handler("restart")])
    )
    run = project.run(env={"ANSIBLE_STDOUT_CALLBACK": "as_json"})
    assert json.loads(run.stdout) == {"h1": 1, "h2": 1}
    assert "HANDLER RECAP" in run.stderr
    assert "warning[never-fires]" in run.stderr


@pytest.mark.parametrize(
    ("place", "why"), [("site.yml/trace", "Not a directory"), (".", "Is a directory"), ("/dev/full", "No space left")]
)
def test_an_unusable_trace_location_costs_one_warning(project, place, why):
    if place == "/dev/full" and not os.path.exists(place):
        pytest.skip("this system has no /dev/full")
    project.site(SIMPLE)
    run = project.run(trace_file=place)
    assert (run.rc, run.timeline()) == (0, ["restart"])
    (warning,) = [line for line in run.output.splitlines() if "cannot write the trace" in line]
    assert why in warning
    assert "ran  restart" in run.recap


def test_the_default_folder_keeps_the_newest_traces(project):
    project.site(SIMPLE)
    folder = project.scratch / "home" / "belfry" / "traces"
    folder.mkdir(parents=True)
    old = [f"2020010{day}T000000000000Z-0123abcd.jsonl" for day in (1, 2, 3)]
    for name in (*old, "mine.jsonl"):
        (folder / name).touch()
    run = project.run(trace_file=None, keep_traces=2)
    kept, new, mine = sorted(folder.iterdir())
    assert (kept.name, mine.name) == (old[-1], "mine.jsonl")
    assert stat.S_IMODE(new.stat().st_mode) == 0o600
    assert read_trace(new)[-1]["event"] == "run_end"
    assert f"trace: {new}" in run.recap


def test_an_existing_trace_is_appended_to_and_made_private(project):
    project.site(SIMPLE)
    trace = project.write("trace.jsonl", '{"event": "cut sh')
    trace.chmod(0o644)
    project.run("site.yml", trace_file="trace.jsonl")
    first, *rest = trace.read_text().splitlines()
    assert first == '{"event": "cut sh'
    assert len({json.loads(line)["run"] for line in rest}) == 2
    assert stat.S_IMODE(trace.stat().st_mode) == 0o600


def test_names_keep_their_script_and_lose_their_control_characters(project):
    names = ["перезапуск", "再起動", "bell\a\x1b[2J\x9b\nforged"]
    project.site(play([change("Change", names)], [{"name": name, "debug": {}} for name in names]))
    process = project.start(inventory="h1,")
    run = project.finish(process)
    assert [each["handler"] for each in run.of("outcome")] == names
    assert "再起動" in process.trace.read_text(encoding="utf-8")
    assert run.recap.splitlines()[1:4] == [
        r"ran  перезапуск                   h1  <- Change",
        r"ran  再起動                       h1  <- Change",
        r"ran  bell\x07\x1b[2J\x9b\nforged  h1  <- Change",
    ]
