---
minor_changes:
  - Every line of a trace has a ``time``, and an outcome has ``began`` and ``duration``. The HTML page shows both, and JUnit the duration.
  - The trace, the recap, the reports and ``verify`` know the status ``held``. It is neither ran nor lost.
  - "``verify`` and ``report`` take the run ``last_notified``, which finds molecule's converge whether or not ``idempotence`` followed. Use it in place of ``run: -2``."
  - "``verify`` returns the ``runs`` that it judged."
bugfixes:
  - Long role names keep the recap's columns aligned, and are wrapped in the page's graph instead of clipped.
  - A Mermaid chart stays under the renderer's 500 edges and 50,000 characters, and says what it left out.
  - JUnit cases of different runs or plays no longer share a name.
  - With jsonschema below 4, ``report`` and ``verify`` say what to install instead of crashing.
