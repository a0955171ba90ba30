/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How long a streaming session lets a capture buffer fill. The period follows
 * the recent data rate, but always leaves room for a burst from each source.
 */

#ifndef _CORESIGHT_TMC_STREAM_PERIOD_H
#define _CORESIGHT_TMC_STREAM_PERIOD_H

#include <linux/math64.h>
#include <linux/minmax.h>
#include <linux/sizes.h>

#include "coresight-etm-perf.h"

/* The burst to allow for: twice the average of a 2 GHz core */
#define TMC_STREAM_PEAK_BYTES_PER_US	512
#define TMC_STREAM_FIRST_US		1000
#define TMC_STREAM_MAX_ADAPTIVE_US	10000

/*
 * A copy is made with interrupts disabled. So however large a buffer is, plan for
 * the usual trace as if it had the first size, and for a burst as if the second.
 */
#define TMC_STREAM_MAX_PACED_SIZE	SZ_512K
#define TMC_STREAM_MAX_BURST_SIZE	SZ_2M

/*
 * How fast the sources could fill a buffer, in bytes a microsecond. Idle CPUs
 * only take interrupts, so they share the average rate of one core.
 */
static inline u32 tmc_stream_load(unsigned int nr_cpus, unsigned int nr_idle)
{
	return (nr_cpus - nr_idle) * TMC_STREAM_PEAK_BYTES_PER_US +
	       (nr_idle ? TMC_STREAM_PEAK_BYTES_PER_US / 2 : 0);
}

/* Aim to fill a quarter of @size, given that @used bytes took @elapsed_us. */
static inline u32 tmc_stream_pace(u32 paced_us, u64 elapsed_us, size_t used, size_t size)
{
	u64 ideal_us = div64_u64(elapsed_us * (size / 4), used ?: 1);

	/* Shorten it at once, but lengthen it slowly: programs come in bursts */
	return clamp_t(u64, ideal_us, ETM_STREAM_PERIOD_MIN_US,
		       min(paced_us + paced_us / 8, TMC_STREAM_MAX_ADAPTIVE_US));
}

/*
 * A quiet spell says nothing about what comes next, so allow for @load bytes a
 * microsecond, as far as the shortest period permits.
 */
static inline u32 tmc_stream_period(u32 paced_us, size_t size, u32 load)
{
	return clamp_t(size_t, size / load, ETM_STREAM_PERIOD_MIN_US, paced_us);
}

/* What is left of a period that was planned for a lighter load. */
static inline u32 tmc_stream_remainder(u32 left_us, u32 planned_load, u32 load)
{
	return mul_u64_u32_div(left_us, planned_load, load);
}

#endif /* _CORESIGHT_TMC_STREAM_PERIOD_H */
