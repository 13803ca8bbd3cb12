breaking_changes:
  - >-
    strategies - If the collection's own code fails during a run under one of its strategies, the run now always exits
    with a failure, normally 2. A play that declares nothing still goes on as it would under the stock strategy. A play
    that declares an order, a timing, a size, a payload or a cancellation starts nothing more, not even a ``rescue`` or
    ``always`` section, and the error names the hosts whose notified handlers have not run. Before, such a play went on
    up to the first task that depended on a declaration, and the run could exit 0. To finish the work, run the playbook
    again, and please report the failure with the traceback from ``-vvv``.
minor_changes:
  - The manual lists every name of ansible-core that the collection wraps, in ``docs/core-patches.md``.
  - A run no longer loads the code for rollouts, timing or reordering unless one of its plays uses it.
