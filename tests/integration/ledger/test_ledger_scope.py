"""Where a scope comes from, and that a run, a listing and a delivery agree on it."""

import json

import pytest
from harness import LEDGER, handler, mark, play
from steps import breakdown, edit

pytestmark = pytest.mark.slow(every=6)

TASKS = [mark("began"), edit("write", "restart"), breakdown()]


@pytest.fixture(autouse=True)
def site(project):
    project.site(play(TASKS, [handler("restart")]))


def scopes(ledger):
    return [scope for (scope,) in ledger.sql("SELECT DISTINCT scope FROM belfry_debts ORDER BY 1")]


def test_each_inventory_names_its_own_scope(project, sqlite):
    project.write("staging/hosts", "h1 belfry_scope=staging")
    project.write("prod/hosts", "h1\nh2")
    project.write("prod/group_vars/all/main.yml", {"belfry_scope": "prod"})
    sqlite.first("--limit=h1", inventory="prod/hosts", scope="shop")
    assert (sqlite.run(inventory="staging/hosts", scope="shop").timeline(), scopes(sqlite)) == (["@began"], ["prod"])

    env = {"ANSIBLE_BELFRY_LEDGER": sqlite.location, "ANSIBLE_BELFRY_SCOPE": "shop"}
    for verb in ("owed", "history"):
        listing = json.loads(project.command(verb, "-i", "prod", "--format=json", env=env).stdout)
        assert (listing["scope"], [each["host"] for each in listing[verb]]) == ("prod", ["h1"])
    delivery = project.command("deliver", "site.yml", "-i", "prod/hosts", "-c", "local", "--yes", env=env)
    assert (delivery.timeline(), scopes(sqlite)) == (["restart"], []), delivery


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"inv/hosts": "h1 belfry_scope=a\nh2 belfry_scope=b"}, "`a` for h1 but `b` for h2"),
        ({"inv/hosts": "h1 belfry_scope=a\nh2"}, "`a` for h1 but not set for h2"),
        ({"inv/host_vars/h1.yml": {"belfry_scope": "{{ stage }}"}}, "of the host h1 takes a plain name"),
        ({"group_vars/all.yml": {"belfry_scope": "a"}}, "is `a` for h1, but"),
        ({"site.yml": [play(TASKS, vars={"belfry_scope": "a"})]}, "is `a` in the play at site.yml:1, but"),
        ({"site.yml": [play([{"block": TASKS, "vars": {"belfry_scope": "a"}}])]}, "is `a` at site.yml:"),
    ],
)
def test_a_scope_that_cannot_be_honoured_stops_the_run(project, sqlite, files, cause):
    for name, content in {"inv/hosts": "h1", **files}.items():
        project.write(name, content)
    run = sqlite.run("--limit=h1", inventory="inv/hosts", callbacks=(LEDGER,))
    assert (run.rc > 0, "TASK" in run.stdout, cause in " ".join(run.stderr.split())) == (True, False, True), run
    assert sqlite.run("-e", "belfry_scope=c", inventory="inv/hosts").timeline() == ["@began"]


def test_debts_from_before_the_inventory_named_a_scope_are_still_paid(project, sqlite):
    project.write("hosts", "h1")
    sqlite.first(inventory="hosts")
    project.write("hosts", "h1 belfry_scope=prod")
    assert (sqlite.run(inventory="hosts").timeline(), scopes(sqlite)) == (["@began", "restart"], [])


def test_two_awx_servers_with_one_inventory_id_keep_their_debts_apart(sqlite):
    def job(server, *args):
        return sqlite.run(*args, inventory="h1,", env={"INVENTORY_ID": "7", "AWX_HOST": server}).timeline()[1:]

    job("https://one.example/", "-e", "first=1")
    assert job("https://towerhost", "-e", "first=1 awx_inventory_name=shop") == []
    assert scopes(sqlite) == ["AWX inventory 7 (shop)", "AWX inventory 7 at https://one.example"]
    assert job("https://two.example") == []
    # As release 0.2.0 named it.
    sqlite.sql("UPDATE belfry_debts SET scope = 'AWX inventory 7' WHERE scope LIKE '%one.example'")
    assert (job("https://one.example"), scopes(sqlite)) == (["restart"], ["AWX inventory 7 (shop)"])
