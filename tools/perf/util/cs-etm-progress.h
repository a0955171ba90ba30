/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_CS_ETM_PROGRESS_H
#define __PERF_CS_ETM_PROGRESS_H

#include <stdbool.h>
#include <stdio.h>
#include <linux/types.h>

/* It starts as zeroes, and shows nothing unless it is started. */
struct cs_etm_progress {
	FILE *terminal;
	u64 total;
	u64 start_time, due;
	bool shown;
};

void cs_etm_progress__start(struct cs_etm_progress *progress, u64 total, bool prints_samples);
void cs_etm_progress__update(struct cs_etm_progress *progress, u64 left);
void cs_etm_progress__finish(struct cs_etm_progress *progress);

#endif /* __PERF_CS_ETM_PROGRESS_H */
