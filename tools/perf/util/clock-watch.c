// SPDX-License-Identifier: GPL-2.0
/*
 * While trace is recorded, write a new PERF_RECORD_TIME_CONV whenever the last one
 * has stopped being true. See time-conv.c for the reader.
 *
 * The kernel publishes the conversion to its default clock in an event's page, and
 * changes it after a suspend. For the clock of -k there is none, so that is
 * measured, and each record is the line through two readings.
 */
#include "clock-watch.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#include <internal/lib.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <linux/unaligned.h>
#include <linux/zalloc.h>

#include "../perf-sys.h"
#include "cloexec.h"
#include "debug.h"
#include "record.h"
#include "time-conv.h"
#include "tsc.h"

/* The kernel rounds its conversion anew from time to time */
#define TOLERANCE_NS		250
/* NTP steers a clock by at most 500 ppm. Anything more is a step. */
#define MAX_DRIFT		1000
#define CHECK_INTERVAL_NS	(250 * NSEC_PER_MSEC)
#define READINGS		5

struct reading {
	u64 counter, time;
	u64 error;
};

/**
 * struct clock_watch - The conversions so far.
 * @timer: Wakes perf after a suspend, and from time to time with -k.
 * @page: That of an event on perf itself, which is fresh whenever perf runs.
 * @kernel: The kernel's conversion when it last changed.
 * @measured: The one for -k, which goes through @anchor.
 * @offset: Of the time namespace, which the kernel's records do not have.
 * @last: The last record, if its size is not 0.
 */
struct clock_watch {
	int timer;
	struct perf_event_mmap_page *page;
	struct perf_tsc_conversion kernel, measured;
	bool use_clockid;
	clockid_t clockid;
	s64 offset;
	struct reading anchor;
	union perf_event last;
};

static s64 namespace_offset(clockid_t clockid)
{
	const char *wanted = clockid == CLOCK_BOOTTIME ? "boottime" : "monotonic";
	long long seconds, nanoseconds;
	s64 offset = 0;
	char name[16];
	FILE *file;

	if (clockid == CLOCK_REALTIME || clockid == CLOCK_TAI)
		return 0;

	file = fopen("/proc/self/timens_offsets", "r");
	if (!file)
		return 0;

	while (fscanf(file, "%15s %lld %lld", name, &seconds, &nanoseconds) == 3) {
		if (!strcmp(name, wanted))
			offset = seconds * NSEC_PER_SEC + nanoseconds;
	}

	fclose(file);
	return offset;
}

/* A resume counts as a setting of the clock, which cancels such a timer. */
static void arm_timer(struct clock_watch *watch)
{
	struct itimerspec when = {};

	if (watch->use_clockid) {
		clock_gettime(CLOCK_REALTIME, &when.it_value);
		when.it_interval.tv_nsec = CHECK_INTERVAL_NS;
	} else {
		when.it_value.tv_sec = LONG_MAX;
	}

	timerfd_settime(watch->timer, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &when, NULL);
}

struct clock_watch *clock_watch__new(const struct record_opts *opts)
{
	struct clock_watch *watch = zalloc(sizeof(*watch));

	if (!watch)
		return NULL;

	watch->use_clockid = opts->use_clockid;
	watch->clockid = opts->clockid;
	watch->offset = opts->use_clockid ? namespace_offset(opts->clockid) : 0;
	watch->timer = timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK | TFD_CLOEXEC);
	if (watch->timer < 0)
		zfree(&watch);
	else
		arm_timer(watch);

	return watch;
}

void clock_watch__delete(struct clock_watch *watch)
{
	if (!watch)
		return;

	if (watch->page)
		munmap(watch->page, page_size);
	close(watch->timer);
	free(watch);
}

/* To be polled. When it is readable, clock_watch__check() is due. */
int clock_watch__fd(const struct clock_watch *watch)
{
	return watch->timer;
}

/* Call after the rings are mapped, so that they have first claim on locked memory. */
int clock_watch__start(struct clock_watch *watch)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_TASK_CLOCK,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
	int fd = sys_perf_event_open(&attr, 0, -1, -1, perf_event_open_cloexec_flag());
	void *page;
	int err;

	if (fd < 0)
		return -errno;

	page = mmap(NULL, page_size, PROT_READ, MAP_SHARED, fd, 0);
	err = page == MAP_FAILED ? -errno : 0;
	close(fd);
	if (err)
		return err;

	/* If the kernel has no conversion, no trace has a time that could go wrong */
	if (perf_read_tsc_conversion(page, &watch->kernel))
		munmap(page, page_size);
	else
		watch->page = page;

	return 0;
}

/* Write the last record again, for a new file. */
int clock_watch__repeat(struct clock_watch *watch, const struct perf_tool *tool,
			perf_event__handler_t process)
{
	return watch && watch->last.header.size ? process(tool, &watch->last, NULL, NULL) : 0;
}

static void make_record(struct clock_watch *watch, const struct perf_tsc_conversion *tc, u8 flags,
			u64 error)
{
	struct perf_record_time_conv *record = &watch->last.time_conv;

	*record = (struct perf_record_time_conv){
		.header = { .type = PERF_RECORD_TIME_CONV, .size = sizeof(*record) },
		.time_shift = tc->time_shift,
		.time_mult = tc->time_mult,
		.time_zero = tc->time_zero,
		.time_cycles = tc->time_cycles,
		.time_mask = tc->time_mask,
		.cap_user_time_zero = 1,
		.cap_user_time_short = tc->cap_user_time_short,
	};
	record->reserved[TIME_CONV_FLAGS] = flags | TIME_CONV_FLAG_UPDATE;
	put_unaligned_le32(min_t(u64, error, UINT_MAX), &record->reserved[TIME_CONV_ERROR]);
}

/* The best of a few tries, since any may be interrupted */
static struct reading read_clock(struct clock_watch *watch)
{
	struct reading best = { .error = ULLONG_MAX };

	for (int i = 0; i < READINGS; i++) {
		u64 before = rdtsc(), after, error;
		struct timespec now;

		clock_gettime(watch->clockid, &now);
		after = rdtsc();

		error = (tsc_to_perf_time(after + 1, &watch->kernel) -
			 tsc_to_perf_time(before, &watch->kernel)) / 2;
		if (error < best.error)
			best = (struct reading){
				.counter = before + (after - before) / 2,
				.time = now.tv_sec * NSEC_PER_SEC + now.tv_nsec - watch->offset,
				.error = error,
			};
	}

	return best;
}

/* Returns whether there is a new record. */
static bool measure(struct clock_watch *watch, bool resumed)
{
	struct perf_tsc_conversion *line = &watch->measured;
	struct reading now = read_clock(watch), *anchor = &watch->anchor;
	u64 error = now.error + TOLERANCE_NS;

	/* This architecture's counter cannot be read */
	if (!now.counter)
		return false;

	if (!anchor->counter) {
		line->time_shift = watch->kernel.time_shift;
		line->time_mult = watch->kernel.time_mult;
	} else if (resumed) {
		line->time_cycles = watch->kernel.time_cycles;
	} else {
		u64 off_by = llabs((s64)(now.time - tsc_to_perf_time(now.counter, line)));
		double elapsed = (s64)(now.time - anchor->time);

		if (off_by <= error + anchor->error)
			return false;

		if (off_by < elapsed / MAX_DRIFT)
			line->time_mult = elapsed * (1ULL << line->time_shift) /
					  (now.counter - anchor->counter) + 0.5;
		line->time_cycles = anchor->counter;
		error += off_by;
	}

	line->time_zero = 0;
	line->time_zero = now.time - tsc_to_perf_time(now.counter, line);
	*anchor = now;

	make_record(watch, line, TIME_CONV_FLAG_CLOCKID | (resumed ? TIME_CONV_FLAG_RESUMED : 0),
		    error);
	return true;
}

/* Call before the rings are read, so that a conversion comes before its trace. */
int clock_watch__check(struct clock_watch *watch, const struct perf_tool *tool,
		       perf_event__handler_t process)
{
	struct perf_tsc_conversion tc;
	u64 expiries;
	bool resumed;

	if (!watch)
		return 0;

	if (read(watch->timer, &expiries, sizeof(expiries)) < 0 && errno == ECANCELED)
		arm_timer(watch);

	if (!watch->page || perf_read_tsc_conversion(watch->page, &tc))
		return 0;

	resumed = llabs((s64)(tsc_to_perf_time(tc.time_cycles, &watch->kernel) -
			      tsc_to_perf_time(tc.time_cycles, &tc))) > TOLERANCE_NS;
	watch->kernel = tc;

	if (watch->use_clockid ? !measure(watch, resumed) : !resumed)
		return 0;
	if (!watch->use_clockid)
		make_record(watch, &tc, TIME_CONV_FLAG_RESUMED, 0);

	return clock_watch__repeat(watch, tool, process);
}
