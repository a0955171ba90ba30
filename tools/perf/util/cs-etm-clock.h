/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_CS_ETM_CLOCK_H
#define __PERF_CS_ETM_CLOCK_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/types.h>

struct cs_etm_fit;
struct cs_etm_fragment;
struct time_convs;

enum cs_etm_clock_kind {
	/* Trace is dated by its AUX record alone */
	CS_ETM_CLOCK_NONE,
	/* Timestamps are the CPU's counter, whose conversion is in the recording */
	CS_ETM_CLOCK_COUNTER,
	/* Timestamps are some other counter */
	CS_ETM_CLOCK_FITTED,
};

/* There is a fit for each stretch between two suspends. */
struct cs_etm_clock {
	enum cs_etm_clock_kind kind;
	const struct time_convs *convs;
	struct cs_etm_fit *fits;
	size_t nr_fits;
};

/* When something happened, on the clock of the recording's records */
struct cs_etm_span {
	u64 earliest, latest;
};

int cs_etm_clock__observe(struct cs_etm_clock *clock, const struct cs_etm_fragment *fragment,
			  u64 first_timestamp, u64 last_timestamp);
struct cs_etm_span cs_etm_clock__span(struct cs_etm_clock *clock,
				      const struct cs_etm_fragment *fragment, u64 timestamp);
void cs_etm_clock__exit(struct cs_etm_clock *clock);

#endif /* __PERF_CS_ETM_CLOCK_H */
