"""The rules on which handler a name reaches."""

from dataclasses import replace

import pytest
from ansible_collections.belfry.handlers.plugins.plugin_utils._check.rules.unknown_handler import (
    weigh_against_other_plays,
)
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.records import Choice, Notify, Place, Wrapper
from unit.builders import command, findings, handler, outline, place, role, service, step, step_finished, verdicts

WEB, DB = role("web"), role("db")


@pytest.mark.parametrize(
    ("name", "defined", "advice"),
    [
        ("restrat", handler("restart"), "did you mean `restart`"),
        ("Restart", handler("restart"), "case-sensitive"),
        ("restart  app", handler("restart app"), "the spaces differ"),
        ("web:restart", handler("restart", role=WEB), "one space on each side"),
        ("group", handler("restart", wrappers=(Wrapper("group", "block", place()),)), "on a block"),
        ("inner", handler("outer", steps=(handler("inner"),)), "inside `include_tasks`"),
        ("web up", handler("restart", listen=("{{ app }} up",)), "never templated"),
        ("zzz", handler("restart"), "define a handler"),
    ],
)
def test_unknown_handler_says_why(name, defined, advice):
    task = step("write", name)
    (finding,) = findings("unknown-handler", outline([task], [defined]))
    assert (finding.severity, finding.place) == ("error", task.place)
    assert advice in finding.help


@pytest.mark.parametrize(
    ("task", "defined"),
    [
        (step("by name", "restart"), handler("restart")),
        (step("by role", "web : restart"), handler("restart", role=WEB)),
        (step("by topic", "config"), handler("restart", listen=("config",))),
        (step("a template", "{{ name }}"), handler("restart")),
        (step("not rendered yet", "restart web"), handler("restart {{ app }}", naming="unknown")),
        (step("behind an include", "other", behind_opaque=True), handler("restart")),
        (step("ignored", "other", belfry_ignore="unknown-handler"), handler("restart")),
    ],
    ids=lambda each: each.name,
)
def test_unknown_handler_spares(task, defined):
    assert verdicts("unknown-handler", outline([task], [defined])) == []


@pytest.mark.parametrize(
    ("of_task", "of_play", "for_run", "severity"),
    [
        ({"changed_when": [False]}, {}, False, "warning"),
        ({}, {"missing_handler_is_fatal": False}, False, "warning"),
        ({"unreached": "tags"}, {}, False, "warning"),
        ({"unreached": "when"}, {}, True, "warning"),
        ({"unreached": "when"}, {}, False, "error"),
    ],
)
def test_unknown_handler_only_warns_where_the_run_may_survive(of_task, of_play, for_run, severity):
    task = step("write", "missing", **of_task)
    assert verdicts("unknown-handler", outline([task], **of_play), for_run=for_run) == [(severity, task.place)]


def test_unknown_handler_knows_that_a_later_include_is_too_late():
    task = step("write", "restart", blocks_loaded=1)
    (finding,) = findings("unknown-handler", outline([task], [], [handler("restart")]))
    assert (finding.place, finding.mentions[1].part) == (task.place, "loaded later")


def test_unknown_handler_reports_an_inherited_notify_where_it_is_written():
    block = place()
    play = outline([step("write", "missing", notify_inherited_from=block)])
    assert verdicts("unknown-handler", play) == [("error", block)]


def test_unknown_handler_judges_a_template_once_it_is_rendered():
    task = step("write", "restart {{ app }}", no_log=True)
    play = outline([task], [handler("restart web")])
    (finding,) = findings("unknown-handler", play, step_finished(task, "restart hunter2", changed=False))
    assert (finding.severity, finding.place) == ("warning", task.place)
    assert "hunter2" not in str(finding.as_data())
    assert verdicts("unknown-handler", play, step_finished(task, "restart web")) == []


def test_shadowed_handler_when_a_role_gets_the_handler_of_another():
    own, foreign = handler("restart", role=WEB), handler("restart", role=DB)
    play = outline([step("write", "restart", role=WEB)], [own], [foreign])
    assert verdicts("shadowed-handler", play) == [("warning", own.place)]


@pytest.mark.parametrize(("name", "fields"), [("restart", {}), ("config", {"listen": ("config",)})])
def test_shadowed_handler_is_the_second_of_one_block(name, fields):
    first, second = handler("restart", **fields), handler("restart", **fields)
    assert verdicts("shadowed-handler", outline([step("write", name)], [first, second])) == [("warning", second.place)]


@pytest.mark.parametrize(
    "task",
    [
        step("its own wins", "restart", role=DB),
        step("prefixed", "web : restart", role=WEB),
        step("left out", "restart", role=WEB, unreached="tags"),
    ],
    ids=lambda each: each.name,
)
def test_shadowed_handler_spares(task):
    play = outline([task], [handler("restart", role=WEB)], [handler("restart", role=DB)])
    assert verdicts("shadowed-handler", play) == []


@pytest.mark.parametrize(("settings", "fires"), [("", False), ("other parameters", True)])
def test_shadowed_handler_minds_a_copy_only_if_it_differs(settings, fires):
    first = handler("restart", role=WEB)
    play = outline([step("write", "restart", role=WEB)], [first], [replace(first, settings=settings)])
    assert verdicts("shadowed-handler", play) == [("warning", first.place)] * fires


@pytest.mark.parametrize(
    ("name", "of_copy", "fires"),
    [("", {}, True), ("restart", {}, False), ("", {"place": place()}, False), ("", {"unreached": "tags"}, False)],
    ids=["unnamed", "named", "another listener", "not loaded"],
)
def test_duplicate_listener(name, of_copy, fires):
    listener = handler(name, listen=("config",))
    play = outline([step("write", "config")], [listener], [replace(listener, **of_copy)])
    assert verdicts("duplicate-listener", play) == [("warning", listener.place)] * fires


def test_unused_handler():
    spare = handler("spare")
    play = outline([step("write", "build")], [handler("build", "restart"), handler("restart"), spare])
    assert verdicts("unused-handler", play) == [("note", spare.place)]


@pytest.mark.parametrize(
    ("task", "fields"),
    [
        (step("by topic", "config"), {"listen": ("config",)}),
        (step("of a role"), {"role": WEB}),
        (step("of an imported file"), {"place": Place("handlers.yml", 1)}),
        (step("a template", "{{ name }}"), {}),
        (step("an unread include", opaque=True), {}),
        (step("misspelt", "restrat"), {}),
    ],
)
def test_unused_handler_spares(task, fields):
    assert verdicts("unused-handler", outline([task], [handler("restart", **fields)])) == []


@pytest.mark.parametrize(
    ("state", "unit", "expected"),
    [
        ("reloaded", "nginx", []),
        ("reloaded", "{{ web_service }}", ["note"]),
        ("reloaded", "apache2", ["warning"]),
        ("stopped", "nginx", ["warning"]),
    ],
)
def test_shadowed_handler_follows_the_chain_of_the_one_that_runs(state, unit, expected):
    chain = [handler("reload", "apply", role=DB), service("apply", state, unit=unit, role=DB)]
    play = outline([step("write", "reload", role=WEB)], [service("reload", "reloaded", role=WEB)], chain)
    assert [severity for severity, _place in verdicts("shadowed-handler", play)] == expected


@pytest.mark.parametrize(("line", "fires"), [("nginx -t", False), ("sshd -t", True)])
def test_shadowed_handler_spares_another_spelling_of_a_config_test(line, fires):
    own = command("test", "/usr/sbin/nginx -t -c /etc/nginx/nginx.conf", role=WEB)
    play = outline([step("write", "test", role=WEB)], [own], [command("test", line, role=DB)])
    assert verdicts("shadowed-handler", play) == [("warning", own.place)] * fires


@pytest.mark.parametrize(("is_answered_elsewhere", "severity"), [(True, "note"), (False, "error")])
def test_a_conditional_notify_may_be_meant_for_another_play(is_answered_elsewhere, severity):
    task = step("write", "reload", role=WEB, gates=frozenset(["has_site"]))
    [found] = findings("unknown-handler", outline([task], []))
    conditional = {(task.place, "reload")} if is_answered_elsewhere else set()
    assert weigh_against_other_plays(found, False, {"reload"}, conditional).severity == severity


@pytest.mark.parametrize(
    ("name", "gates", "severity"),
    [("restart old-shop", ["is_jar"], "note"), ("restart old-shop", [], "warning"), ("Restart shop", ["a"], "warning")],
)
def test_a_templated_name_may_come_up_only_where_its_task_is_skipped(name, gates, severity):
    entry = Notify("restart {{ app }}", choices=(Choice(name),))
    task = replace(step("write", gates=frozenset(gates)), notify=(entry,))
    assert verdicts("unknown-handler", outline([task], [handler("restart shop")])) == [(severity, task.place)]
