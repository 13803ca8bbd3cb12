"""No variable is left out for its name, no digest helps to guess a secret, and masking changes only what is shown."""

import json
import subprocess

import pytest
from harness import LINEAR, handler, play
from steps import breakdown, edit

pytestmark = pytest.mark.slow(every=6)

ONE = {"inventory": "h1,"}


def reads(name, template, **more):
    return handler(name, debug={"msg": f"RAN {name}{{{{ '' if ({template}) else '' }}}}"}, **more)


def loses(*handlers, before=(), **more):
    """Each handler has a task of its own, so that one that is kept holds no other back."""
    writes = [edit(f"write {each['name']}", each["name"]) for each in handlers]
    return play([*before, *writes, breakdown()], handlers, **more)


@pytest.fixture
def vault(project):
    project.env["ANSIBLE_VAULT_PASSWORD_FILE"] = str(project.write("vault-password", "example\n"))

    def run(*words):
        command = [project.bin / "ansible-vault", *words]
        how = {"cwd": project.path, "env": project.env, "stdin": subprocess.DEVNULL, "capture_output": True}
        return subprocess.run(command, check=True, text=True, **how).stdout

    return run


def marks(ledger):
    found = {}
    for (evidence,) in ledger.sql("SELECT evidence FROM belfry_debts"):
        found |= json.loads(evidence)["fingerprint"].get("acting", {}).get("values", {})
    return found


def test_a_plain_secret_gets_no_digest_and_keeps_the_debt(project, sqlite):
    variables = {
        "proxy_pass": "shop",
        "db": {"name": "shop", "password": "plum"},
        "db_password": "{{ seed }}{{ lookup('env', 'PEPPER') }}",
        "seed": "plum",
        "quiet": "plum",
        "empty_token": "",
        "proxies": {"http_proxy": "{{ proxy }}"},
    }
    secret = [reads("name", "proxy_pass"), reads("key", "db"), reads("made", "db_password")]
    secret += [reads("hushed", "quiet", no_log=True)]
    provable = [reads("empty", "empty_token"), reads("asks", "proxy_pass is defined")]
    project.site(loses(*provable, reads("proxy", "proxies"), *secret, vars=variables))
    sqlite.first("-e", "proxy=a", env={"PEPPER": "plum"}, **ONE)
    without = {name for name, mark in marks(sqlite).items() if mark == "secret"}
    assert without == {"proxy_pass", "db.password", "seed", "(env).PEPPER", "quiet"}
    run = sqlite.run("-e", "proxy=b", env={"PEPPER": "plum"}, **ONE)
    assert (run.timeline(), "`proxy_pass`, which may be a secret" in run.recap) == (["empty", "asks"], True)


def test_a_vaulted_value_is_known_by_its_ciphertext(project, sqlite, vault):
    def write_vault():
        project.write("group_vars/all/hidden.yml", {"vault_db_password": "plum", "pin_token": 4711, "plain": "pear"})
        vault("encrypt", "group_vars/all/hidden.yml")

    write_vault()
    project.write("more.yml", {"included_password": "fig"})
    vault("encrypt", "more.yml")
    inline = vault("encrypt_string", "--name", "inline_password", "quince")
    project.write("group_vars/all/open.yml", f'db_password: "{{{{ vault_db_password }}}}"\n{inline}\n')
    of_the_file = [reads("file", "db_password", no_log=True), reads("number", "pin_token"), reads("plain", "plain")]
    others = [reads("inline", "inline_password"), reads("included", "included_password")]
    project.site(loses(*others, *of_the_file, before=[{"include_vars": "more.yml"}]))
    sqlite.first(**ONE)
    sqlite.run(**ONE)
    assert sqlite.owed() == set()
    sqlite.first(**ONE)
    write_vault()
    assert (sqlite.run(**ONE).timeline(), sqlite.owed()) == (
        ["inline", "included"],
        {"h1 file", "h1 number", "h1 plain"},
    )


@pytest.mark.parametrize("as_0_2_stored_it", [False, True])
def test_a_masked_name_is_still_matched(project, sqlite, vault, as_0_2_stored_it):
    if project.core < (2, 22):
        pytest.skip("core masks secrets from 2.22")
    project.write("group_vars/all.yml", {"stats_user": "haproxy"})
    vault("encrypt", "group_vars/all.yml")
    write = edit("write", [], vars={"belfry_notify": {"handler": "reload haproxy", "hosts": "h2"}})
    handlers = [handler("reload haproxy", debug={"msg": "RAN it"}), handler("reload nginx")]
    project.site(play([write], hosts="h1"), play([], handlers, hosts="h2"))
    sqlite.first("--limit", "h1", strategy=LINEAR)
    assert "haproxy" not in str(sqlite.sql("SELECT * FROM belfry_debts"))
    if as_0_2_stored_it:
        sqlite.sql("UPDATE belfry_debts SET terms = json_remove(terms, '$.notification_key')")
    assert (sqlite.run(strategy=LINEAR).timeline("h2"), sqlite.owed()) == (["it"], set())
