"""The collection as a user gets it: installed by ansible-galaxy, and run away from the checkout."""

import json
import shutil
import subprocess

import pytest
from harness import LINEAR, ROOT, TRACE, change, handler, play

pytestmark = pytest.mark.slow(every=4)


def call(project, *command, cwd=None):
    done = subprocess.run(
        command, cwd=cwd or project.path, env=project.env, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(project, source):
    """Install a copy of the checkout, which is then removed."""
    checkout = project.scratch / "checkout"
    shutil.copytree(ROOT, checkout, ignore=shutil.ignore_patterns(".*", "__pycache__", "build", "cases", "*.tar.gz"))
    del project.env["ANSIBLE_COLLECTIONS_PATH"]
    if source == "tarball":
        call(project, "ansible-galaxy", "collection", "build", checkout)
        (location,) = project.path.glob("belfry-handlers-*.tar.gz")
    else:
        author = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
        for command in (("init",), ("add", "."), (*author, "commit", "-m", "Release")):
            call(project, "git", *command, cwd=checkout)
        location = f"git+{checkout.as_uri()}"
    call(project, "ansible-galaxy", "collection", "install", "--offline", location)
    shutil.rmtree(checkout)
    return project.scratch / "home/collections/ansible_collections/belfry/handlers"


@pytest.mark.parametrize("source", ["tarball", "git"])
def test_an_installed_collection_runs(project, source):
    installed = install(project, source)
    assert (installed / "schemas/trace.schema.json").is_file()
    assert not (installed / "tests").exists()
    project.write("ansible.cfg", f"[defaults]\ncallbacks_enabled = {TRACE}\nstrategy = {LINEAR}\n")
    project.site(play([change("Change", "restart")], [handler("restart")]))
    run = project.run(callbacks=())
    assert (run.rc, run.outcomes()) == (0, [("restart", "ran", None)])
    run, report = project.check(settings={"callbacks": ()})
    assert (run.rc, report["findings"]) == (0, [])


def test_ansible_doc_shows_each_plugin(project):
    installed = install(project, "tarball")
    for kind, folder in {
        "callback": "callback",
        "strategy": "strategy",
        "lookup": "lookup",
        "module": "action",
    }.items():
        names = sorted(f"belfry.handlers.{path.stem}" for path in (installed / "plugins" / folder).glob("[!_]*.py"))
        shown = json.loads(call(project, "ansible-doc", "--json", "-t", kind, *names))
        assert sorted(name for name in shown if shown[name]["doc"]["short_description"]) == names
    assert "ANSIBLE_BELFRY_FAIL_ON" in call(project, "ansible-doc", "-t", "strategy", LINEAR)


def test_the_demo_exits_0_and_keeps_to_scratch_files(project):
    install(project, "tarball")
    run = project.tool("demo", settings={"trace_file": None})
    assert run.rc == 0
    statuses = {line.split()[0] for line in run.recap.splitlines() if " : " in line}
    assert statuses >= {"OWED", "skipped", "ran", "HELD"}
    assert "3 delivered from earlier runs, 0 still owed" in run.stdout.rpartition("DEMO, RUN")[2]
    assert not (project.scratch / "home/belfry").exists()
    assert [path.suffix for path in project.path.iterdir()] == [".gz"]
