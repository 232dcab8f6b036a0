#!/bin/sh
# Joins this machine up. Ansible runs it as the login user and cloud-init as root. It may run again at any time.
#
#   MUSTER_IDENTITY           the text of /etc/muster/identity.json
#   MUSTER_KEYS               the public keys that Muster keeps in authorized_keys, one a line
#   MUSTER_USER               whose authorized_keys that is
#   MUSTER_METADATA           the metadata service's origin, or nothing. MUSTER_METADATA_ORIGIN overrules it
#   MUSTER_METADATA_HEADERS   headers for every request to it, one a line
#   MUSTER_METADATA_TOKEN     `PATH NAME HEADER`: a PUT to PATH with HEADER gives the value of the header NAME
#   MUSTER_METADATA_PATHS     `FACT PATH`, one a line
#   MUSTER_HEARTBEAT          the heartbeat's script, or nothing
#   MUSTER_HEARTBEAT_SECONDS  how often to run it
#   MUSTER_RUNNER             the runner's program, or nothing
#   MUSTER_RECEIPT            handed back as it is
#
# It prints each fact as `muster-fact NAME=VALUE`. When it fails, its last line on stderr says why.
# shellcheck disable=SC2016 # Inner shells expand what is in single quotes.
set -eu

FOLDER=/etc/muster
HEARTBEAT=$FOLDER/heartbeat

fail() {
  printf '%s\n' "$1" >&2
  exit 1
}

choose_sudo() {
  if [ -w "$FOLDER" ] || { [ ! -e "$FOLDER" ] && [ -w /etc ]; }; then
    as_root() { "$@"; }
  elif ! command -v sudo >/dev/null; then
    fail "$FOLDER is not writable and sudo is missing. Install sudo in the image, or log in as root."
  elif ! sudo -n true; then
    fail "$FOLDER is not writable and sudo is refused. Let the login user run sudo without a password."
  else
    as_root() { sudo -n "$@"; }
  fi
}

# put FILE MODE TEXT
put() {
  printf '%s\n' "$3" | as_root sh -c \
    'umask 022 && mkdir -p "${1%/*}" && umask 077 && cat >"$1.$$" && chmod "$2" "$1.$$" && mv -f "$1.$$" "$1"' sh "$1" "$2"
}

# It ends with a rename, so that a full disk or a lost connection never leaves half a file and everyone locked out.
REPLACE_KEYS='
set -eu
keys=$HOME/.ssh/authorized_keys
draft=$keys.muster.$$
trap "rm -f \"\$draft\"" EXIT
umask 077
mkdir -p "$HOME/.ssh"
[ -e "$keys" ] || : >"$keys"
awk -v mark=managed-by-muster "\$NF != mark" "$keys" >"$draft"
awk -v mark=managed-by-muster "NF && !seen[\$0]++ { print \$0, mark }" >>"$draft"
[ "$(cat "$draft")" = "$(cat "$keys")" ] || mv -f "$draft" "$keys"
'

write_keys() {
  account=$(getent passwd "$MUSTER_USER") || fail "There is no user $MUSTER_USER. Check the broker's ssh.user."
  if [ "$(id -u "$MUSTER_USER")" = "$(id -u)" ]; then
    set -- env HOME="$(printf '%s' "$account" | cut -d: -f6)" sh -c "$REPLACE_KEYS"
  else
    # Root must not write in a folder where its user can lay links.
    set -- su -s /bin/sh -c "$REPLACE_KEYS" "$MUSTER_USER"
  fi
  printf '%s\n' "$MUSTER_KEYS" | "$@"
}

instance_id() {
  cat /var/lib/cloud/data/instance-id 2>/dev/null || :
}

# stamp FILE records which instance the credential in FILE belongs to. Write the credential first.
stamp() {
  put "$1.instance" 644 "$(instance_id)"
}

# is_installed FILE TEXT SED_SCRIPT compares the part of both that SED_SCRIPT prints.
is_installed() {
  [ "$(as_root sed -n "$3" "$1" 2>/dev/null)" = "$(printf '%s\n' "$2" | sed -n "$3")" ]
}

# The secret stays the same only in a script that the installed heartbeat has fetched.
came_by_heartbeat() {
  [ -n "$MUSTER_HEARTBEAT" ] && is_installed "$HEARTBEAT" "$MUSTER_HEARTBEAT" '/^MUSTER_PASS=/p'
}

refuse_copy() {
  installed_on=$(as_root cat "$HEARTBEAT.instance" 2>/dev/null) && running_on=$(instance_id) || return 0
  if [ -n "$installed_on" ] && [ "${running_on:-$installed_on}" != "$installed_on" ] && came_by_heartbeat; then
    fail "Instance $running_on was made from a disk image of $installed_on, and must not use that machine's credentials."
  fi
}

beat_by_systemd() {
  [ -d /run/systemd/system ] &&
    put /etc/systemd/system/muster-heartbeat.service 644 "[Unit]
Description=Tell Muster that this machine is alive
After=cloud-init.service cloud-init-network.service

[Service]
Type=oneshot
TimeoutStartSec=180
ExecStart=/bin/sh $1
SyslogLevel=notice
LogLevelMax=notice" &&
    put /etc/systemd/system/muster-heartbeat.timer 644 "[Timer]
OnActiveSec=$2
OnUnitInactiveSec=$2
AccuracySec=1

[Install]
WantedBy=timers.target" &&
    as_root systemctl daemon-reload &&
    as_root systemctl --quiet enable muster-heartbeat.timer &&
    as_root systemctl --no-block restart muster-heartbeat.timer
}

beat_by_cron() {
  minutes=$((($2 + 59) / 60))
  [ -d /etc/cron.d ] && [ -e /var/run/crond.pid ] &&
    put /etc/cron.d/muster-heartbeat 644 "*/$((minutes < 30 ? minutes : 30)) * * * * root PATH=$PATH sh $1 >/dev/null 2>&1"
}

# cloud-init, where there is one, starts the loop again at each boot.
beat_by_loop() {
  starter=/var/lib/cloud/scripts/per-boot/muster-heartbeat
  put "$starter" 755 "#!/bin/sh
cd / && exec setsid sh -c 'sh $1 every $2 &' </dev/null >/dev/null 2>&1" && as_root "$starter"
}

start_heartbeat() {
  [ -n "$MUSTER_HEARTBEAT" ] && command -v curl >/dev/null || return 0
  set -- "$HEARTBEAT" "$MUSTER_HEARTBEAT_SECONDS"
  put "$1" 600 "$MUSTER_HEARTBEAT"
  stamp "$1"
  beat_by_systemd "$@" || beat_by_cron "$@" || beat_by_loop "$@" || echo 'The heartbeat could not be started.' >&2
}

RUNNER=$FOLDER/runner
RUNNER_UNIT=/etc/systemd/system/muster-runner.service
RUNNER_STARTER=/var/lib/cloud/scripts/per-boot/muster-runner

# A runner that is running is never restarted here, since this script may have come through it. It ends by itself once
# its file has changed and no connection is open.
runner_by_systemd() {
  put "$RUNNER_UNIT" 644 "[Unit]
Description=Carry SSH between Muster and this machine
After=network.target cloud-init.service cloud-init-network.service
StartLimitIntervalSec=0

[Service]
EnvironmentFile=-/etc/environment
ExecStart=$1 -I $RUNNER
Restart=always
RestartSec=1
OOMScoreAdjust=-900

[Install]
WantedBy=multi-user.target"
  as_root systemctl daemon-reload
  as_root systemctl --quiet enable muster-runner.service
  as_root systemctl --no-block start muster-runner.service
}

runner_by_loop() {
  put "$RUNNER_STARTER" 755 "#!/bin/sh
cd / && umask 022 && exec setsid sh -c 'flock -n $RUNNER.lock sh -c \"while [ -e $RUNNER ]; do $1 -I $RUNNER; sleep 1; done\" &' </dev/null >/dev/null 2>&1"
  as_root "$RUNNER_STARTER"
}

remove_runner() {
  [ ! -e "$RUNNER_UNIT" ] || as_root systemctl --quiet disable --now muster-runner.service
  [ ! -e "$RUNNER" ] || as_root rm -f "$RUNNER" "$RUNNER".* "$RUNNER_UNIT" "$RUNNER_STARTER"
}

find_python() {
  python=$(command -v python3 || command -v /usr/libexec/platform-python) ||
    fail 'The runner needs python3. Install it in the image.'
}

# A join.url or join.ca that this machine cannot use would lock Muster out, unless Muster logs in without a runner.
probe_new_settings() {
  if [ -n "$MUSTER_RUNNER" ] && as_root test -e "$RUNNER.status" && ! is_installed "$RUNNER" "$MUSTER_RUNNER" 1p; then
    find_python
    why=$(printf '%s\n' "$MUSTER_RUNNER" | "$python" -I - probe) ||
      fail "The runner cannot connect with the new settings, so it keeps the old ones: $why."
  fi
  if { [ -n "$MUSTER_RUNNER" ] || came_by_heartbeat; } && as_root test -e "$HEARTBEAT" &&
    ! is_installed "$HEARTBEAT" "$MUSTER_HEARTBEAT" '/^set -u$/q; /^MUSTER_PASS=/!p'; then
    why=$(printf '%s\n' "$MUSTER_HEARTBEAT" | sh -s probe 2>&1) ||
      fail "The heartbeat fails with the new join.url or join.ca, so it keeps the old ones: $(printf '%s' "$why" | head -n 1)"
  fi
}

# The machine has not joined until its runner has connected, since nothing else can reach it.
start_runner() {
  find_python
  [ "$(as_root cat "$RUNNER" 2>/dev/null)" = "$MUSTER_RUNNER" ] || put "$RUNNER" 600 "$MUSTER_RUNNER"
  stamp "$RUNNER"
  if [ -d /run/systemd/system ]; then runner_by_systemd "$python"; else runner_by_loop "$python"; fi
  tries=0
  until status=$(as_root cat "$RUNNER.status" 2>/dev/null) && [ "$status" = connected ]; do
    [ $((tries += 1)) -le 20 ] || [ -z "$status" ] || fail "The runner cannot connect: $status."
    [ "$tries" -le 140 ] || fail 'The runner did not start. See: journalctl -u muster-runner'
    sleep 0.25
  done
}

fact() {
  printf 'muster-fact %s=%s\n' "$1" "$2"
}

os_name() {
  # shellcheck source=/dev/null
  [ ! -r /etc/os-release ] || . /etc/os-release
  printf '%s' "${PRETTY_NAME:-$(uname -s)}"
}

host_key() {
  for type in ed25519 ecdsa rsa; do
    cut -d' ' -f1,2 "/etc/ssh/ssh_host_${type}_key.pub" 2>/dev/null && break
  done
}

print_facts() {
  # A login script may have left a line unfinished.
  echo
  fact hostname "$(uname -n)"
  fact os "$(os_name)"
  fact cpus "$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)"
  fact memoryMb "$(awk '$1 == "MemTotal:" { print int($2 / 1024) }' /proc/meminfo)"
  fact kernel "$(uname -r)"
  fact architecture "$(uname -m)"
  fact hostKey "$(host_key)"
  fact receipt "$MUSTER_RECEIPT"
}

# ask PATH [CURL OPTION...]
ask() {
  url=${MUSTER_METADATA_ORIGIN:-$MUSTER_METADATA}$1
  shift
  printf '%s\n' "$headers" | curl -q -gfs --noproxy '*' -m 3 -H @- "$@" "$url"
}

# Each reply goes on one line, with RS for a line break. Muster takes from Terraform whatever is missing here.
print_metadata() {
  [ -n "${MUSTER_METADATA_ORIGIN:-$MUSTER_METADATA}" ] && [ -n "$MUSTER_METADATA_PATHS" ] || return 0
  command -v curl >/dev/null || return 0
  headers=$MUSTER_METADATA_HEADERS
  if [ -n "$MUSTER_METADATA_TOKEN" ]; then
    token=$(printf '%s\n' "$MUSTER_METADATA_TOKEN" | {
      read -r path name header && printf '%s: ' "$name" && ask "$path" -X PUT -H "$header"
    }) || return 0
    headers=$(printf '%s\n%s' "$token" "$headers")
  fi
  printf '%s\n' "$MUSTER_METADATA_PATHS" | while read -r name path; do
    fact "metadata_$name" "$(ask "$path" | head -c 8000 | tr -d '\r' | tr '\n' '\036')"
  done
}

# Nothing runs until the whole script has arrived, and nothing can read the script as its input.
{
  choose_sudo
  refuse_copy
  put "$FOLDER/identity.json" 644 "$MUSTER_IDENTITY"
  write_keys
  probe_new_settings
  start_heartbeat
  if [ -n "$MUSTER_RUNNER" ]; then start_runner; else remove_runner; fi
  print_facts
  print_metadata
} </dev/null
