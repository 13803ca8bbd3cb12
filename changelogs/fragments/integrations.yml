---
minor_changes:
  - check - the repository is a pre-commit hook, ``belfry-check``.
  - check - with the Python package installed, ``belfry`` in ansible-lint's ``enable_list`` shows the findings there.
  - >-
    check - SARIF has a ``fullDescription`` and ``help`` for each rule and GitHub's ``primaryLocationLineHash`` for each
    result, and doubles the braces in messages.
