/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_CS_ETM_SCHED_H
#define __PERF_CS_ETM_SCHED_H

#include <stdbool.h>
#include <sys/types.h>
#include <linux/types.h>

struct cs_etm_span;

/**
 * struct cs_etm_sched - The last two tasks on a CPU. It starts as zeroes.
 * @since: When the current one came, or 0 if none has.
 * @left: When it was switched out, or 0.
 * @previous_until: When the one before it last ran, or 0 if there was none.
 */
struct cs_etm_sched {
	pid_t pid, tid, previous_pid, previous_tid;
	u64 since, left, previous_until;
};

void cs_etm_sched__in(struct cs_etm_sched *sched, pid_t pid, pid_t tid, u64 time);
void cs_etm_sched__out(struct cs_etm_sched *sched, pid_t tid, u64 time);
pid_t cs_etm_sched__tid(const struct cs_etm_sched *sched, const struct cs_etm_span *span,
			bool *guessed);

#endif /* __PERF_CS_ETM_SCHED_H */
