// SPDX-License-Identifier: GPL-2.0
/*
 * Hardware trace is stamped with the CPU's counter. One conversion does not last
 * a whole recording: perf's clock stops in a suspend while the counter runs on,
 * and the clocks of "perf record -k" are steered. So a file may have several.
 */
#include "time-conv.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <linux/kernel.h>
#include <linux/log2.h>
#include <linux/unaligned.h>

#include "data.h"
#include "session-peek.h"
#include "tsc.h"

struct time_conv {
	/* The first value of the counter that it is for */
	u64 start;
	struct perf_tsc_conversion tc;
	u32 error;
	unsigned int nr_suspends;
};

static u64 convert(const struct time_conv *conv, u64 counter)
{
	struct perf_tsc_conversion tc = conv->tc;

	/* A narrow counter is taken to have wrapped only if that is the nearer reading */
	if (((counter - tc.time_cycles) & tc.time_mask) > tc.time_mask / 2)
		tc.cap_user_time_short = false;

	return tsc_to_perf_time(counter, &tc);
}

/* @record has zeroes for the fields that an older perf did not write. */
int time_convs__add(struct time_convs *convs, const struct perf_record_time_conv *record)
{
	u8 flags = record->reserved[TIME_CONV_FLAGS];
	struct time_conv conv = {
		.start = flags & TIME_CONV_FLAG_UPDATE ? record->time_cycles : 0,
		.tc = {
			.time_shift = record->time_shift,
			.time_mult = record->time_mult,
			.time_zero = record->time_zero,
			.time_cycles = record->time_cycles,
			.time_mask = record->time_mask,
			.cap_user_time_short = record->cap_user_time_short,
		},
		.error = get_unaligned_le32(&record->reserved[TIME_CONV_ERROR]),
		.nr_suspends = !!(flags & TIME_CONV_FLAG_RESUMED),
	};

	if (convs->complete || !conv.tc.time_mult || record->time_shift >= 64)
		return 0;

	/* The default clock is of no use once there is the recording's own */
	if (convs->for_clockid && !(flags & TIME_CONV_FLAG_CLOCKID))
		return 0;
	if (!convs->for_clockid && (flags & TIME_CONV_FLAG_CLOCKID)) {
		convs->for_clockid = true;
		convs->nr = 0;
	}

	if (convs->nr)
		conv.nr_suspends += convs->array[convs->nr - 1].nr_suspends;
	while (convs->nr && convs->array[convs->nr - 1].start >= conv.start)
		convs->nr--;

	if (!convs->nr || is_power_of_2(convs->nr)) {
		void *array = reallocarray(convs->array, 2 * convs->nr + 1, sizeof(conv));

		if (!array)
			return -ENOMEM;
		convs->array = array;
	}

	convs->array[convs->nr++] = conv;
	return 0;
}

static int add_if_time_conv(struct perf_session *session __maybe_unused, union perf_event *event,
			    u64 offset __maybe_unused, void *convs)
{
	struct perf_record_time_conv record = {};

	if (event->header.type != PERF_RECORD_TIME_CONV)
		return 0;

	memcpy(&record, event, min_t(size_t, event->header.size, sizeof(record)));
	return time_convs__add(convs, &record);
}

/* For a decoder that reads trace ahead of the records. In a pipe, each comes in time. */
int time_convs__read_ahead(struct time_convs *convs, struct perf_session *session)
{
	int err;

	if (convs->complete || perf_data__is_pipe(session->data))
		return 0;

	time_convs__exit(convs);
	err = perf_session__peek_all_events(session, add_if_time_conv, convs);
	convs->complete = true;
	return err;
}

void time_convs__exit(struct time_convs *convs)
{
	free(convs->array);
	memset(convs, 0, sizeof(*convs));
}

/* Returns 0 if the recording has no conversion. @error may be NULL. */
u64 time_convs__to_time(const struct time_convs *convs, u64 counter, u32 *error)
{
	size_t low = 0, high = convs->nr;

	if (!convs->nr)
		return 0;

	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		if (convs->array[middle].start <= counter)
			low = middle;
		else
			high = middle;
	}

	if (error)
		*error = convs->array[low].error;
	return convert(&convs->array[low], counter);
}

unsigned int time_convs__suspends_before(const struct time_convs *convs, u64 time)
{
	for (size_t i = convs->nr; i > 1 && convs->array[i - 1].nr_suspends; i--) {
		const struct time_conv *conv = &convs->array[i - 1];

		if (convert(conv, conv->start) <= time)
			return conv->nr_suspends;
	}

	return 0;
}
