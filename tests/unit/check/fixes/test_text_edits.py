"""Each edit changes only the text that it is about, or refuses."""

import pytest
from ansible_collections.belfry.handlers.plugins.plugin_utils._check.fixes import edits, moves
from ansible_collections.belfry.handlers.plugins.plugin_utils._check.fixes.source import CannotFixError, Source, spliced
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.records import Place, Step

SAVED_AS = {
    "plain": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "byte order mark": lambda text: "\ufeff" + text,
    "no final newline": lambda text: text.removesuffix("\n"),
}


def named(text, name):
    line = next(number for number, each in enumerate(text.split("\n"), 1) if f"name: {name}" in each)
    return Step("", name, "ansible.builtin.systemd", Place("f", line), name)


def become(source):
    return edits.add_keyword(source, named(source.text, "A"), "become", "true")


def reload(source):
    return edits.add_argument(source, named(source.text, "A"), "daemon_reload", "true")


def guard(source):
    return edits.add_condition(source, named(source.text, "A"), "s != 'stopped'")


def qualify(source):
    return edits.replace_notify(source, named(source.text, "A"), "go", "app : go")


def notify(source):
    return edits.add_notify(source, named(source.text, "A"), "new")


def move(name, past):
    return lambda source: moves.move(source, named(source.text, name), named(source.text, past))


VAULTED = "  x: !vault |\n    $ANSIBLE_VAULT;1.1;AES256\n    3333\n"
# The edit, and the text with what goes in ⟦⟧ and what comes in ⟪⟫.
EDITS = [
    (become, "- name: A\t# c\n  x:\t1\t\n⟪  become: true\n⟫"),
    (become, "- name: A  # é\n  x: 'y'  # z\n⟪  become: true\n⟫\n# next\n- name: B\n"),
    (become, "-\n    name: A\n    x:\n      y: 1\n      # z: 2\n⟪    become: true\n⟫"),
    (become, "- name: A\n  debug:\n⟪  become: true\n⟫"),
    (become, "- name: B\n  x: &x 1\n- name: A\n  x: *x\n⟪  become: true\n⟫"),
    (become, "- name: A\n  notify:\n  - b\n⟪  become: true\n⟫"),
    (become, f"- name: A\n{VAULTED}⟪  become: true\n⟫\n- name: B\n"),
    (become, "- name: A\n  shell: |\n    a\n    # b\n⟪  become: true\n⟫\n- name: B\n"),
    (become, "- {name: A, x: [1]⟪, become: true⟫, }  # c\n"),
    (become, "[{name: B}, {name: A⟪, become: true⟫}]\n"),
    (reload, "- name: A\n  systemd:\n      state: restarted # c\n⟪      daemon_reload: true\n⟫  when: x\n"),
    (reload, "- name: A\n  systemd: { state: restarted⟪, daemon_reload: true⟫ }\n"),
    (reload, "- name: A\n  systemd: name={{ a | d('b c') }} state=restarted⟪ daemon_reload=true⟫  # c\n"),
    (reload, '- name: A\n  systemd: "name=a state=restarted⟪ daemon_reload=true⟫"\n'),
    (reload, "- name: A\n  systemd: >\n    name=a\n    state=restarted⟪ daemon_reload=true⟫\n\n- name: B\n"),
    (guard, "- name: A\n⟪  when: s != 'stopped'\n⟫"),
    (guard, "- name: A\n  when:⟦ a or b  # c⟧⟪\n    - a or b  # c\n    - s != 'stopped'⟫\n  x: 1\n"),
    (guard, "- name: A\n  when:\n  -  a\n⟪  -  s != 'stopped'\n⟫"),
    (guard, "- name: A\n  when: [a⟪, s != 'stopped'⟫]\n"),
    (guard, "- {name: A, when: ⟦a⟧⟪[a, s != 'stopped']⟫}\n"),
    (notify, "- name: A\n  notify:⟦ 'go'⟧⟪\n    - new\n    - 'go'⟫\n"),
    (notify, "- name: A\n  notify:\n  - ⟪new\n  - ⟫go  # c\n"),
    (notify, "- name: A\n  notify: [ ⟪new, ⟫go ]\n"),
    (qualify, '- name: A\n  notify: ⟦go⟧⟪"app : go"⟫  # c\n'),
    (qualify, "- name: A\n  notify: [stop, ⟦'go'⟧⟪'app : go'⟫]\n"),
    (move("B", "A"), "⟪# b\n- name: B\n  # x: 1\n\n⟫# a\n- name: A\n⟦\n# b\n- name: B\n  # x: 1\n⟧"),
    (move("A", "B"), "x:\n⟦  # a\n  - name: A\n⟧  - name: B\n⟪  # a\n  - name: A\n⟫y: 1\n"),
    (move("B", "A"), "---\n# handlers file for app\n⟪- name: B\n⟫- name: A\n⟦- name: B\n⟧"),
    (move("B", "A"), "⟪- name: B\n\n⟫- name: A\n\n# Part two\n⟦\n- name: B\n⟧\n- name: C\n"),
    (move("B", "A"), "⟪- name: B\n⟫- name: A\n  shell: |\n    # text\n⟦- name: B\n⟧- name: C\n"),
]
REFUSED = [
    (become, "- name: A\n  become: false\n"),
    (become, "- &b {name: B, become: false}\n- name: A\n  <<: *b\n"),
    (become, "- &a {name: A}\n- <<: *a\n"),
    (become, "- name: A\n  shell: |\n    the value would gain a newline"),
    (become, "- name: A\n  shell: |+\n    kept\n\n- name: B\n"),
    (reload, "- name: A\n  systemd: &a {state: restarted}\n- systemd: *a\n"),
    (reload, "- systemd: &a {state: restarted}\n- name: A\n  systemd: *a\n"),
    (reload, "- name: A\n  systemd: {daemon-reload: no}\n"),
    (reload, "- name: A\n  systemd: state=restarted daemon_reload=no\n"),
    (reload, "- name: A\n  systemd: state=restarted\n  args: {daemon_reload: no}\n"),
    (reload, "- name: A\n  systemd: '{{ arguments }}'\n"),
    (reload, "- name: A\n  action: systemd state=restarted\n"),
    (guard, "- name: A\n  when: >\n    a or\n    b\n"),
    (guard, "- name: A\n  when: &w [a]\n- when: *w\n"),
    (qualify, "- notify: go\n  block:\n  - name: A\n"),
    (qualify, "- name: A\n  notify: &n go\n- notify: *n\n"),
    (move("B", "A"), "- name: A\n  x: &x 1\n- name: B\n  x: *x\n"),
    (move("B", "A"), "- x: &x 1\n- name: A\n  x: *x\n- name: B\n  x: &x 2\n"),
    (move("B", "A"), "- name: A\n- block:\n  - name: B\n"),
    (move("B", "A"), "[{name: A},\n {name: B}]\n"),
]


def without(text, dropped, kept):
    parts = [each.rpartition(dropped[1])[2] for each in text.split(dropped[0])]
    return "".join(parts).replace(kept[0], "").replace(kept[1], "")


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
@pytest.mark.parametrize(("edit", "marked"), EDITS)
def test_only_the_edit_changes(edit, marked, save):
    before, after = save(without(marked, "⟪⟫", "⟦⟧")), save(without(marked, "⟦⟧", "⟪⟫"))
    assert spliced(before, [edit(Source("f", before))]) == after


@pytest.mark.parametrize(("edit", "text"), REFUSED)
def test_an_edit_that_could_change_more_is_refused(edit, text):
    with pytest.raises(CannotFixError):
        edit(Source("f", text))


@pytest.mark.parametrize("text", ["$ANSIBLE_VAULT;1.1;AES256\n3333\n", '[{"name": "A"}]'])
def test_encrypted_and_json_files_are_refused(text):
    with pytest.raises(CannotFixError):
        Source("f", text)
