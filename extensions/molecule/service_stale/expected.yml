---
# Each unit's verdict and its reason. `file` is given where it is not /srv/NAME/etc/conf.
traps:
  untouched: {want: fresh started_since}
  written: {want: stale written_since_start}
  restarted: {want: fresh started_since}
  chmodded: {want: unknown attributes_changed}
  preserved: {want: unknown attributes_changed}
  unpacked: {want: stale written_since_start}
  relinked: {want: stale written_since_start}
  deleted: {want: unknown folder_changed}
  sibling: {want: fresh started_since}
  swapped: {want: unknown folder_may_be_replaced}
  swapped-and-written: {want: unknown folder_may_be_replaced}
  stopped: {want: not_running unit_down}
  finished: {want: not_running unit_down}
  idle: {want: not_running unit_down}
  dying: {want: not_running unit_down}
  recovered: {want: fresh started_since}
  misspelt: {want: unknown unit_not_found}
  instance@: {want: unknown unit_bad_name}
  instance@one: {want: stale written_since_start, file: /srv/instance@/etc/conf}
  alias: {want: stale written_since_start, file: /srv/aliased/etc/conf}
  umbrella: {want: stale written_since_start}
  own: {want: stale written_since_start, scope: user}
  replaced: {want: stale still_mapped}
  children: {want: unknown old_processes}
  needs-restart: {want: stale written_since_start}
  reloaded: {want: fresh reloaded_since, state: reloaded}
  reloaded-long-ago: {want: fresh reloaded_since, state: reloaded}
  reload-failed: {want: stale reload_failed, state: reloaded}
  nginx-written: {want: stale written_since_start, state: reloaded}
  nginx-reloaded: {want: fresh reloaded_since, state: reloaded}
  nginx-port-taken: {want: stale old_workers, state: reloaded}
  nginx-signalled: {want: unknown reloaded_by_signal, state: reloaded}
  unit-file: {want: stale no_daemon_reload}
  unit-file-restarted: {want: stale no_daemon_reload}
  unit-file-late: {want: unknown daemon_reload_not_seen, file: /etc/systemd/system/unit-file-late.service}
  unit-file-loaded: {want: fresh started_since, file: /etc/systemd/system/unit-file-loaded.service}
  drop-in: {want: stale no_daemon_reload, file: /etc/systemd/system/drop-in.service.d/nice.conf}
  # systemd itself, for a task that only asks for a daemon-reload.
  init.scope: {want: stale written_since_daemon_reload, file: /etc/systemd/system/unit-file.service}
  packaged: {want: stale written_since_start, package: packaged}
