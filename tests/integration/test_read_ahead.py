"""What is read ahead must not be taken for certain where the run can differ."""

import pytest
from harness import LINEAR, change, handler, mark, play

pytestmark = pytest.mark.slow(every=4)


def test_tags_with_skip_tags_keep_the_implicit_flush(project):
    project.site(play([change("Change", "restart", tags="a")], [handler("restart")]))
    run = project.run("--tags", "a", "--skip-tags", "c", strategy=LINEAR, fail_on="warning")
    assert (run.rc, run.timeline(), run.findings) == (0, ["restart"], [])


@pytest.mark.parametrize("include", [{"include_tasks": "setup.yml"}, {"include_role": {"name": "outer"}}], ids=str)
def test_an_import_inside_an_include_brings_its_handlers(project, include):
    project.write("roles/web/handlers/main.yml", [handler("restart")])
    project.write("roles/web/tasks/main.yml", [change("t", "restart")])
    for name in ("setup.yml", "roles/outer/tasks/main.yml"):
        project.write(name, [{"import_role": {"name": "web"}}])
    project.site(play([include]))
    run = project.run(strategy=LINEAR)
    assert (run.rc, run.timeline(), run.findings) == (0, ["restart"], [])


@pytest.mark.parametrize(
    "include", [{"include_role": {"name": "facts", "public": True}}, {"include_tasks": "setup.yml"}], ids=str
)
def test_a_later_role_can_change_a_name_that_has_a_default(project, include):
    project.write("roles/facts/vars/main.yml", {"unit": "nginx"})
    project.write("setup.yml", [{"import_role": {"name": "facts"}}])
    project.site(play([include, change("t", "restart nginx")], [handler("restart {{ unit | default('app') }}")]))
    run = project.run(strategy=LINEAR)
    assert (run.rc, run.timeline(), run.findings) == (0, ["restart nginx"], [])


@pytest.mark.parametrize("between", ["immediately", "only", "hidden", "conditional"])
def test_handlers_that_are_kept_apart_are_not_refused(project, between):
    project.write("h1.yml", [{"meta": "flush_handlers"}])
    project.write("roles/late/handlers/main.yml", [handler("other")])
    schema, config = change("schema", "migrate"), change("config", "restart")
    only = {"meta": "flush_handlers", "vars": {"belfry_only": "migrate"}}
    tasks = {
        "immediately": [schema | {"vars": {"belfry_timing": "immediately"}}, config],
        "only": [schema, config, {"include_role": {"name": "late"}}, only],
        "hidden": [schema, {"include_tasks": "{{ inventory_hostname }}.yml"}, config],
        "conditional": [schema, {"meta": "flush_handlers", "when": "not ansible_check_mode"}, config],
    }
    project.site(play(tasks[between], [handler("restart", vars={"belfry_after": "migrate"}), handler("migrate")]))
    run = project.run(strategy=LINEAR, inventory="h1,")
    assert (run.rc, run.timeline()) == (0, ["migrate", "restart"])
    assert run.findings == [("order-violation", "warning")] * (between == "conditional")


def test_a_stop_that_is_flushed_first_may_stand_below_its_start(project):
    project.write("systemctl", '#!/bin/sh\necho "$1" >> log\n').chmod(0o755)
    handlers = [{"name": name, "command": f"./systemctl {name} app"} for name in ("start", "stop")]
    tasks = [change("t", ["stop", "start"]), {"meta": "flush_handlers", "vars": {"belfry_only": "stop"}}]
    project.site(play(tasks, handlers))
    run = project.run(strategy=LINEAR, inventory="h1,", fail_on="warning")
    assert (run.rc, (project.path / "log").read_text().split()) == (0, ["stop", "start"])


def test_a_service_named_by_module_defaults(project):
    handlers = [{"name": state, "service": {"state": state}} for state in ("started", "stopped")]
    defaults = {"ansible.builtin.service": {"name": "app"}}
    project.site(play([change("t", ["stopped", "started"])], handlers, module_defaults=defaults))
    assert [each["rule"] for each in project.check()[1]["findings"] if each["severity"] == "error"] == [
        "stop-after-start"
    ]


def test_a_play_option_behind_a_lookup_is_not_a_bad_declaration(project):
    project.site(play([mark("ran")], vars={"belfry_fail_on": "{{ 'warning' if lookup('env', 'CI') else 'error' }}"}))
    run = project.run(strategy=LINEAR)
    assert (run.rc, run.timeline()) == (0, ["@ran"])
    assert run.findings == [("bad-declaration", "warning")]


@pytest.mark.parametrize("variable", ["item", "unit"])
def test_a_looped_role_names_its_handlers_by_item(project, variable):
    project.write("roles/app/handlers/main.yml", [handler(f"reload {{{{ {variable} }}}}")])
    include = {"include_role": {"name": "app"}, "vars": {"unit": "{{ item }}"}, "loop": ["j", "k"]}
    project.site(play([include, change("t", ["reload j", "reload k"])]))
    run = project.run(strategy=LINEAR)
    assert (run.rc, run.timeline(), run.findings) == (0, ["reload j", "reload k"], [])
