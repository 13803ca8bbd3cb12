import pytest
from ansible_collections.belfry.handlers.plugins.plugin_utils._features.host_evidence.services import (
    Access,
    Change,
    HostSurvey,
    Reach,
    Use,
)
from unit.builders import command, service, step
from unit.features.host_evidence.test_verdicts import CONF, answer, file, unit


@pytest.mark.parametrize(("other", "recorded"), [("nginx -t", ["other", "restart"]), ("./migrate", [])])
def test_a_replaced_library_is_recorded_only_for_a_task_whose_handlers_are_all_known(other, recorded):
    restart = service("restart", "restarted", unit="app")
    uses = (Use("app", Access(), restart, only_reloads=False),)
    reaches = (Reach("app", command("other", other), ()), Reach("app", restart, uses))
    survey = HostSurvey("h1", [Change(step("write", "app"), ("app",), CONF, reaches=reaches)])
    (found,), owing = survey.judge({Access(): answer(file(900), unit(replaced=["/usr/lib/libssl.so"]))})
    assert (found.verdict.state, found.can_be_recorded) == ("stale", bool(recorded))
    assert [each.reach.handler.name for each in owing] == recorded
