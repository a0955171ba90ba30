/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_TIME_CONV_H
#define __PERF_TIME_CONV_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/types.h>

struct perf_record_time_conv;
struct perf_session;
struct time_conv;

/* What the reserved bytes of a PERF_RECORD_TIME_CONV hold, by offset */
#define TIME_CONV_FLAGS		0
/* Little-endian, 32 bits: by how many nanoseconds it may be off */
#define TIME_CONV_ERROR		2

/* It applies from time_cycles on. The earlier records hold until then. */
#define TIME_CONV_FLAG_UPDATE	0x1
/* It gives the clock of "perf record -k", and not the kernel's default one */
#define TIME_CONV_FLAG_CLOCKID	0x2
/* The system was suspended just before time_cycles */
#define TIME_CONV_FLAG_RESUMED	0x4

/**
 * struct time_convs - How the CPU's counter converts to a recording's clock.
 * @array: In order of the counter.
 * @complete: The whole file has been looked at.
 * @for_clockid: They have TIME_CONV_FLAG_CLOCKID.
 */
struct time_convs {
	struct time_conv *array;
	size_t nr;
	bool complete;
	bool for_clockid;
};

int time_convs__add(struct time_convs *convs, const struct perf_record_time_conv *record);
int time_convs__read_ahead(struct time_convs *convs, struct perf_session *session);
void time_convs__exit(struct time_convs *convs);

u64 time_convs__to_time(const struct time_convs *convs, u64 counter, u32 *error);
unsigned int time_convs__suspends_before(const struct time_convs *convs, u64 time);

#endif /* __PERF_TIME_CONV_H */
