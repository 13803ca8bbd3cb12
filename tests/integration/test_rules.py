"""Each folder of tests/rules: `pass.yml` gives no finding, and `fail.yml` gives exactly the text of `fail.txt`."""

import re

import pytest
import yaml
from ansible_collections.belfry.handlers.plugins.plugin_utils._check import RULES
from harness import LINEAR, ROOT, Project, change, handler, mark, play

pytestmark = pytest.mark.slow(every=6)

FIXTURES, DOCS = ROOT / "tests" / "rules", ROOT / "docs" / "rules"
IDS = sorted(path.name for path in FIXTURES.iterdir() if path.is_dir())
AT_RUN_TIME = ("lost-handler", "unchanged-item-notified")
# These need a diff or the history of several runs, and have tests of their own.
TESTED_ELSEWHERE = {"cosmetic-change", "fires-every-run", "failed-before-handler"}


def diagnostics(text):
    return re.findall(r"^(?:error|warning|note)\[.*\n(?:  .*\n)+", text, re.M)


def import_all(project, kind, rules):
    project.site(*({"import_playbook": f"{rule}/{kind}.yml"} for rule in rules))


@pytest.fixture(scope="module")
def shown(tmp_path_factory, collections, pytestconfig):
    """The diagnostics of all the fixtures. Those that need the same command line share a run."""
    core = pytestconfig.invocation_params.dir / pytestconfig.getoption("--core")
    project = Project(tmp_path_factory.mktemp("rules"), core, collections)
    project.copy(FIXTURES)

    import_all(project, "pass", IDS)
    runs = [project.tool("check", playbook="site.yml")]
    import_all(project, "fail", IDS)
    runs.append(project.tool("check", "-v", playbook="site.yml"))
    project.site(*({"import_playbook": f"flush-filtered/{kind}.yml"} for kind in ("pass", "fail")))
    runs.append(project.tool("check", playbook="site.yml", tags="app"))
    project.site(*({"import_playbook": f"{rule}/{kind}.yml"} for rule in AT_RUN_TIME for kind in ("pass", "fail")))
    runs.append(project.run("-v"))
    assert [run.rc for run in runs] == [0, 2, 0, 0], runs
    assert "no findings" in runs[0].stdout, runs[0]
    return [text for run in runs for text in diagnostics(run.output)]


def of_fixture(shown, rule, kind):
    """A finding belongs to the folder of its first place, and to `fail.yml` unless it points into `pass.yml`."""
    own = [text for text in shown if f" {rule}/" in text.splitlines()[1]]
    return [text for text in own if (f" {rule}/pass.yml" in text) == (kind == "pass")]


@pytest.mark.parametrize("rule", IDS)
def test_failing_fixture(shown, rule):
    found = of_fixture(shown, rule, "fail")
    assert "\n".join(found) == (FIXTURES / rule / "fail.txt").read_text()
    assert found[0].startswith(f"{RULES[rule].severity}[{rule}]")


@pytest.mark.parametrize("rule", IDS)
def test_passing_fixture(shown, rule):
    assert of_fixture(shown, rule, "pass") == []


def test_every_rule_has_fixtures_a_page_and_a_line_in_the_index():
    assert set(IDS) == set(RULES) - TESTED_ELSEWHERE
    index = (DOCS / "README.md").read_text()
    for rule in RULES:
        assert f"| [`{rule}`]({rule}.md) | {RULES[rule].severity} |" in index
        assert (DOCS / f"{rule}.md").read_text().startswith(f"# {rule}\n")


def test_the_examples_in_the_docs_are_wrong_and_right(project):
    """A page's first YAML block is the mistake and its last is the fix. Those with roles span several files."""
    pages = {rule: re.findall(r"```yaml\n(.*?)```", (DOCS / f"{rule}.md").read_text(), re.S) for rule in IDS}
    pages = {rule: blocks for rule, blocks in pages.items() if rule not in AT_RUN_TIME and "roles:" not in blocks[0]}
    for rule, blocks in pages.items():
        for kind, block in (("fail", blocks[0]), ("pass", blocks[-1])):
            project.write(f"{kind}/{rule}.yml", [{"hosts": "all", **yaml.safe_load(block)}])
    project.site(*({"import_playbook": f"{kind}/{rule}.yml"} for rule in pages for kind in ("fail", "pass")))
    _run, report = project.check(skip_tags="flush")
    found = {(each["file"], each["rule"]) for each in report["findings"]}
    assert found >= {(f"fail/{rule}.yml", rule) for rule in pages}
    assert [each for each in found if each[0].startswith("pass/")] == []


def service(name, state):
    return {"name": name, "service": {"name": "belfry-no-such-service", "state": state}}


def test_an_error_that_the_run_may_not_reach_is_a_warning(project):
    project.site(
        play([change("behind a when", "a", when="false"), change("not selected", "b", tags="never")]),
        play([change("no host", "c")], hosts="nobody"),
    )
    run = project.run(strategy=LINEAR)
    assert run.rc == 0
    assert [(each["severity"], each["help"].partition("because ")[2]) for each in run.of("finding")] == [
        ("warning", "it is behind a `when`)"),
        ("warning", "its tags are not selected)"),
        ("warning", "the play has no host)"),
    ]
    _run, report = project.check()
    assert [(each["message"], each["severity"]) for each in report["findings"]] == [
        ("nothing answers `a`", "error"),
        ("nothing answers `c`", "error"),
        ("nothing answers `b`", "warning"),
    ]


def test_a_missing_handler_that_core_tolerates_is_a_warning(project):
    project.site(play([change("deploy", "nobody")]))
    run, report = project.check(settings={"env": {"ANSIBLE_ERROR_ON_MISSING_HANDLER": "false"}})
    assert (run.rc, [(each["rule"], each["severity"]) for each in report["findings"]]) == (
        0,
        [("unknown-handler", "warning")],
    )


def test_what_a_template_hid_is_reported_when_the_run_renders_it(project):
    project.site(
        play([change("deploy", "restart {{ inventory_hostname }}", changed_when="1 > 2")], [handler("restart h1")])
    )
    assert project.check()[1]["findings"] == []
    [finding] = project.run().of("finding")
    assert (finding["severity"], finding["message"]) == ("warning", "nothing answers `restart h2`")
    assert [(each["part"], each["text"]) for each in finding["places"]] == [
        ("notified", "deploy"),
        ("closest", "restart h1"),
    ]


def test_the_classic_case_is_refused_before_any_task(project):
    handlers = [service("start", "started"), service("stop", "stopped"), handler("migrate")]
    project.site(play([change("deploy", ["stop", "migrate", "start"])], handlers))
    run = project.run(strategy=LINEAR)
    assert (run.rc, "TASK [" in run.stdout) == (2, False)
    assert "error[stop-after-start]: `stop` stops the service after `start` has started it" in run.output


def test_handlers_that_only_meet_on_a_host_are_judged_at_the_flush(project):
    verbs = ("restart", "reload", "stop")
    handlers = [{"name": verb, "command": f"./systemctl {verb} app"} for verb in verbs]
    project.write("systemctl", "#!/bin/sh\n").chmod(0o755)
    project.site(play([change(f"want {verb}", verb) for verb in verbs], handlers))
    assert project.check()[1]["findings"] == []
    run = project.run(inventory="h1,")
    assert [(each["severity"], each["message"]) for each in run.of("finding")] == [
        ("warning", "`stop` stops the service after `restart` has started it, so it may stay down"),
        ("note", "`reload` is needless in a flush with `restart`"),
    ]


def test_a_lost_handler_fails_the_run_at_fail_on_warning(project):
    project.copy(FIXTURES / "lost-handler")
    run = project.run(playbook="fail.yml", strategy=LINEAR, fail_on="warning")
    assert (run.rc, run.findings) == (2, [("lost-handler", "warning")])


def test_ignore_drops_a_rule_everywhere_and_belfry_ignore_where_it_is_written(project):
    def silent(name, **more):
        return change(name, "restart", changed_when=False, **more)

    ignored = {"belfry_ignore": "never-fires"}
    handlers = [handler("restart"), handler("spare")]
    project.site(
        play([silent("on the task", vars=ignored), {"block": [silent("on a block")], "vars": ignored}], handlers),
        play([silent("on the play")], handlers[:1], vars=ignored),
        play([silent("nowhere")], handlers),
    )
    _run, report = project.check(settings={"ignore": "unused-handler"})
    assert [(each["rule"], each["places"][0]["text"]) for each in report["findings"]] == [("never-fires", "nowhere")]


def test_findings_about_one_step_fail_check_and_stop_no_run(project):
    project.write("systemctl", "#!/bin/sh\n").chmod(0o755)
    project.write("systemd/system/app.service", "")
    project.write("systemd/system/db.service", "")

    def unit(path, notify):
        return {"copy": {"content": "[Service]", "dest": path}, "notify": notify}

    tasks = [
        unit("systemd/system/app.service", "restart app"),
        unit("{{ db_unit }}", ["reload systemd", "restart db"]),
        {"command": "./systemctl stop db"},
        {"debug": {"notify": "restart db"}, "when": "false"},
        {"meta": "noop", "notify": "restart db"},
        mark("end"),
    ]
    lines = {"restart app": "restart app", "restart db": "restart db", "reload systemd": "daemon-reload"}
    handlers = [{"name": name, "command": f"./systemctl {line}"} for name, line in lines.items()]
    project.site(play(tasks, handlers, vars={"db_unit": "systemd/system/db.service"}))
    expected = {"missing-daemon-reload", "restart-before-daemon-reload", "restart-revives-stopped"}
    expected |= {"misplaced-notify", "never-fires"}

    run = project.run(strategy=LINEAR, inventory="h1,", fail_on="warning")
    assert (run.rc, run.timeline(), len(run.of("outcome", status="ran"))) == (0, ["@end"], 3)
    assert {rule for rule, severity in run.findings if severity != "note"} == expected
    assert all(f"[{rule}]" in run.output for rule in expected)
    assert project.command("check", "site.yml").rc == 2


def test_a_play_with_no_host_knows_which_handlers_may_not_be_loaded(project):
    for name in ("apache", "nginx"):
        project.write(f"roles/{name}/tasks/main.yml", [change("configure", "restart web")])
        restart = {"name": "restart web", "service": {"name": name, "state": "restarted"}}
        project.write(f"roles/{name}/handlers/main.yml", [restart])
    either = [{"include_role": {"name": name}, "when": f"server == '{name}'"} for name in ("apache", "nginx")]
    project.site(play(either, hosts="nobody"))
    assert project.check()[1]["findings"] == []
    project.site(play([{"include_role": each["include_role"]} for each in either], hosts="nobody"))
    assert [each["rule"] for each in project.check()[1]["findings"]] == ["shadowed-handler"]
