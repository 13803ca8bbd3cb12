"""Properties of name resolution, over seeded random plays."""

import random

import pytest
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.records import Handler, Notify, Place, Role
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.resolver import HandlerTable

# Few words, so that names and topics collide often.
WORDS = ("a", "A", "b", "c", "d")
ROLES = (None, Role(1, "web", "web"), Role(2, "db", "acme.data.db"))
NOTIFICATIONS = (*WORDS, *(f"{role} : {word}" for role in ("web", "db", "acme.data.db") for word in WORDS))


def random_blocks(chance):
    def handler(role):
        line = chance.getrandbits(40)
        made = Handler(str(line), chance.choice((*WORDS, "")), "debug", Place("site.yml", line), role=role)
        made.listen = tuple(chance.choices(WORDS, k=chance.randrange(3)))
        made.notify = tuple(map(Notify, chance.sample(WORDS, chance.randrange(2))))
        return made

    roles = chance.choices(ROLES, k=chance.randrange(5))
    return [[handler(role) for _ in range(chance.randrange(4))] for role in roles]


@pytest.fixture(scope="module")
def plays():
    return [random_blocks(random.Random(seed)) for seed in range(300)]


def answers_to(handler, notification):
    role, _, name = notification.rpartition(" : ")
    return handler.name == name and (not role or bool(handler.role) and role in (handler.role.name, handler.role.fqcn))


def test_a_name_reaches_the_first_handler_of_the_last_block_that_has_it(plays):
    for blocks in plays:
        table = HandlerTable(blocks)
        for notification in NOTIFICATIONS:
            holders = [named for block in blocks if (named := [h for h in block if answers_to(h, notification)])]
            matches = [match for match in table.resolve(notification) if match.by != "listen"]
            assert [match.handler for match in matches] == [named[0] for named in holders[-1:]]
            for match in matches:
                assert match.by == ("role_name" if " : " in notification else "name")
                assert {match.handler, *match.shadowed} == {handler for named in holders for handler in named}


def test_a_topic_reaches_one_listener_for_each_name_and_every_unnamed_one(plays):
    for blocks in plays:
        table = HandlerTable(blocks)
        for topic in WORDS:
            listeners = [handler for handler in table.handlers if topic in handler.listen]
            matches = [match for match in table.resolve(topic) if match.by == "listen"]
            names = [*{h.name for h in listeners if h.name}, *("" for h in listeners if not h.name)]
            assert sorted(match.handler.name for match in matches) == sorted(names)
            accounted = [handler for match in matches for handler in (match.handler, *match.hides)]
            assert sorted(accounted, key=table.rank.get) == listeners


def test_the_order_and_number_of_notifications_do_not_matter(plays):
    chance = random.Random(0)
    for blocks in plays:
        names = chance.sample(NOTIFICATIONS, 4)
        reached = HandlerTable(blocks).reached_by(names)
        assert reached == HandlerTable(blocks).reached_by(names[::-1] * 2)
        assert reached == [handler for block in blocks for handler in block if handler in reached]


def test_a_later_block_takes_over_only_what_it_names(plays):
    for blocks in plays:
        late = Handler("late", "a", "debug", Place("late.yml", 1))
        before, after = HandlerTable(blocks), HandlerTable([*blocks, [late]])
        assert after.resolve("a")[0].handler is late
        assert all(before.resolve(name) == after.resolve(name) for name in NOTIFICATIONS if name != "a")


def test_chains_are_followed_to_their_end_and_no_further(plays):
    for blocks in plays:
        table = HandlerTable(blocks)
        expected = set(table.handlers[:1])
        for _ in table.handlers:
            expected.update(table.reached_by([entry.text for handler in expected for entry in handler.notify]))
        assert table.with_chains(table.handlers[:1]) == sorted(expected, key=table.rank.get)


def test_a_name_that_is_not_rendered_yet_answers_nothing_but_may_later():
    pending = Handler("h", "restart {{ service }}", "debug", Place("site.yml", 1), role=ROLES[1], naming="unknown")
    table = HandlerTable([[pending]])
    assert table.resolve("restart {{ service }}") == ()
    names = ("restart nginx", "web : restart nginx", "reload nginx", "db : restart nginx")
    assert [table.may_yet_answer(name) for name in names] == [True, True, False, False]
