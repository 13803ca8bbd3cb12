"""A delegated handler is replayed, or its debt settled, only while its delegate has the same address.

Each case is a play on a host of its own, so that one run tries them all. `STAGE` in any file stands for the stage.
"""

import re

import pytest
import yaml
from ansible.parsing.vault import VaultLib, VaultSecret
from harness import LINEAR, play
from steps import breakdown, edit

pytestmark = pytest.mark.slow(every=4)

ARGUMENTS, INVENTORY = ("--vault-password-file", "password"), {"inventory": "hosts"}
GROUPS = """
[pool]
lb[1:8]
lb9 ansible_host=STAGE.invalid
[edge]
edge1 ansible_host="edge.{{ domain | default('invalid') }}"
"""
ADD_HOST = {"add_host": {"name": "added", "groups": "chosen"}}
LAST_OF_POOL = "{{ groups.pool | last }}"


def drain(delegate, **more):
    return {"name": "drain", "raw": "echo drained", "delegate_to": delegate, **more}


def including(name, **more):
    return {"name": "drain", "include_tasks": f"{name}.yml", **more}


def chained(delegate, **more):
    first = {"name": "drain", "debug": {"msg": "draining"}, "changed_when": True, "notify": "next"}
    return [first, drain(delegate, name="next", **more)]


def after(step, delegate, **more):
    """Two handlers that share only their topic."""
    return [{"name": "choose", "listen": "drain", **step}, drain(delegate, name="act", listen="drain", **more)]


def case(*handlers, before=(), **keywords):
    return handlers, before, keywords


def vaulted(text):
    sealed = VaultLib([("default", VaultSecret(b"password"))]).encrypt(text).decode()
    return '!vault "' + sealed.replace("\n", "\\n") + '"'


FILES = {
    "password": "password",
    "sealed.yml": f"sealed: {vaulted('lb9')}\n",
    "host_vars/outside.invalid.yml": {"ansible_host": "STAGE.invalid"},
    "own_vars.yml": [drain("{{ target }}", vars={"target": "lb9"})],
    "own_port.yml": [drain("{{ groups.pool | first }}", port="{{ ports.STAGE }}")],
    "sets.yml": [{"set_fact": {"target": LAST_OF_POOL}}, drain("{{ target }}")],
    "outside.yml": [{"set_fact": {"target": "outside.invalid"}}, drain("{{ target }}")],
    "target.yml": [drain("{{ target }}")],
    "adds.yml": [ADD_HOST, drain("added")],
    "item.yml": [drain("{{ item }}")],
    "loops.yml": [drain("{{ lb }}", loop="{{ groups.pool[7:] | mandatory }}", loop_control={"loop_var": "lb"})],
}
# The delegate can be told beforehand.
RENDERED = {
    "ninth of a group": case(drain(LAST_OF_POOL)),
    "built name": case(drain("{{ 'lb' ~ (4 + 5) }}")),
    "loop": case(drain("{{ item }}", loop=["lb1", "lb9"])),
    "with_items": case(drain("{{ lb }}", with_items=[["lb9"]], loop_control={"loop_var": "lb"})),
    "with_dict": case(drain("{{ item.key }}", with_dict={"lb9": "web"})),
    "vaulted name": case(drain("{{ sealed }}"), vars_files=["sealed.yml"]),
    "registered": case(drain("{{ who.stdout | trim }}"), before=[{"raw": "echo lb9", "register": "who"}]),
    "address from the play": case(drain("{{ groups.edge | first }}"), vars={"domain": "STAGE.invalid"}),
    "outside the inventory": case(drain("outside.invalid")),
    "vars of a chained handler": case(*chained("{{ target }}", vars={"target": "lb9"}), vars={"target": "lb1"}),
    "address of a chained handler": case(*chained("lb1", vars={"ansible_host": "STAGE.invalid"})),
    "looped include": case(including("item", loop=["lb9"])),
    "vars of the include": case(including("target", vars={"target": LAST_OF_POOL})),
    "looped step": case(including("loops")),
    "port of an included step": case(including("own_port"), vars={"ports": {"staging": 22, "live": 2222}}),
}
# It can be told too, but the handler reads every group.
FROM_ANY_GROUP = {"built group": case(drain("{{ groups['po' ~ 'ol'] | last }}"))}
# It is only chosen as the handler runs.
CHOSEN_LATE = {
    "late and outside the inventory": case(including("outside")),
    "vars of an included step": case(including("own_vars"), vars={"target": "lb1"}),
    "fact in the include": case(including("sets"), vars={"target": "lb1"}),
    "two loops": case(including("loops", loop=[1])),
    "added in the include": case(including("adds")),
    "added by another handler": case(*after(ADD_HOST, "added")),
    "group of another handler": case(*after(ADD_HOST, "{{ item }}", loop="{{ groups.chosen | default([]) }}")),
    "fact through hostvars": case(
        *after({"set_fact": {"lb": "lb2"}}, "{{ hostvars[inventory_hostname].lb | default('lb1') }}")
    ),
    "address from another handler": case(
        *after({"set_fact": {"ansible_port": 22}, "delegate_to": "lb3", "delegate_facts": True}, "lb3")
    ),
    "lookup": case(drain("{{ item }}", with_inventory_hostnames="lb9")),
    "chance": case(drain("{{ groups.pool | random }}")),
}

# A module's fact chooses it, which shows only in the flush.
PICK, PICKED = {"pick": {}}, "{{ lb | default('lb1') }}"
RESTART = {"name": "restart", "listen": "drain", "raw": "echo restarted", "delegate_to": "localhost"}
APPLYING = {"name": "drain", "include_tasks": {"file": "plain.yml", "apply": {"delegate_to": PICKED}}}
MOVED = {
    "fact of a module": case(*after(PICK, PICKED), RESTART),
    "over a default": case(*after({"include_vars": "picked.yml"}, "{{ lb }}"), RESTART, vars={"lb": "lb1"}),
    "in an include": case(including("picks"), RESTART),
    "in a loop": case(*after(PICK, "{{ item }}", loop=[PICKED]), RESTART),
    "loop that the fact empties": case(
        *after(PICK, "{{ item }}", loop="{{ [] if lb is defined else ['lb1'] }}"), RESTART
    ),
    "applied by an include": case({"name": "choose", "listen": "drain", **PICK}, APPLYING, RESTART),
    "failure is ignored": case(*after(PICK, PICKED, ignore_errors=True), RESTART),
    "failure is hidden": case(*after(PICK, PICKED, failed_when=False), RESTART),
    "vouched for": case(*after(PICK, PICKED, vars={"belfry_replay": "always"}), RESTART),
}
UNMOVED = {
    "same fact": case(*after(PICK, "{{ lb | default('lb2') }}")),
    "fact below a play's variable": case(*after(PICK, PICKED), vars={"lb": "lb1"}),
    "fact that comes too late": case(*after(PICK, PICKED)[::-1]),
}
FILES |= {
    "library/pick": """#!/bin/sh\n# WANT_JSON\necho '{"ansible_facts": {"lb": "lb2"}}'\n""",
    "plain.yml": [{"raw": "echo drained"}],
    "picked.yml": {"lb": "lb2"},
    "picks.yml": [PICK, drain(PICKED)],
}


def write(project, cases, stage, more_hosts="", fails=True):
    """Gives each case's host. The host `spare` never fails, so that the run goes on to the next play."""
    hosts = {name: f"web{number}" for number, name in enumerate(cases)}
    is_ours = "inventory_hostname != 'spare'"
    tasks = [edit("write", "drain", when=is_ours), breakdown(is_ours if fails else "false")]
    plays = [
        play([*before, *tasks], handlers, name=name, hosts=f"{hosts[name]},spare", **keywords)
        for name, (handlers, before, keywords) in cases.items()
    ]
    inventory = "\n".join(["spare", *hosts.values(), more_hosts]) + GROUPS
    for path, content in (FILES | {"site.yml": plays, "hosts": inventory}).items():
        text = content if isinstance(content, str) else yaml.dump(content, sort_keys=False)
        project.write(path, text.replace("STAGE", stage))
    return hosts


def drained(run, hosts):
    return {name for name, host in hosts.items() if re.search(rf"^changed: \[{host} -> ", run.stdout, re.M)}


def owing(ledger, hosts):
    debtors = {each.split()[0] for each in ledger.owed()}
    return {name for name, host in hosts.items() if host in debtors}


def test_a_debt_waits_for_the_address_of_its_delegate(project, sqlite):
    cases = RENDERED | FROM_ANY_GROUP | CHOSEN_LATE
    hosts = write(project, cases, "staging")
    sqlite.first(*ARGUMENTS, **INVENTORY)
    write(project, cases, "live")
    assert drained(sqlite.run(*ARGUMENTS, **INVENTORY), hosts) == set()
    # One more host does not matter where the delegate is known.
    write(project, cases, "staging", more_hosts="unrelated")
    assert drained(sqlite.run(*ARGUMENTS, **INVENTORY), hosts) == {*RENDERED}
    write(project, cases, "staging")
    run = sqlite.run(*ARGUMENTS, **INVENTORY)
    assert (drained(run, hosts), owing(sqlite, hosts)) == ({*FROM_ANY_GROUP}, {*CHOSEN_LATE})


def test_a_change_at_another_address_settles_nothing(project, sqlite):
    cases = {name: RENDERED[name] for name in ("address from the play", "ninth of a group")}
    hosts = write(project, cases, "staging")
    sqlite.first(*ARGUMENTS, **INVENTORY)
    write(project, cases, "live", fails=False)
    assert (drained(sqlite.first(*ARGUMENTS, **INVENTORY), hosts), owing(sqlite, hosts)) == ({*cases}, {*cases})


def test_the_batch_is_in_the_order_of_the_play(project, sqlite):
    project.write("hosts", "web2\nweb1 ansible_host='{{ stage }}.invalid'\nweb3\n")
    is_third = "inventory_hostname == 'web3'"
    tasks = [edit("write", "drain", when=is_third), breakdown(is_third)]
    project.site(play(tasks, [drain("{{ ansible_play_batch | first }}")], order="sorted"))
    sqlite.first("-e", "stage=staging", **INVENTORY)
    assert "address differs" in sqlite.run("-e", "stage=live", **INVENTORY).recap
    assert ("[web3 -> web1" in sqlite.run("-e", "stage=staging", **INVENTORY).stdout, sqlite.owed()) == (True, set())


def test_a_delegate_with_no_address_is_known_by_its_name(project, sqlite):
    tasks = [{"raw": "echo {{ chosen }}", "register": "who"}, edit("write", "drain"), breakdown()]
    project.site(play(tasks, [drain("{{ who.stdout | trim }}", vars={"belfry_replay": "always"})]))
    sqlite.first("-e", "chosen=lb1.invalid", inventory="h1,")
    assert "address differs" in sqlite.run("-e", "chosen=lb2.invalid", inventory="h1,").recap
    assert ("[h1 -> lb1" in sqlite.run("-e", "chosen=lb1.invalid", inventory="h1,").stdout, sqlite.owed()) == (
        True,
        set(),
    )


def test_a_host_that_is_not_the_delegate_keeps_no_debt(project, sqlite):
    cases = {name: case(drain("{{ lb | default(" + name + ") }}")) for name in ("'localhost'", "'lb1'", "omit")}
    write(project, cases, "staging", more_hosts="""lb10 ansible_host="{{ lookup('pipe', 'echo a.invalid') }}" """)
    sqlite.first(*ARGUMENTS, **INVENTORY)
    assert len(sqlite.owed()) == len(cases)
    assert (sqlite.run(*ARGUMENTS, **INVENTORY).stdout.count("RUNNING HANDLER"), sqlite.owed()) == (len(cases), set())


def test_a_delegate_that_is_chosen_late_waits_for_the_operator(project, sqlite):
    project.write("outside.yml", FILES["outside.yml"])
    project.site(play([edit("write", "drain"), breakdown()], [including("outside")]))
    sqlite.first(inventory="h1,")
    kept = sqlite.run(inventory="h1,")
    assert (kept.rc, "[h1 -> " in kept.stdout, sqlite.owed()) == (0, False, {"h1 drain"})
    assert "may be chosen as it runs" in " ".join(kept.recap.split())
    advised = re.search(r"-e '(.*belfry_deliver_force.*)'", kept.recap)[1]
    forced = sqlite.run("--tags", "belfry_deliver", "--skip-tags", "always", "-e", advised, inventory="h1,")
    assert ("[h1 -> outside.invalid" in forced.stdout, sqlite.owed()) == (True, set())
    assert ("may be chosen as it runs" in " ".join(forced.recap.split()), "in doubt" in forced.recap) == (True, False)


def test_a_run_that_loses_nothing_leaves_no_debt_for_a_late_delegate(project, sqlite):
    hosts = write(project, CHOSEN_LATE, "live", fails=False)
    assert (drained(sqlite.first(*ARGUMENTS, **INVENTORY), hosts), sqlite.owed()) == ({*CHOSEN_LATE}, set())


@pytest.mark.parametrize("strategy", ["linear", "free", LINEAR])
def test_a_delegate_that_changes_in_the_flush_is_refused(project, sqlite, strategy):
    hosts = write(project, MOVED | UNMOVED, "live")
    sqlite.first(strategy=strategy, **INVENTORY)
    run = sqlite.run(strategy=strategy, **INVENTORY)
    assert (run.rc, drained(run, hosts), owing(sqlite, hosts)) == (2, {*UNMOVED}, {*MOVED})
    assert "its delegate has changed during the flush" in run.stdout
    later = sqlite.run(strategy=strategy, **INVENTORY)
    assert (later.rc, drained(later, hosts), owing(sqlite, hosts)) == (0, set(), {*MOVED})
    assert all("may be chosen as it runs" in " ".join(each.recap.split()) for each in (run, later))


def test_a_new_change_follows_the_fact_and_leaves_the_old_debt(project, sqlite):
    cases = {name: case(*MOVED[name][0][:-1]) for name in ("fact of a module", "in an include")}
    hosts = write(project, cases, "live")
    sqlite.first(**INVENTORY)
    write(project, cases, "live", fails=False)
    run = sqlite.first(**INVENTORY)
    assert (run.rc, run.stdout.count(" -> lb2]"), owing(sqlite, hosts)) == (0, len(cases), {*cases})


@pytest.mark.parametrize("changed", ["h1", "h2"])
def test_run_once_follows_the_fact_for_a_host_with_a_new_change(project, sqlite, changed):
    project.write("library/pick", FILES["library/pick"])
    owes = f"inventory_hostname != '{changed}'"
    tasks = [edit("write", "drain", changed_when=f"(first is defined) == ({owes})"), breakdown(owes)]
    project.site(play(tasks, after(PICK, PICKED, run_once=True)))
    sqlite.first(inventory="h1,h2")
    debts = sqlite.owed()
    run = sqlite.run(inventory="h1,h2")
    assert (run.rc, " -> lb2]" in run.stdout) == (0, True)
    assert sqlite.owed() == {each for each in debts if each.endswith("act")} != set()


def test_a_run_once_that_renders_as_false_stands_for_no_other_host(project, sqlite):
    project.write("library/pick", FILES["library/pick"])
    tasks = [edit("write", "drain", changed_when="(first is defined) == (inventory_hostname == 'h1')"), breakdown()]
    project.site(play(tasks, after(PICK, PICKED, run_once="{{ false }}")))
    sqlite.first(inventory="h1,h2")
    run = sqlite.run(inventory="h1,h2")
    assert (run.rc, re.findall(r"\[(h\d) -> lb2]", run.stdout), sqlite.owed()) == (2, ["h2"], {"h1 act"})


def test_run_once_is_refused_if_the_host_with_a_new_change_has_failed(project, sqlite):
    project.write("library/pick", FILES["library/pick"])
    is_its_turn = "(first is defined) == (inventory_hostname == 'h1')"
    tasks = [edit("write", "drain", changed_when=is_its_turn), {"fail": {}, "when": is_its_turn}]
    project.site(play(tasks, after(PICK, PICKED, run_once=True)))
    sqlite.first(inventory="h1,h2")
    run = sqlite.run(inventory="h1,h2")
    assert ("belfry refused" in run.stdout, " -> lb2]" in run.stdout, "h1 act" in sqlite.owed()) == (True, False, True)


def test_a_delegate_whose_variables_cannot_be_read_keeps_the_debt(project, sqlite):
    hosts = write(project, {"unreadable": RENDERED["ninth of a group"]}, "staging")
    project.write("host_vars/lb9.yml", "$ANSIBLE_VAULT;1.1;AES256\n3132\n")
    sqlite.first(**INVENTORY)
    run = sqlite.run(**INVENTORY)
    assert (run.rc, drained(run, hosts), owing(sqlite, hosts)) == (0, set(), {"unreadable"})
    assert "cannot be compared" in run.recap
