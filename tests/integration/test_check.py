"""The `belfry.handlers.check` playbook."""

import json
import subprocess

import pytest
import yaml
from harness import ROOT, change, handler, play
from sources import written_at

pytestmark = pytest.mark.slow(every=6)

SAMPLES = ROOT / "tests" / "samples"
TYPO = play([change("Write config", "Restart app")], [handler("restart app")])
CLEAN = play([change("Write config", "restart app")], [handler("restart app")])


def found(report):
    return [(each["severity"], each["rule"], each["places"][0]["text"]) for each in report["findings"]]


def test_no_host_task_or_lookup_is_touched_and_no_trace_is_left(project):
    lookup = "{{ lookup('pipe', 'touch touched') }}"
    project.write("ssh", "#!/bin/sh\ntouch touched\nexit 255\n").chmod(0o755)
    project.write("hosts", "h1 ansible_connection=ssh ansible_ssh_executable=./ssh ansible_become=true")
    tasks = [{"name": lookup, "raw": "touch touched", "notify": "{{ indirect }}"}, {"include_tasks": lookup}]
    project.site(play(tasks, [handler(lookup)], vars={"indirect": lookup}, vars_files=[lookup], gather_facts=True))
    run, report = project.check("--limit", "h1", settings={"inventory": "hosts", "strategy": "belfry.handlers.linear"})
    assert (run.rc, found(report), run.events) == (0, [("note", "unchecked", lookup)] * 2, [])
    assert not (project.path / "touched").exists()
    assert [len(report["unchecked"][kind]) for kind in ("dynamic_includes", "templated_notifies")] == [1, 1]
    assert "Not fully checked" in run.stdout


@pytest.mark.parametrize("args", [(), ("--limit", "h1")], ids=["localhost", "limited"])
def test_the_inventorys_connection_variables_are_not_rendered(project, args):
    code = "from ansible import constants as C; print(*sum(C.MAGIC_VARIABLE_MAPPING.values(), ()))"
    names = subprocess.check_output([project.bin / "python", "-c", code], text=True).split()
    names += ["ansible_remote_tmp", "ansible_async_dir", "ansible_python_interpreter"]
    project.write("hosts", "h1")
    project.write(
        "group_vars/all.yml", {name: f"{{{{ lookup('pipe', 'touch {project.path}/{name}') }}}}" for name in names}
    )
    project.site(CLEAN)
    run, report = project.check(*args, settings={"inventory": "hosts"})
    assert (run.rc, found(report), list(project.path.glob("ansible_*"))) == (0, [], [])


def test_extra_vars_and_vault(project):
    project.write("password", "correct horse")
    project.write("secrets.yml", {"service": "app"})
    project.write("tasks.yml", [change("Right", "restart app on prod"), change("Wrong", "restart app on test")])
    encrypt = [
        project.bin / "ansible-vault",
        "encrypt",
        "--vault-password-file",
        "password",
        "secrets.yml",
        "tasks.yml",
    ]
    subprocess.run(
        encrypt, cwd=project.path, env=project.env, stdin=subprocess.DEVNULL, capture_output=True, check=True
    )
    handlers = [handler("restart {{ service }} on {{ stage }}")]
    project.site(play([{"import_tasks": "tasks.yml"}], handlers, vars_files=["secrets.yml"]))
    run, report = project.check("--vault-password-file", "password", "-e", "stage=prod")
    places = [(each["rule"], each["file"], each["line"]) for each in report["findings"]]
    assert (run.rc, places) == (2, [("unknown-handler", "tasks.yml", 6)])
    run, report = project.check("-e", "stage=prod")
    gaps = [(each["kind"], each["name"]) for each in report["gaps"]]
    assert (run.rc, gaps) == (0, [("vault", "secrets.yml"), ("vault", "tasks.yml")])


def test_tags_limit_and_plays_with_no_host_or_their_own_strategy(project):
    project.site(
        play(
            [change("Selected", "x", tags="a"), change("Other", "x", tags="b"), change("Skipped", "x", tags=["a", "c"])]
        ),
        play([change("Limited", "x")], hosts="h2", tags="a"),
        play([change("No host", "x")], hosts="absent", tags="a"),
        play([change("Pinned", "x")], strategy="not.installed.here", tags="a"),
    )
    run, report = project.check(tags="a,z", skip_tags="c", limit="h1")
    assert run.rc == 2
    assert {name: severity for severity, rule, name in found(report) if rule == "unknown-handler"} == {
        **dict.fromkeys(("Selected", "No host", "Pinned"), "error"),
        **dict.fromkeys(("Other", "Skipped", "Limited"), "warning"),
    }


def test_roles_plugins_and_collections_beside_the_playbook(project):
    collection = "deploy/collections/ansible_collections/acme/web"
    project.write(f"{collection}/roles/proxy/handlers/main.yml", [handler("reload proxy")])
    project.write(f"{collection}/playbooks/up.yml", [play([change("In collection", "reload proxi")], roles=["proxy"])])
    project.write("deploy/library/own_module.py", "")
    project.write(
        "deploy/filter_plugins/own.py",
        "class FilterModule:\n    def filters(self):\n        return {'loud': str.upper}\n",
    )
    project.write("deploy/roles/app/handlers/main.yml", [handler("restart {{ 'app' | loud }}")])
    tasks = [{"own_module": {}, "notify": ["restart APP", "proxy : reload proxy"]}, change("Quiet", "restart app")]
    project.write("deploy/site.yml", [play(tasks, roles=["app", "acme.web.proxy"]), {"import_playbook": "acme.web.up"}])
    _run, report = project.check(playbook="deploy/site.yml")
    errors = [name for severity, _rule, name in found(report) if severity == "error"]
    assert errors == ["In collection", "Quiet"]


def test_text_and_sarif(project):
    project.write("my site.yml", [TYPO])
    run = project.tool("check", playbook="my site.yml", output="out/report.txt")
    assert run.rc == 2
    assert (project.path / "out/report.txt").read_text().splitlines()[:4] == [
        "error[unknown-handler]: nothing answers `Restart app`",
        "  notified  my site.yml:4   Write config",
        "  closest   my site.yml:10  restart app",
        "  help: names are case-sensitive; notify `restart app`",
    ]
    assert "error[unknown-handler]: nothing answers" in run.stdout
    run, sarif = project.check(playbook="my site.yml", format="sarif")
    assert (run.rc, sarif["version"]) == (2, "2.1.0")
    result = sarif["runs"][0]["results"][0]
    assert (
        sarif["runs"][0]["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"] == "unknown-handler"
    )
    location = {"artifactLocation": {"uri": "my%20site.yml"}, "region": {"startLine": 4}}
    assert (result["level"], result["locations"][0]["physicalLocation"]) == ("error", location)


def test_a_missing_playbook(project):
    run, report = project.check()
    assert (run.rc, report) == (2, None)
    assert "site.yml is missing" in run.output.partition("cannot load the playbook")[2]


@pytest.mark.parametrize(
    "args",
    [("--limit", "h2"), ("--limit", "!localhost"), ("--tags", "web"), ("--skip-tags", "all"), ("--check",)],
    ids=" ".join,
)
def test_options_of_our_own_playbook_do_not_hide_an_error(project, args):
    project.site(TYPO)
    run, report = project.check(*args)
    assert (run.rc, found(report)[0]) == (2, ("error", "unknown-handler", "Write config"))


@pytest.mark.parametrize(
    "args",
    [
        ("--skip-tags", "always"),
        ("--limit", "absent"),
        ("--limit", "h1:&h2"),
        ("--start-at-task", "Write config"),
        ("-e", "belfry_limit=absent"),
    ],
    ids=" ".join,
)
def test_options_that_leave_nothing_to_do_fail(project, args):
    project.site(CLEAN)
    run, report = project.check(*args)
    assert (run.rc != 0, report) == (True, None)


def test_ignore(project):
    quiet = {"belfry_ignore": "unknown-handler"}
    project.site(
        play([change("On the task", "x", vars=quiet), {"block": [change("On a block", "x")], "vars": quiet}]),
        play([change("On the play", "x")], vars=quiet),
        play([change("Left", "x"), change("Idle", "y", changed_when=False)], [handler("y")]),
    )
    run, report = project.check(settings={"ignore": "never-fires, no-such-rule"})
    assert found(report) == [("error", "unknown-handler", "Left")]
    assert "`no-such-rule`, which is not a rule" in run.stderr


@pytest.mark.parametrize(("fail_on", "rc"), [("error", 0), ("warning", 2)])
def test_fail_on(project, fail_on, rc):
    project.site(play([change("Idle", "y", changed_when=False)], [handler("y")]))
    run, report = project.check(settings={"fail_on": fail_on})
    assert (run.rc, found(report)) == (rc, [("warning", "never-fires", "Idle")])


def test_a_baseline_survives_moved_lines_and_accepts_nothing_new(project):
    old = [change("In role", "x")]
    project.write("roles/web/tasks/main.yml", old)
    project.site(play([change("In play", "y", when="1 > 2")], roles=["web"]))
    assert project.tool("check", playbook="site.yml", write_baseline="accepted.json").rc == 0
    kept = SAMPLES / "baseline-format-1.json"
    assert json.loads((project.path / "accepted.json").read_text()) == json.loads(kept.read_text())

    project.write("roles/web/tasks/main.yml", [change("New", "x"), *old])
    project.site(play([change("In play", "y", when="1 > 2"), change("In play", "y")], roles=["web"], name="Moved"))
    project.write("accepted.json", "").write_bytes(b"\xef\xbb\xbf" + kept.read_bytes().replace(b"\n", b"\r\n"))
    run, report = project.check(settings={"baseline": "accepted.json"})
    assert (run.rc, report["accepted"]) == (2, 2)
    assert [name for _severity, _rule, name in found(report)] == ["New", "In play"]


def test_the_strategy_honours_the_baseline_that_check_wrote(project):
    project.write("ansible.cfg", "[belfry]\nbaseline = accepted.json\n")
    handlers = [handler("start", vars={"belfry_after": "migrate"}), handler("migrate")]
    project.write("plays/site.yml", [play([change("Upgrade", ["start", "migrate"])], handlers)])
    assert project.tool("check", playbook="plays/site.yml", write_baseline="accepted.json").rc == 0
    run = project.run(playbook="plays/site.yml", strategy="belfry.handlers.linear")
    assert (run.rc, run.timeline(), run.findings) == (0, ["start", "migrate"], [])


def test_a_report_never_replaces_the_playbook(project):
    before = project.write("site.yml", [CLEAN]).read_text()
    run = project.tool("check", playbook="site.yml", write_baseline="./site.yml")
    assert (run.rc, (project.path / "site.yml").read_text()) == (2, before)


PLAIN = """\
- hosts: all
  tasks:
    - name: Écrire
      command: "true"
      notify: [Restart app, start, migrate]
  handlers:
    - name: restart app
      command: "true"
    - name: start
      command: "true"
      vars: {belfry_after: migrate}
    - name: migrate
      command: "true"
"""


def test_the_way_a_playbook_is_saved_does_not_matter(project):
    data = yaml.safe_load(PLAIN)
    anchored = PLAIN.replace('command: "true"', "<<: *run").replace("*run", '&run {command: "true"}', 1)
    forms = {
        "plain.yml": PLAIN,
        "windows.yml": "\ufeff" + PLAIN.replace("\n", "\r\n"),
        "anchors.yml": anchored,
        "indented.json": json.dumps(data, indent="\t").replace("{\n\t\t\t\t", "{"),
        "windows.json": "\ufeff" + json.dumps(data, indent=2).replace("{\n        ", "{").replace("\n", "\r\n"),
        "one-line.json": json.dumps(data),
    }
    for name, content in forms.items():
        (project.path / name).write_bytes(content.encode())
    project.site(*({"import_playbook": name} for name in forms))
    _run, report = project.check()
    for name in forms:
        errors = {f["rule"]: f for f in report["findings"] if f["file"] == name and f["severity"] == "error"}
        assert sorted(errors) == ["order-violation", "unknown-handler"], name
        assert "start" in written_at(project, errors["order-violation"])
        assert "crire" in written_at(project, errors["unknown-handler"])
