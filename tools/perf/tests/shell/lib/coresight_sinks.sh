#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# For the tests of CPUs and sinks that cannot trace. Sourcing this skips the test
# unless it is run by root on a kernel that lists each sink's CPUs.

pmu=/sys/bus/event_source/devices/cs_etm
devices=/sys/bus/coresight/devices
[ "$(id -u)" = 0 ] || exit 2
compgen -G "$devices/*/cpus" > /dev/null || exit 2

tmpdir=$(mktemp -d /tmp/__perf_test.coresight_sinks.XXXXX)
trap 'rm -rf "$tmpdir"' EXIT
trap 'exit 1' TERM INT

# Few enough to fit in an ETF
calls=2000
export workload="perf test -w callloop $calls"

fail() {
	echo "FAIL: $*"
	cat "$tmpdir/log"
	exit 1
}

# expand LIST: print "0-2,5" as one number to a line
expand() {
	local range

	for range in ${1//,/ }; do
		seq "${range%-*}" "${range#*-}"
	done
}

# The online CPUs that have an ETM and do (-x) or do not (-vx) reach a sink
cpus_of() {
	local cpu

	for cpu in $(expand "$(cat /sys/devices/system/cpu/online)"); do
		[ ! -e $pmu/cpu"$cpu" ] || echo "$cpu"
	done | grep "$2" -f <(expand "$(cat "$devices/$1/cpus")")
}

record() {
	echo "Recording with $*"
	perf record -o "$tmpdir/data" "$@" > "$tmpdir/log" 2>&1
}

expect_message() {
	grep -q "$1" "$tmpdir/log" || fail "perf did not say '$1'"
}

decode() {
	perf script -i "$tmpdir/data" --itrace=ce -F flags,ip,sym > "$tmpdir/log" 2>&1 ||
		fail "perf script"
}

# The busiest call site in the workload's loop has this many samples.
expect_calls() {
	local decoded

	decoded=$(awk '/ call .* callloop_thread/ && ++count[$2] > max { max = count[$2] }
		       END { print max + 0 }' "$tmpdir/log")
	[ "$decoded" = "$1" ] || { : > "$tmpdir/log"; fail "decoded $decoded calls, not $1"; }
}
