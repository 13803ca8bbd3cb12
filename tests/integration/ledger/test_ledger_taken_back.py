"""A replay is taken back when core has already picked it, since the end of the include before it shows only then."""

import pytest
from harness import LINEAR, handler, mark, play
from steps import breakdown, edit, on

pytestmark = pytest.mark.slow(every=14)


@pytest.mark.parametrize("strategy", ["linear", "free", LINEAR, "belfry.handlers.free"])
@pytest.mark.parametrize("shape", ["plain", "loop", "include"])
def test_a_failed_include_holds_back_the_next_handler_on_its_host_alone(project, sqlite, strategy, shape):
    project.write("check.yml", [{"raw": "test ! -e {{ inventory_hostname }}.broken"}])
    project.write("restart.yml", [handler("restart")])
    restart = {
        "plain": handler("restart"),
        "loop": handler("restart", loop=[1]),
        "include": {"name": "restart", "include_tasks": "restart.yml"},
    }[shape]
    handlers = [{"name": "check", "include_tasks": "check.yml", "vars": {"belfry_guards": "restart"}}, restart]
    change_on_h2 = edit("again", "restart", changed_when=True, when=["again is defined", on("h2")])
    tasks = [edit("write", ["check", "restart"], when=on("h1")), change_on_h2, breakdown()]
    project.site(play(tasks, handlers, post_tasks=[mark("end")], strategy=strategy))
    broken = project.write("h1.broken", "")
    assert [sqlite.first().rc, sqlite.run().rc] == [2, 2]

    spared = sqlite.run("-e", "again=1")
    assert (spared.rc, spared.timeline("h1"), spared.timeline("h2")) == (2, ["@end"], ["restart", "@end"]), spared
    assert sqlite.owed() == {"h1 check", "h1 restart"}

    broken.unlink()
    assert (sqlite.run().timeline("h1"), sqlite.owed()) == (["restart", "@end"], set())


HELD_BACK = {
    "meta": {"meta": "end_host"},
    "register": {"raw": "true", "register": "done"},
    "lookup": {"raw": "true", "with_first_found": ["made_by_the_check"]},
    "delegate": {"raw": "true", "delegate_to": "{{ set_by_the_check }}"},
}
# An include whose own step has an unknown delegate is not replayed at all.
PLACES = [(kind, "next handler") for kind in HELD_BACK] + [(k, "next step") for k in HELD_BACK if k != "delegate"]


def test_an_include_with_an_unknown_delegate_is_kept_though_it_may_always_replay(project, sqlite):
    project.write("check.yml", [handler("check"), HELD_BACK["delegate"]])
    check = {"name": "check", "include_tasks": "check.yml", "vars": {"belfry_replay": "always"}}
    project.site(play([edit("write", "check", when=on("h1")), breakdown()], [check]))
    sqlite.first()
    kept = sqlite.run()
    assert (kept.rc, kept.timeline("h1"), sqlite.owed()) == (0, [], {"h1 check"})
    assert "may be chosen as it runs" in " ".join(kept.recap.split())


@pytest.mark.parametrize("strategy", ["linear", "free"])
@pytest.mark.parametrize(("kind", "where"), PLACES)
def test_what_a_failed_include_holds_back_leaves_no_mark_on_the_run(project, sqlite, strategy, kind, where):
    always, held = {"belfry_replay": "always"}, HELD_BACK[kind]
    project.write("check.yml", [{"raw": "false"}, *[held] * (where == "next step")])
    guard = {"name": "check", "include_tasks": "check.yml", "vars": {"belfry_guards": "restart", **always}}
    restart = {"name": "restart", "vars": always, **held} if where == "next handler" else handler("restart")
    tasks = [edit("write", ["check", "restart"], when=on("h1")), breakdown()]
    after = [mark("undrain", when="done is defined"), mark("end")]
    project.site(play(tasks, [guard, restart], post_tasks=after, strategy=strategy))
    assert [sqlite.first().rc, sqlite.run().rc] == [2, 2]

    spared = sqlite.run()
    assert (spared.rc, spared.timeline("h1"), spared.timeline("h2")) == (2, ["@end"], ["@end"]), spared
    assert sqlite.owed() == {"h1 check", "h1 restart"}
