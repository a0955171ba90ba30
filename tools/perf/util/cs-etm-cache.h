/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_CS_ETM_CACHE_H
#define __PERF_CS_ETM_CACHE_H

#include <stdbool.h>
#include <sys/types.h>

struct cs_etm_synth;
struct cs_etm_task;

/* For cs_etm_cache__flush() */
#define CS_ETM_ALL_TASKS	((pid_t)-2)

void cs_etm_cache__use(struct cs_etm_synth *synth, struct cs_etm_task *task, int cpu,
		       bool waits_are_waypoints);
void cs_etm_cache__trim(struct cs_etm_synth *synth);
void cs_etm_cache__flush(struct cs_etm_synth *synth, pid_t pid, pid_t tid);

#endif /* __PERF_CS_ETM_CACHE_H */
