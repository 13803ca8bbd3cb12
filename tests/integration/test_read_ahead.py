"""What is read ahead must not be taken for certain where the run can differ."""

import pytest
from harness import LINEAR, change, handler, mark, play


def test_tags_with_skip_tags_keep_the_implicit_flush(project):
    project.site(play([change("Change", "restart", tags="a")], [handler("restart")]))
    run = project.run("--tags", "a", "--skip-tags", "c", strategy=LINEAR, fail_on="warning")
    assert (run.rc, run.timeline(), run.findings) == (0, ["restart"], [])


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
