# Runs the function `step` on a machine, and ends with a line of MUSTER_MARK and its exit status. The shell reads
# this from its standard input, which stays open: when that closes, Muster has given up or gone, and the step is ended.
# It is also ended after MUSTER_SECONDS, in case the connection is lost without closing. The status is then `late`.
exec 3<&0 </dev/null 2>&1

report() {
  printf '\n%s %s.\n' "$MUSTER_MARK" "$1"
  exit 0
}

# A step that needs no folder must work on a machine whose disk is full.
if [ "$MUSTER_NEEDS_FOLDER" = true ]; then
  muster_work=$(mktemp -d) || report 1
  trap 'rm -rf "$muster_work"' EXIT
fi

descendants() {
  grep -l "^PPid:[[:space:]]*$1\$" /proc/[0-9]*/status 2>/dev/null | cut -d/ -f3 | while read -r child; do
    echo "$child"
    descendants "$child"
  done
}

(step) 3<&- &
running=$!
is_late=
trap 'is_late=true' USR1
(
  if command -v timeout; then
    timeout "$MUSTER_SECONDS" cat <&3 || kill -s USR1 $$
  else
    while read -r _; do :; done <&3
  fi
  doomed="$running $(descendants "$running")"
  # shellcheck disable=SC2086
  kill $doomed
  sleep 5
  # Only root can end what the step started with sudo.
  for pid in $doomed; do
    kill -9 "$pid" || { [ -d "/proc/$pid" ] && sudo -n kill -9 "$pid"; }
  done
) >/dev/null 2>&1 &
watcher=$!
# A write to a connection that has gone must not end this shell before it has cleared up.
trap "" PIPE

wait "$running" 2>/dev/null
status=$?
if [ "$status" -le 128 ]; then
  # After a signal, the watcher must be left to finish its work.
  kill "$watcher" 2>/dev/null
elif [ -n "$is_late" ]; then
  wait "$running" 2>/dev/null
  status=late
fi
report "$status"
