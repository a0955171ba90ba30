// SPDX-License-Identifier: GPL-2.0
/*
 * Tasks that take turns at a sink, in a lossless session.
 *
 * A sink has one buffer, and each per-thread event brings its own. And a small
 * buffer is safe for only so many CPUs. The task that finds no place is stalled,
 * and leaves a claim each time that it looks. The claim of the task that has
 * waited longest keeps the others out, and makes one that is tracing give way.
 *
 * A claim lapses unless it is renewed, since its task may be gone. There is no
 * lock: a race only decides wrongly who goes next.
 */

#include <linux/coresight.h>
#include <linux/ktime.h>
#include <linux/perf_stall.h>

#include "coresight-etm-perf.h"

/* A stalled task looks every millisecond */
#define ETM_TURN_CLAIM_NS	(4 * NSEC_PER_MSEC)

/* Since when a task of @event's session has waited for @sink, or U64_MAX */
u64 etm_turn_claimed_since(struct coresight_device *sink, struct perf_event *event)
{
	struct coresight_perf_turn *turn = &sink->perf_turn;

	if (READ_ONCE(turn->session) != etm_perf_session_id(event) ||
	    ktime_get_ns() > READ_ONCE(turn->lapses))
		return U64_MAX;

	return READ_ONCE(turn->since);
}

/* The task of @event has waited @since then, and has now been let in, or not. */
void etm_turn_tried(struct coresight_device *sink, struct perf_event *event, u64 since,
		    bool let_in)
{
	struct coresight_perf_turn *turn = &sink->perf_turn;
	u64 claimed_since = etm_turn_claimed_since(sink, event);

	if (since == U64_MAX || since > claimed_since)
		return;

	if (!let_in) {
		WRITE_ONCE(turn->session, etm_perf_session_id(event));
		WRITE_ONCE(turn->since, since);
		WRITE_ONCE(turn->lapses, ktime_get_ns() + ETM_TURN_CLAIM_NS);
	} else if (claimed_since != U64_MAX) {
		WRITE_ONCE(turn->lapses, 0);
		perf_stall_wake();
	}
}
