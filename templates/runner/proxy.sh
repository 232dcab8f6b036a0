# shellcheck shell=bash
# ssh's ProxyCommand for a machine with a runner: proxy.sh PORT SECRET_FILE RUNNER_ID
# It joins ssh to the Muster process that listens on PORT. Bash can open a connection with no other program.
read -r secret <"$2" && exec 3<>"/dev/tcp/127.0.0.1/$1" || exit
printf '%s%s' "$secret" "$3" >&3
cat <&3 2>/dev/null &
trap 'kill $! 2>/dev/null' EXIT
# ssh sees the end of the connection only if no other process holds its pipe.
exec >&3 2>/dev/null
cat
