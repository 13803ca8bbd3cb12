"""A debt is paid, or settled, only at its address, by its project and, from the controller, in its environment."""

import json
import shutil
import subprocess

import pytest
from harness import handler, play
from steps import breakdown, edit

pytestmark = pytest.mark.slow(every=6)

ONE = {"inventory": "h1,"}
DELIVER = ("--tags", "belfry_deliver", "--skip-tags", "always")
ALWAYS = {"vars": {"belfry_replay": "always"}}


def loses(*handlers, **more):
    return play(
        [edit("write", [each["name"] for each in handlers]), breakdown("lose | default(true)")], handlers, **more
    )


def changes(ledger, *args, **settings):
    """A run in which the task changes again, and nothing fails."""
    return ledger.first("-e", '{"lose": false}', *args, **settings)


def ids(ledger, **settings):
    ledger.tool("-e", "belfry_output=owed.json", **settings)
    return {each["id"] for each in json.loads((ledger.project.path / "owed.json").read_text())["owed"]}


def test_a_debt_is_paid_and_settled_only_at_its_address(project, sqlite):
    project.write("hosts", 'h1 ansible_host="{{ stage }}.invalid"\n')
    project.site(loses(handler("restart"), handler("vouched", **ALWAYS)))
    for stage in ("test", "staging"):
        sqlite.first("-e", f"stage={stage}", inventory="hosts")
    assert len(ids(sqlite, inventory="hosts")) == 4
    for other in (["stage=live"], ["stage=test ansible_port=2222"], ["stage=test", "-c", "ssh"]):
        run = sqlite.run("-e", *other, inventory="hosts")
        assert (run.timeline(), "address, port or connection differs" in run.recap) == ([], True)
    changes(sqlite, "-e", "stage=live", inventory="hosts")
    for stage in ("test", "staging"):
        assert sqlite.run("-e", f"stage={stage}", inventory="hosts").timeline() == ["restart", "vouched"]
    assert sqlite.owed() == set()


def test_an_address_from_a_lookup_is_unknown(project, sqlite):
    project.write("host_vars/h1.yml", {"ansible_host": "{{ lookup('pipe', 'echo a.invalid') }}"})
    project.site(loses(handler("restart", **ALWAYS)))
    sqlite.first(**ONE)
    run = sqlite.run(**ONE)
    assert (run.timeline(), "address cannot be compared" in run.recap) == ([], True)


def test_the_address_of_a_delegate_counts(project, sqlite):
    project.write("hosts", 'h1\nlb ansible_host="{{ stage }}.invalid"\n')
    drain = {"name": "drain", "raw": "touch drained", "delegate_to": "{{ balancer }}"}
    project.site(loses(drain, hosts="h1", vars={"balancer": "lb"}))
    sqlite.first("-e", "stage=staging", inventory="hosts")
    assert "whose address differs" in sqlite.run("-e", "stage=live", inventory="hosts").recap
    assert not (project.path / "drained").exists()
    sqlite.run("-e", "stage=staging", inventory="hosts")
    assert ((project.path / "drained").exists(), sqlite.owed()) == (True, set())


def test_what_another_host_asked_for_is_paid_only_at_the_targets_address(project, sqlite):
    project.write("hosts", 'h1\nlb ansible_host="{{ stage }}.invalid"\n')
    write = edit("write", [], vars={"belfry_notify": {"handler": "reload", "hosts": "lb"}})
    project.site(play([write], hosts="h1"), play([], [handler("reload")], hosts="lb"))
    settings = {"inventory": "hosts", "strategy": "belfry.handlers.linear"}
    sqlite.first("-e", "stage=staging", "--limit", "h1", **settings)
    assert [sqlite.run("-e", "stage=live", **settings).timeline("lb") for _ in range(2)] == [[], []]
    assert (sqlite.run("-e", "stage=staging", **settings).timeline("lb"), sqlite.owed()) == (["reload"], set())


def test_under_awx_another_template_pays_only_as_a_delivery_of_the_same_text(project, sqlite):
    def job(template, revision):
        return "-e", f"awx_job_template_id={template} awx_project_revision={revision}"

    settings = {**ONE, "strategy": "belfry.handlers.linear"}
    project.site(loses(handler("restart")))
    sqlite.first(*job(7, "a"), **settings)
    other = sqlite.run(*job(8, "b"), **settings)
    assert (other.timeline(), "another git repository or AWX job template" in other.recap) == ([], True)
    project.site(loses(handler("restart", debug={"msg": "RAN edited"})))
    assert sqlite.run(*job(9, "c"), *DELIVER, **settings).timeline() == []
    assert (sqlite.run(*job(7, "d"), **settings).timeline(), sqlite.owed()) == (["edited"], set())
    sqlite.first(*job(7, "d"), **settings)
    assert (sqlite.run(*job(9, "e"), *DELIVER, **settings).timeline(), sqlite.owed()) == (["edited"], set())


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_two_repositories_at_one_path_are_two_projects(project, sqlite):
    def check_out(origin, message):
        shutil.rmtree(project.path / ".git", ignore_errors=True)
        git = ["git", "-C", project.path, "-c", "user.name=a", "-c", "user.email=a@example.invalid"]
        for words in (["init"], ["remote", "add", "origin", origin], ["commit", "--allow-empty", "-m", message]):
            subprocess.run([*git, *words], check=True, capture_output=True)

    project.site(loses(handler("restart")))
    check_out("https://ci:t0ken@git.invalid/ops/shop.git", "one")
    sqlite.first(**ONE)
    check_out("git@git.invalid:ops/billing.git", "two")
    assert sqlite.run(**ONE).timeline() == []
    check_out("git@git.invalid:ops/shop", "three")
    assert (sqlite.run(**ONE).timeline(), sqlite.owed()) == (["restart"], set())


def test_a_step_on_the_controller_needs_the_same_environment(project, sqlite):
    roll = {"name": "roll", "raw": "echo $CLUSTER >> rolled", **ALWAYS}
    project.site(loses(roll))
    staging = {"CLUSTER": "staging", "CLOUD_TOKEN": "plum"}
    sqlite.first(env=staging, **ONE)
    assert "plum" not in str(sqlite.sql("SELECT * FROM belfry_debts"))
    for name in (*staging, "CI_ENVIRONMENT_NAME"):
        assert name in sqlite.run(env=staging | {name: "live"}, **ONE).recap
    assert not (project.path / "rolled").exists()
    sqlite.run(env=staging | {"TERM": "vt52", "CI_JOB_TOKEN": "2", "SSH_TTY": "/dev/pts/9"}, **ONE)
    assert ((project.path / "rolled").read_text(), sqlite.owed()) == ("staging\n", set())


def test_a_print_and_a_service_need_no_environment(project, sqlite):
    project.write("bin/systemctl", "#!/bin/sh\necho $@ >> calls\n").chmod(0o755)
    project.site(loses(handler("print"), {"name": "restart", "raw": "bin/systemctl restart app"}))
    sqlite.first(env={"CLUSTER": "staging"}, **ONE)
    assert (sqlite.run(**ONE).timeline(), (project.path / "calls").read_text()) == (["print"], "restart app\n")
