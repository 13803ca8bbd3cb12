"""Each case that loses a handler, run a second time with its cause removed."""

import json
import shlex

import pytest
import yaml
from harness import CASES, LEDGER, TRACE

pytestmark = pytest.mark.slow(every=8)

BOTH = (TRACE, LEDGER)
LOSING = {
    path.parent.name: lost
    for path in sorted(CASES.glob("*/expected.json"))
    if (
        lost := {
            (host, handler)
            for host, handlers in json.loads(path.read_text())["undelivered"].items()
            for handler, status in handlers.items()
            if status in ("lost", "failed")
        }
    )
}


def mended(items, is_handler=False):
    """The same steps, where nothing fails or ends and no task changes."""
    for item in items:
        for section in ("block", "rescue", "always"):
            if section in item:
                mended(item[section], is_handler)
        for keyword in ("failed_when", "vars", *(() if is_handler else ("changed_when",))):
            item.pop(keyword, None)
        if item.get("ansible.builtin.meta", "").startswith("end_"):
            item["ansible.builtin.meta"] = "noop"
        if "ansible.builtin.fail" in item:
            item["ansible.builtin.debug"] = item.pop("ansible.builtin.fail")
    return items


def owed(project):
    project.tool("owed", output="owed.json")
    return {(entry["host"], entry["handler"]) for entry in json.loads((project.path / "owed.json").read_text())["owed"]}


@pytest.mark.parametrize("name", LOSING)
def test_second_run_delivers(project, name):
    if name == "skip-tags-always" and project.core < (2, 19):
        pytest.skip("before 2.19 the implicit flushes have no tag, so nothing is lost")
    project.copy(CASES / name)
    args = CASES / name / "args"
    project.run(*shlex.split(args.read_text() if args.exists() else ""), callbacks=BOTH)

    (play,) = yaml.safe_load((project.path / "site.yml").read_text())
    for section in ("tasks", "post_tasks", "handlers"):
        mended(play.get(section, []), section == "handlers")
    project.site(play)
    if (project.path / "steps.yml").exists():
        project.write("steps.yml", mended(yaml.safe_load((project.path / "steps.yml").read_text()), True))
    second = project.run(callbacks=BOTH)

    assert second.rc == 0
    ran = sorted((e["host"], e["handler"]) for e in second.of("outcome", status="ran"))
    # Mending the second of these takes away its `vars`, and so gives the handler another address.
    if name in ("handler-notifies-itself", "handler-ignore-unreachable"):
        assert (ran, owed(project)) == ([], LOSING[name])
    elif name == "rescued-handler-failure-then-renotify":
        assert (set(ran), owed(project)) == (LOSING[name], set())
    elif name == "typo-aborts-and-loses-others":
        # The name is still misspelt, so its change is still unhandled.
        assert (ran, owed(project)) == (sorted(LOSING[name]), {("h1", "clear cash"), ("h2", "clear cash")})
    else:
        assert (ran, owed(project)) == (sorted(LOSING[name]), set())
