#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# For the tests of cs_etm/stream/. Sourcing this skips the test if there is no
# ETR to stream from, and sets $pmu and $tmpdir.

pmu=/sys/bus/event_source/devices/cs_etm
[ -e $pmu/format/stream ] || exit 2
compgen -G '/sys/bus/coresight/devices/*/stream' > /dev/null || exit 2
# TRBE would be the default sink
if compgen -G "$pmu/sinks/trbe*" > /dev/null; then
	exit 2
fi

# The user may not be allowed to trace
perf record -o /dev/null -e cs_etm//u --per-thread -- true > /dev/null 2>&1 || exit 2

tmpdir=$(mktemp -d /tmp/__perf_test.coresight_stream.XXXXX)
trap 'rm -rf "$tmpdir"' EXIT
trap 'exit 1' TERM INT

fail() {
	echo "FAIL: $*"
	cat "$tmpdir/log"
	exit 1
}

counter() {
	cat /sys/bus/coresight/devices/*/stream/"$1"
}

# record_without_loss THREADS OPTION...: sets aux_kb and calls.
#
# A small area keeps the decoding short. The driver needs about 100 KiB of it
# for each busy CPU, and must then swap before a buffer wraps: a wrap fails.
#
# An overrun means that perf was too slow to empty the area, which depends on
# the system. Only then is the run repeated, with a workload that sleeps more.
record_without_loss() {
	local threads=$1 calls_per_kb=6250 cpus burst wraps overruns
	shift

	cpus=$(nproc)
	aux_kb=128
	while ((aux_kb < 100 * (threads < cpus ? threads : cpus))); do
		aux_kb=$((2 * aux_kb))
	done
	calls=$((aux_kb * calls_per_kb / threads))

	for burst in $calls 2000 200; do
		if [ "$burst" != $calls ]; then
			echo "Retrying after an overrun, with a sleep every $burst calls"
		fi
		echo "Recording $threads x $calls calls: -m,${aux_kb}K $*"
		wraps=$(counter wraps)
		overruns=$(counter overruns)
		perf record -o "$tmpdir/data" -m",${aux_kb}K" "$@" -- \
			perf test -w callloop $calls "$threads" "$burst" > "$tmpdir/log" 2>&1 ||
			fail "perf record"
		[ "$(counter wraps)" = "$wraps" ] || fail "a buffer wrapped before it was swapped"
		[ "$(counter overruns)" != "$overruns" ] || return 0
	done
	fail "perf was too slow to empty the AUX area every time"
}

# test_whole_run THREADS OPTION...: with 20 times more trace than the AUX area
# holds, every call that each thread made is decoded.
test_whole_run() {
	local threads=$1 size_kb decoded

	record_without_loss "$@"

	size_kb=$(($(stat -c %s "$tmpdir/data") / 1024))
	[ $size_kb -ge $((20 * aux_kb)) ] || fail "only $size_kb KiB were recorded"

	# The busiest call site is the workload's. Print each thread's count.
	decoded=$(perf script -i "$tmpdir/data" --itrace=ce -F tid,flags,ip 2> "$tmpdir/log" | awk '
		/trace error/ { if (/code [12]:/) print; next }
		$2 != "call" { next }
		{ count[$1 " " $3]++ }
		++total[$3] > max { max = total[$3]; site = $3 }
		END { for (line in count) if (line ~ " " site "$") print count[line] }')
	if [ "$decoded" != "$(yes $calls | head -n "$threads")" ]; then
		fail "expected $calls calls in each of $threads threads, but got: $decoded"
	fi

	if grep -q "AUX data" "$tmpdir/log"; then
		fail "a loss was reported"
	fi
}
