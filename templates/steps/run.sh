# Runs the function `step` on a machine, and ends with a line of MUSTER_MARK and its exit status. The shell reads
# this from its standard input, which stays open: when that closes, Muster has given up or gone, and the step is ended.
# It is also ended after MUSTER_SECONDS, in case the connection is lost without closing. The status is then `late`.
exec 3<&0 </dev/null 2>&1
muster_work=$(mktemp -d) || exit
trap 'rm -rf "$muster_work"' EXIT

descendants() {
  grep -l "^PPid:[[:space:]]*$1\$" /proc/[0-9]*/status 2>/dev/null | cut -d/ -f3 | while read -r child; do
    echo "$child"
    descendants "$child"
  done
}

(step) 3<&- &
running=$!
(
  if command -v timeout; then
    timeout "$MUSTER_SECONDS" cat <&3 || : >"$muster_work/late"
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
# Once the input has closed, the watcher must be left to finish its work.
[ "$status" -gt 128 ] || kill "$watcher" 2>/dev/null
[ "$status" -gt 128 ] && [ -e "$muster_work/late" ] && status=late
printf '\n%s %s.\n' "$MUSTER_MARK" "$status"
exit 0
