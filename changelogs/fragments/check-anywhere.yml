minor_changes:
  - check - it needs no argument, inventory or installed dependency. It finds the playbooks and roles of a folder, and
    takes a lone role or a collection's checkout.
  - check - what cannot be read is a named gap (``unchecked``), and a broken file is a finding (``load-failure``). Neither
    stops the rest. ``--fail-on-unchecked`` fails on any gap, and the JSON report has a ``gaps`` list.
  - check - it follows a templated include to its candidate files, and a templated notify through literal variables.
    After an include that stays hidden, a notify that nothing known answers is a warning.
  - check, strategies - reading ahead takes much less time and memory where roles are included many times.
breaking_changes:
  - check - a role that is not installed, or a file that no vault password opens, no longer fails the check by itself.
    Set ``belfry_fail_on_unchecked`` to keep that.
