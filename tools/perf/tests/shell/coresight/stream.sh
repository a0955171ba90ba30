#!/bin/bash -e
# SPDX-License-Identifier: GPL-2.0
# CoreSight streaming keeps a whole run (exclusive)

# Record many times more trace than the AUX area holds, and check that every
# call that the workload made is decoded.

pmu=/sys/bus/event_source/devices/cs_etm
[ -e $pmu/format/stream ] || exit 2
compgen -G '/sys/bus/coresight/devices/*/stream' > /dev/null || exit 2
# TRBE would be the default sink
if compgen -G "$pmu/sinks/trbe*" > /dev/null; then
	exit 2
fi

calls_per_kb=6250

tmpdir=$(mktemp -d /tmp/__perf_test.coresight_stream.XXXXX)
trap 'rm -rf "$tmpdir"' EXIT
trap 'exit 1' TERM INT

fail() {
	echo "FAIL: $*"
	cat "$tmpdir/log"
	exit 1
}

losses() {
	cat /sys/bus/coresight/devices/*/stream/{wraps,overruns}
}

# Sets aux_kb and calls. A small area keeps the decoding short, but a busy system
# can keep perf from emptying it in time.
record_without_loss() {
	local before

	for aux_kb in 128 128 128 256 256 512 1024; do
		calls=$((aux_kb * calls_per_kb))
		echo "Recording $calls calls with -m,${aux_kb}K $*"
		before=$(losses)
		perf record -o "$tmpdir/data" -m,${aux_kb}K "$@" -- \
			perf test -w callloop $calls > "$tmpdir/log" 2>&1 || fail "perf record"
		[ "$(losses)" != "$before" ] || return 0
	done
	fail "the driver lost trace every time"
}

test_whole_run() {
	local size_kb decoded

	record_without_loss "$@"

	size_kb=$(($(stat -c %s "$tmpdir/data") / 1024))
	[ $size_kb -ge $((20 * aux_kb)) ] || fail "only $size_kb KiB were recorded"

	# The busiest call site is the workload's
	decoded=$(perf script -i "$tmpdir/data" --itrace=c -F ip 2> "$tmpdir/log" |
		  awk '++count[$1] > max { max = count[$1] } END { print max + 0 }')
	[ "$decoded" -eq $calls ] || fail "decoded $decoded of $calls calls"

	if grep -q "AUX data" "$tmpdir/log"; then
		fail "a loss was reported"
	fi
}

test_refused() {
	local message=$1
	shift

	echo "Expecting an error with $*"
	if perf record -o "$tmpdir/data" "$@" -- true > "$tmpdir/log" 2>&1; then
		fail "perf record succeeded"
	fi
	grep -q "$message" "$tmpdir/log" || fail "the error does not say '$message'"
}

test_whole_run -e cs_etm/stream/u --per-thread
test_whole_run -e cs_etm/stream/u

test_refused "snapshot mode" -e cs_etm/stream/u -S
test_refused "stream_period must be" -e cs_etm/stream_period=1/u
for sink in "$pmu"/sinks/tmc_etf*; do
	[ -e "$sink" ] || continue
	test_refused "needs an ETR" -e "cs_etm/stream,@${sink##*/}/u" --per-thread
done
