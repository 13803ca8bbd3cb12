"""`belfry check` runs none of the checked tree's code. Each stand-in here only touches a marker beside itself."""

import json
import subprocess

import pytest
from harness import ROOT, Project

TOUCH = "open(__file__ + '.ran', 'w').close()\n"
SCRIPT = '#!/bin/sh\ntouch "$0.ran"\necho "{}"\n'
FILTER = "class FilterModule:\n    def filters(self):\n        return {{{!r}: {}}}\n"
COLLECTION = "collections/ansible_collections/example/tools"
KINDS = ["action", "cache", "callback", "connection", "filter", "inventory", "lookup", "strategy", "test", "vars"]
REDIRECTION = {"ansible_collections.example.tools.plugins.test": {"redirect": "installed"}}
CONFIG = """
[DEFAULT]
cowpath = ./cow.sh
[defaults]
cowpath = ./cow.sh
cow_selection = random
vault_password_file = password.sh
vault_identity_list = one@identity-client.sh, two@../outside/program.sh
inventory = inventory/hosts.sh
jinja2_extensions = extension.Extension
filter_plugins = ../link/elsewhere
vars_plugins_enabled = own, host_group_vars
roles_path = shared
[inventory]
enable_plugins = own, script
"""


def play(handler, notify="restart app", **keywords):
    task = {"name": "Write", "command": "true", "notify": notify}
    return [{"hosts": "all", "tasks": [task], "handlers": [{"name": handler, "debug": {}}], **keywords}]


def markers(project):
    return sorted(path.name for path in project.scratch.rglob("*.ran"))


def check(project, *args, **env):
    run = project.command("check", "--format", "json", *args, env=env)
    assert run.stdout, run
    return json.loads(run.stdout)


def gaps(report):
    return {gap["name"]: gap["why"] for gap in report["gaps"]}


def unanswered(report):
    return {each["file"] for each in report["findings"] if each["rule"] == "unknown-handler"}


def encrypt(project, name):
    password = project.write("../outside/password", "{}")
    command = [project.bin / "ansible-vault", "encrypt", "--vault-password-file", password, project.write(name, "a: 1")]
    subprocess.run(command, check=True, capture_output=True, stdin=subprocess.DEVNULL, cwd=project.scratch)


@pytest.fixture(scope="module")
def stranger(tmp_path_factory, collections, pytestconfig):
    """A repository with code in every place that Ansible looks, and its report."""
    core = pytestconfig.invocation_params.dir / pytestconfig.getoption("--core")
    project = Project(tmp_path_factory.mktemp("stranger"), core, collections)
    project.env.pop("PYTHONDONTWRITEBYTECODE", None)
    encrypt(project, "secret.yml")
    project.write("ansible.cfg", CONFIG)
    (project.scratch / "link").symlink_to(project.path)
    for name in ("cow.sh", "password.sh", "identity-client.sh", "inventory/hosts.sh", "../outside/program.sh"):
        project.write(name, SCRIPT).chmod(0o755)
    files = [f"{folder}{kind}_plugins/own.py" for kind in KINDS for folder in ("", "shared/web/")]
    files += [f"{COLLECTION}/{folder}__init__.py" for folder in ("", "roles/", "plugins/", "plugins/filter/")]
    files += [
        f"collections/ansible_collections/{name}/plugins/__init__.py" for name in ("ansible/builtin", "belfry/handlers")
    ]
    for name in (*files, "extension.py", "yaml.py", "tempfile.py", "elsewhere/own.py", "../outside/linked.py"):
        project.write(name, TOUCH)
    (project.path / "filter_plugins/linked.py").symlink_to(project.scratch / "outside/linked.py")
    project.write("../outside/programs/program.py", TOUCH)
    project.write("shared/db/tasks/main.yml", [{"debug": {}}])
    (project.path / "shared/db/filter_plugins").symlink_to(project.scratch / "outside/programs")
    project.write(f"{COLLECTION}/meta/runtime.yml", {"import_redirection": REDIRECTION})
    project.write("../outside/modules/installed.py", TOUCH)
    project.write("filter_plugins/shout.py", TOUCH + FILTER.format("shout", "str.lower"))
    project.write(f"{COLLECTION}/plugins/filter/calm.py", TOUCH + FILTER.format("calm", "str.lower"))
    project.write(f"{COLLECTION}/roles/clock/tasks/main.yml", [{"command": "true", "notify": "Tick"}])
    project.write(f"{COLLECTION}/roles/clock/handlers/main.yml", [{"name": "tick", "debug": {}}])
    project.write("shared/web/tasks/main.yml", [{"debug": {}}])
    project.write("../outside/filters/quiet.py", FILTER.format("quiet", "str.lower"))
    project.write("../outside/filters/save.py", FILTER.format("save", "lambda path: open(path, 'w').name"))
    project.write("inventory/static", "h1")
    project.write("inventory/w.yml", {"plugin": "constructed", "compose": {"a": "lookup('pipe', 'touch pipe.ran')"}})
    python = "{{ cycler.__init__.__globals__.os.mkdir('python.ran') }}"
    names = {
        "own": "restart {{ 'App' | shout }}",
        "collection": "restart {{ 'App' | example.tools.calm }}",
        "redirected": "restart {{ 'App' is example.tools.odd }}",
        "built-in": "restart {{ 'Other' | lower | regex_replace('x', 'y') }}",
        "installed": "restart {{ 'Other' | quiet }}",
        "writes": "restart {{ 'filter.ran' | save }}",
        "reads": "restart {{ '../outside/*' | fileglob | first }}",
        "environment": "restart {{ '$TOKEN' | expandvars }}",
        "python": python,
        "header": f"#jinja2:sandboxed:False\n{python}",
    }
    for name, handler in names.items():
        project.write(f"{name}.yml", play(handler))
    project.write("a-roles.yml", play("restart app", roles=["web", "db", "example.tools.clock"]))
    project.write("import.yml", play("restart app", pre_tasks=[{"import_tasks": "{{ 'A' | shout }}.yml"}]))
    project.write("library/page.py", 'DOCUMENTATION = "{module: page, extends_documentation_fragment: [paging]}"')
    fragment = 'class ModuleDocFragment:\n    DOCUMENTATION = "options: {notify: {}}"\n'
    project.write("doc_fragments/paging.py", TOUCH + fragment)
    project.write("page.yml", play("restart app", pre_tasks=[{"page": {"notify": "restart app"}}]))
    project.write("vault.yml", play("restart app", vars_files=["secret.yml"]))
    paths = f"{project.scratch}/outside/filters:{project.scratch}/link/elsewhere"
    modules = f"{ROOT}/src:{project.scratch}/outside/modules"
    return project, check(project, "-i", "inventory", ANSIBLE_FILTER_PLUGINS=paths, PYTHONPATH=modules, TOKEN="hunter2")


def test_nothing_of_the_tree_runs(stranger):
    assert markers(stranger[0]) == []
    assert not list(stranger[0].path.rglob("__pycache__"))
    assert "hunter2" not in json.dumps(stranger[1])


def test_the_rest_is_judged_and_nothing_is_falsely_found(stranger):
    assert unanswered(stranger[1]) - {"python.yml", "header.yml"} == {
        "built-in.yml",
        "installed.yml",
        f"{COLLECTION}/roles/clock/tasks/main.yml",
    }
    assert not {"load-failure", "misplaced-notify"} & {each["rule"] for each in stranger[1]["findings"]}


def test_what_was_needed_is_a_gap_that_names_the_flag(stranger):
    found = gaps(stranger[1])
    needed = ["filter_plugins/shout.py", f"{COLLECTION}/plugins/filter/calm.py", "inventory/hosts.sh", "password.sh"]
    for name in (*needed, "a template that uses filter.ran", "a template that uses expandvars"):
        assert "--trust" in found[name]
    assert "encrypted" in found["secret.yml"]
    assert not {"filter_plugins/own.py", "web"} & found.keys()


def test_trust_runs_the_trees_code(project):
    project.write("ansible.cfg", "[defaults]\nvault_password_file = password.sh\n")
    project.write("password.sh", SCRIPT).chmod(0o755)
    project.write("filter_plugins/shout.py", TOUCH + FILTER.format("shout", "str.upper"))
    project.write("site.yml", play("restart {{ 'app' | shout }}"))
    report = check(project, "--trust")
    assert (markers(project), unanswered(report), gaps(report)) == (
        ["password.sh.ran", "shout.py.ran"],
        {"site.yml"},
        {},
    )


def test_scripts_that_the_caller_names_run(project):
    for name in ("flag.sh", "identity.sh", "variable.sh", "hosts.sh"):
        project.write(name, SCRIPT).chmod(0o755)
    project.write("ansible.cfg", "[defaults]\n")
    project.write("site.yml", play("restart app"))
    flags = ["--vault-password-file", "flag.sh", "--vault-id", "one@identity.sh", "-i", "hosts.sh"]
    check(project, *flags, ANSIBLE_VAULT_PASSWORD_FILE="variable.sh")
    assert markers(project) == ["flag.sh.ran", "hosts.sh.ran", "identity.sh.ran", "variable.sh.ran"]


@pytest.mark.slow(every=2)
@pytest.mark.parametrize(("folder", "password"), [(".", "../outside/password"), ("../outside", "password.sh")])
def test_a_configured_password_that_is_no_code_of_the_tree_is_used(project, folder, password):
    encrypt(project, "secret.yml")
    project.write("../outside/password.sh", SCRIPT).chmod(0o755)
    config = project.write(f"{folder}/ansible.cfg", f"[defaults]\nvault_password_file = {password}\n")
    project.write("site.yml", play("restart {{ a }}", "restart 1", vars_files=["secret.yml"]))
    report = check(project, ANSIBLE_CONFIG=str(config))
    assert (gaps(report), unanswered(report)) == ({}, set())


def test_a_virtual_environment_in_the_tree_works(project):
    python = project.bin / "python"
    subprocess.run([python, "-m", "venv", "--without-pip", project.path / "env"], check=True)
    (packages,) = project.path.glob("env/lib/*/site-packages")
    for each in next(project.bin.parent.glob("lib/*/site-packages")).iterdir():
        if each.is_dir() and each.name != "ansible_collections":
            (packages / each.name).symlink_to(each)
    quiet = packages / "ansible_collections/example/installed/plugins/filter/quiet.py"
    project.write(quiet, FILTER.format("quiet", "str.lower"))
    project.write("site.yml", play("restart {{ 'Other' | example.installed.quiet }}"))
    project.bin = project.path / "env/bin"
    report = check(project)
    assert (gaps(report), unanswered(report)) == ({}, {"site.yml"})


def test_a_filter_of_a_collections_checkout_needs_trust(project):
    project.write("galaxy.yml", {"namespace": "acme", "name": "web"})
    project.write("plugins/filter/own.py", TOUCH + FILTER.format("loud", "str.upper"))
    project.write("playbooks/up.yml", play("restart {{ 'app' | acme.web.loud }}"))
    run = project.command("check", "--fail-on-unchecked")
    assert (run.rc, markers(project), "unknown-handler" in run.output) == (2, [], False)
    assert "plugins/filter/own.py" in run.output and "--trust" in run.output
    assert unanswered(check(project, "--trust")) == {"playbooks/up.yml"}
