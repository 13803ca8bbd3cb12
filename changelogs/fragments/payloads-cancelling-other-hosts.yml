breaking_changes:
  - >-
    ``belfry_cancels`` drops a payload only if the cancelling task has the same ``belfry_payload``. Give that task the
    notifier's ``belfry_payload``, or the handler runs.
  - >-
    ``belfry_cancels`` no longer drops another host's ``belfry_notify``, and a task that is delegated or has its own
    connection cancels nothing. Give the handler a ``when`` if it must not run in those cases.
  - >-
    A payload is secret if it is vaulted, has a key that looks like a password's, comes from a lookup that may read a
    secret, or is made from a secret one. It is not stored, so its lost or held handler cannot be delivered. Hand over
    a name, as in ``belfry_payload: "{{ item.name }}"``. Earlier releases stored such payloads in clear text, so change
    those passwords and delete the old traces.
  - >-
    A ``belfry_notify`` that is malformed, is not on a task, or runs under one of the collection's strategies without
    the ledger stops the run before any change. Correct it, or enable the ``belfry.handlers.ledger`` callback.
  - >-
    A run exits 2 if it cannot deliver a ``belfry_notify`` that could not be read ahead. End the playbook with a play
    for the target hosts.
minor_changes:
  - A template in ``belfry_notify`` is rendered when its task runs, for each host and loop item.
  - >-
    In a job of an AWX workflow, which may be a slice, ``belfry_notify`` gets a warning, and a request that matches no
    host stays owed until a run sees those hosts.
