# shellcheck shell=sh disable=SC2154 # client.sh sets $status.
# Tells Muster that this machine is alive. With `every SECONDS` it goes on doing so, until a newer loop starts.
# With `probe` it only tests that Muster can be reached.

beat() {
  call heartbeat reply --data ''
  # 205 says that the machine's keys or identity have changed.
  if [ "$status" = 205 ]; then join_up; else [ "$status" = 204 ]; fi
}

# A disk image of a machine contains its secret. A machine that was made from the image must not use it.
is_copy() {
  installed_on=$(cat "$0.instance") && running_on=$(cat /var/lib/cloud/data/instance-id) &&
    [ -n "$installed_on" ] && [ "$installed_on" != "$running_on" ]
} 2>/dev/null

# Muster answers 426 to a probe that is not a WebSocket request, or 429 after many from one address.
probe() {
  call probe reply
  case $status in 426 | 429) ;; 000) false ;; *) echo "HTTP $status" && false ;; esac
}

if [ "${1:-}" = probe ]; then
  privately probe
elif [ "${1:-}" = every ]; then
  echo $$ >"$0.pid"
  while sleep "$2" && [ "$(cat "$0.pid")" = $$ ]; do sh "$0"; done
elif is_copy; then
  echo "This heartbeat's secret is another machine's." >&2
  exit 1
else
  privately beat
fi
