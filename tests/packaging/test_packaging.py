"""The wheel, and the Ansible community's own checks of a collection. Each is installed in an environment of its own."""

import json
import os
import shutil
import subprocess
import sys

import pytest
import yaml
from harness import LEDGER, LINEAR, ROOT, TRACE, change, handler, play

# These download their own requirements.
ONLINE_SANITY_TESTS = "ansible-doc changelog import pep8 pylint runtime-metadata validate-modules yamllint".split()  # noqa: SIM905


@pytest.fixture
def checkout(tmp_path):
    """ansible-test needs a real ansible_collections path, and not a link to one."""
    folder = tmp_path / "ansible_collections" / "belfry" / "handlers"
    for name in subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True).split("\0")[:-1]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    return folder


def installed(package, tmp_path):
    """A function that runs a command beside this package, and gives its output if it succeeds."""
    venv = tmp_path / "venv"
    subprocess.run(["uv", "venv", "--quiet", "--seed", "--python", sys.executable, venv], check=True)
    subprocess.run(["uv", "pip", "install", "--quiet", "--python", venv, "ansible-core", package], check=True)
    env = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")}
    env["PATH"] = f"{venv / 'bin'}{os.pathsep}{env['PATH']}"
    env["PRE_COMMIT_HOME"] = str(tmp_path / "pre-commit")

    def run(*words, cwd, rc=0):
        done = subprocess.run(words, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        assert done.returncode == rc, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


def commit_all(run, folder, rc=0):
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
    run("git", "init", cwd=folder)
    run("git", "add", ".", cwd=folder)
    return run("git", *author, "commit", "-m", "Change", cwd=folder, rc=rc)


def lone_role(folder, notify):
    for kind, step in (("tasks", change("Write", notify)), ("handlers", handler("restart"))):
        (folder / kind).mkdir(parents=True, exist_ok=True)
        (folder / kind / "main.yml").write_text(yaml.dump([step]))
    return folder


def test_galaxy_importer(checkout, tmp_path):
    run = installed("galaxy-importer", tmp_path)
    run("ansible-galaxy", "collection", "build", "--output-path", tmp_path, cwd=checkout)
    output = run("python", "-m", "galaxy_importer.main", next(tmp_path.glob("*.tar.gz")), cwd=tmp_path)
    assert "Importer processing completed successfully" in output
    assert [line for line in output.splitlines() if line.startswith(("ERROR", "WARNING"))] == []


def test_antsibull_docs(checkout, tmp_path):
    run = installed("antsibull-docs", tmp_path)
    assert "plugins/" not in run("antsibull-docs", "lint-collection-docs", "--plugin-docs", ".", cwd=checkout)


def test_sanity(checkout, tmp_path):
    run = installed("ansible-core", tmp_path)
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    skips = [f"--skip-test={name}" for name in ONLINE_SANITY_TESTS]
    assert '"no-assert"' in run("ansible-test", "sanity", "--local", "--python", python, *skips, cwd=checkout)


@pytest.mark.parametrize("source", ["path", "git"])
def test_pip_gives_the_command_and_the_plugins(checkout, tmp_path, source):
    run = installed("ansible-core", tmp_path)
    if source == "git":
        commit_all(run, checkout)
    run("pip", "install", "." if source == "path" else f"git+{checkout.as_uri()}", cwd=checkout)
    shutil.rmtree(tmp_path / "ansible_collections")

    settings = f"home = {tmp_path}/home\ncallbacks_enabled = {TRACE}, {LEDGER}\nstrategy = {LINEAR}"
    (tmp_path / "ansible.cfg").write_text(f"[defaults]\n{settings}\n")
    site = play([change("Write", "restart"), {"meta": "end_host"}], [handler("restart")], connection="local")
    (tmp_path / "site.yml").write_text(yaml.dump([site]))

    def belfry(*words):
        return run("belfry", *words, cwd=tmp_path)

    version = yaml.safe_load((ROOT / "galaxy.yml").read_text())["version"]
    assert belfry("--version").startswith(f"belfry {version} ")
    assert version in run("ansible-galaxy", "collection", "list", "belfry.handlers", cwd=tmp_path)
    assert "Checked 1 play" in belfry("check", "site.yml", "-i", "h1,")
    assert "OWED" in run("ansible-playbook", "site.yml", "-i", "h1,", cwd=tmp_path)
    assert "<failure" in belfry("report", "--format", "junit")
    assert [entry["handler"] for entry in json.loads(belfry("owed", "-i", "h1,", "--format", "json"))["owed"]] == [
        "restart"
    ]
    assert "1 handler owed" in run("ansible-playbook", "belfry.handlers.owed", "-i", "h1,", cwd=tmp_path)
    assert "Forgot `restart`" in belfry("forget", "--all", "-i", "h1,")
    assert "PLAY RECAP" in belfry("deliver", "site.yml", "-i", "h1,")
    assert "DEMO" in run("ansible-playbook", "belfry.handlers.demo", "-i", "h1,", cwd=tmp_path)


def test_pre_commit_refuses_a_commit_until_the_typo_is_fixed(checkout, tmp_path):
    run = installed("pre-commit", tmp_path)
    commit_all(run, checkout)
    role = lone_role(tmp_path / "app", "Restart")
    revision = run("git", "rev-parse", "HEAD", cwd=checkout).strip()
    hooks = {"repos": [{"repo": str(checkout), "rev": revision, "hooks": [{"id": "belfry-check"}]}]}
    (role / ".pre-commit-config.yaml").write_text(yaml.dump(hooks))
    run("git", "init", cwd=role)
    run("pre-commit", "install", cwd=role)
    assert "error[unknown-handler]: nothing answers `Restart`" in commit_all(run, role, rc=1)
    assert "Passed" in commit_all(run, lone_role(role, "restart"))
    assert run("git", "status", "--short", "--ignored", cwd=role) == ""


def test_the_wheel_gives_ansible_lint_an_opt_in_rule_and_sarif_its_help(checkout, tmp_path):
    run = installed("ansible-lint", tmp_path)
    run("pip", "install", ".", cwd=checkout)
    role = lone_role(tmp_path / "app", "Restart")
    assert "belfry" not in run("ansible-lint", "--offline", cwd=role, rc=2)
    assert "belfry[unknown-handler]" in run("ansible-lint", "--offline", "--enable-list", "belfry", cwd=role, rc=2)
    assert "Handlers are not lost" in run("ansible-lint", "--offline", "--list-rules", cwd=role)
    # `--list-tags` shows only the rule that it happened to load last under each tag, so ask the rule itself.
    code = "from ansiblelint.rules.custom.belfry.belfry_rule import BelfryRule; print(*BelfryRule.ids())"
    assert "belfry[never-fires]" in run("python", "-c", code, cwd=role)
    assert "## Fix" in run("belfry", "check", "--format", "sarif", cwd=role, rc=2)
