"""Every feature of order and timing, in every setting that changes how core runs a task."""

import pytest
from harness import LEDGER, LINEAR, TRACE, change, handler, mark, play

pytestmark = pytest.mark.slow(every=6)

ONLY_B = {"meta": "flush_handlers", "vars": {"belfry_only": "b"}}
EACH_ITEM = {"loop": ["a", "b"], "notify": "{{ item }}", "changed_when": "item == 'b'"}
# What each adds to a play whose task notifies `b` and `a`, and the timeline that it then has.
FEATURES = {
    "sorted": ({"order": "sorted", "a": {"belfry_after": "b"}}, "@next b a"),
    "notified": ({"order": "notified"}, "@next b a"),
    "immediately": ({"task": {"vars": {"belfry_timing": {"b": "immediately"}}}}, "b @next a"),
    "before": ({"task": {"vars": {"belfry_timing": {"b": "before"}}}}, "b @next a"),
    "only": ({"then": [ONLY_B]}, "b @next a"),
    "absorbs": ({"a": {"belfry_absorbs": "b"}}, "@next a"),
    "changed_items_only": ({"task": {"vars": {"belfry_changed_items_only": True}, **EACH_ITEM}}, "@next b"),
}
RETRIED = {"register": "result", "until": "result is defined", "retries": 1, "delay": 0}
# Keywords for the task, for the handlers and for the play.
SETTINGS = {
    "loop": ({"loop": [1, 2]}, {"loop": [1]}, {}),
    "until": (RETRIED, RETRIED, {}),
    "async": ({"command": "true", "async": 30, "poll": 0}, {}, {}),
    "delegation": ({"delegate_to": "localhost"}, {"delegate_to": "localhost"}, {}),
    "run_once task": ({"run_once": True}, {}, {}),
    "run_once handlers": ({}, {"run_once": True}, {}),
    "serial": ({}, {}, {"serial": 1}),
    "force_handlers": ({}, {}, {"force_handlers": True}),
    "rescue": ({}, {}, {}),
    "always": ({}, {}, {}),
    "include": ({}, {}, {}),
    "check": ({}, {}, {}),
}


def plays_for(project, name, setting):
    feature, (on_task, on_handlers, on_play) = FEATURES[name][0], SETTINGS[setting]
    task = change("write", ["b", "a"]) | on_task | feature.get("task", {})
    if "command" in task:
        del task["debug"]
    tasks = [task, *feature.get("then", []), mark("next")]
    if setting == "rescue":
        tasks = [{"block": [{"fail": None}], "rescue": tasks}]
    elif setting == "always":
        tasks = [{"block": [{"fail": None}], "rescue": [{"debug": None}], "always": tasks}]
    elif setting == "include":
        project.write(f"{name}.yml", tasks)
        tasks = [{"include_tasks": "{{ item }}.yml", "loop": [name]}]
    elif setting == "force_handlers":
        tasks.append({"fail": None, "when": "inventory_hostname == 'h2'"})
    handlers = [handler("a", vars=feature.get("a", {}), **on_handlers), handler("b", **on_handlers)]
    variables = {"belfry_order": feature.get("order", "defined")}
    return [play(tasks, handlers, name=name, vars=variables, **on_play), play([{"meta": "clear_host_errors"}])]


@pytest.mark.parametrize("setting", SETTINGS)
def test_every_feature(project, setting):
    project.site(*(each for name in FEATURES for each in plays_for(project, name, setting)))
    project.env["ANSIBLE_ASYNC_DIR"] = str(project.scratch / "async")
    run = project.run(*["--check"] * (setting == "check"), callbacks=(TRACE, LEDGER), strategy=LINEAR)

    whole = [step for _feature, timeline in FEATURES.values() for step in timeline.split()]
    assert run.timeline("h1") == whole
    assert run.timeline("h2") == (["@next"] * len(FEATURES) if setting.startswith("run_once") else whole)
    for host in ["h1"] if setting == "run_once task" else ["h1", "h2"]:
        ran = [name for name, status, _reason in run.outcomes(host) if status == "ran"]
        assert ran == [step for step in whole if step != "@next"]
    assert ("b", "skipped", "absorbed") in run.outcomes()
    assert (run.of("outcome", status="lost"), "still owed" in run.stdout) == ([], False)
