# SPDX-License-Identifier: GPL-2.0
"""Commands and shell functions for scripts that run in the guest."""

LOOP = "/usr/bin/perf test -w callloop"
NOBODY = "setpriv --reuid=65534 --regid=65534 --clear-groups"

# New cgroups lack the perf_event controller until some other controller has been turned on.
CGROUPS = ("mount -t cgroup2 none /sys/fs/cgroup; "
           "echo +memory >/sys/fs/cgroup/cgroup.subtree_control")

PRELUDE = """
devices=/sys/bus/coresight/devices
counters() { grep -s . $devices/*/stream/* || true; }
# record NAME PERF-RECORD-ARGS...: leave NAME.data, NAME.log, and the ETRs' counters in NAME.stats
record() {
    local name=$1
    shift
    counters >"$name.stats"
    ${RECORDER:-perf} record -o "/tmp/$name.data" "$@" >"$name.out" 2>"$name.log" ||
        { cat "$name.log" >&2; exit 1; }
    counters >>"$name.stats"
    mv "/tmp/$name.data" .
}
# start NAME PERF-RECORD-ARGS...: the same, in the background, from now until "finish"
start() {
    mkfifo /tmp/started /tmp/finish
    record "$@" -- sh -c 'echo >/tmp/started; read line </tmp/finish' &
    recorder=$!
    read -r </tmp/started
}
finish() {
    echo >/tmp/finish
    wait $recorder
    rm /tmp/started /tmp/finish
}
set_online() {
    local state=$1 cpu
    shift
    for cpu; do echo $state >/sys/devices/system/cpu/cpu$cpu/online; done
}
"""

# It needs programs/throttle.c.
RECORD_SLOWLY = """
# slowly NAME PERF-RECORD-ARGS...: as record, through a pipe of 20 MB/s
slowly() {
    local name=$1
    shift
    set -o pipefail
    $AS ${RECORDER:-perf} record -N -B -o - "$@" 2>"/tmp/$name.log" |
        /share/throttle 20000000 >"/tmp/$name.data" || { cat "/tmp/$name.log" >&2; exit 1; }
    mv "/tmp/$name.data" "/tmp/$name.log" .
}
"""
