// SPDX-License-Identifier: GPL-2.0
/*
 * Who ran on a CPU, for trace that has no context IDs. A reader in a PID
 * namespace gets none, since they are the PIDs of the host.
 */
#include "cs-etm-sched.h"

#include <linux/time64.h>

#include "cs-etm-clock.h"

/* Trace that is dated this well falls on one side of a switch */
#define NARROW_SPAN	(100 * NSEC_PER_USEC)

void cs_etm_sched__in(struct cs_etm_sched *sched, pid_t pid, pid_t tid, u64 time)
{
	if (!sched->since || tid != sched->tid) {
		if (sched->since) {
			sched->previous_pid = sched->pid;
			sched->previous_tid = sched->tid;
			sched->previous_until = sched->left ?: time;
		}
		sched->pid = pid;
		sched->tid = tid;
		sched->since = time;
	}

	sched->left = 0;
}

void cs_etm_sched__out(struct cs_etm_sched *sched, pid_t tid, u64 time)
{
	if (tid == sched->tid)
		sched->left = time;
}

/*
 * The thread that ran in @span, which ends about now, or -1. If it was one of two
 * threads of a process, the later one is @guessed, so that the code can be read.
 */
pid_t cs_etm_sched__tid(const struct cs_etm_sched *sched, const struct cs_etm_span *span,
			bool *guessed)
{
	*guessed = false;
	if (!sched->since)
		return -1;
	if (sched->previous_until <= span->earliest)
		return sched->tid;
	if (span->latest - span->earliest <= NARROW_SPAN)
		return sched->previous_tid;

	*guessed = sched->pid == sched->previous_pid;
	return *guessed ? sched->tid : -1;
}
