---
# A task changes each unit's file, which is /srv/NAME/etc/conf unless `file` is given.
# The run fails before its handlers, `by_hand` acts, and the rerun replays. `want` is the outcome of that replay.
replays:
  crashed: {want: ran}
  untouched: {want: ran}
  restarted: {want: skipped already_loaded}
  reloaded: {want: ran}
  chmodded: {want: ran}
  preserved: {want: ran}
  unpacked: {want: ran}
  relinked: {want: ran}
  swapped: {want: ran}
  sibling: {want: skipped already_loaded}
  deleted: {want: skipped already_loaded, deletes: true}
  stopped: {want: ran}
  replaced: {want: ran}
  alias: {want: skipped already_loaded, file: /srv/aliased/etc/conf}
  instance@one: {want: skipped already_loaded, file: /srv/instance@/etc/conf}
  umbrella: {want: skipped already_loaded}
  own: {want: skipped already_loaded, scope: user}
  own-untouched: {want: ran, scope: user}
  nginx-restarted: {want: skipped already_loaded, state: reloaded}
  nginx-reloaded: {want: ran, state: reloaded}
  unit-file-late: {want: ran, file: /etc/systemd/system/unit-file-late.service}
  unit-file-loaded: {want: skipped already_loaded, file: /etc/systemd/system/unit-file-loaded.service}

# These handlers are ordinary ones, and `want` is the last outcome of each.
restarts:
  dying: {want: died}
  looping: {want: died}
  own-dying: {want: died, scope: user}
  leaky-umbrella: {want: died}
  excused: {want: ran, verify: false}
  finished: {want: ran}
  idle: {want: ran}
  nginx-port-taken: {want: ran, state: reloaded}
