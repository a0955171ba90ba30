/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Making a task wait for one of its perf events: see kernel/events/stall.c.
 */
#ifndef _LINUX_PERF_STALL_H
#define _LINUX_PERF_STALL_H

#include <linux/sched.h>

struct perf_event;

void perf_stall_request(struct perf_event *event);
bool perf_stall_lacks_room(struct perf_event *event);
void perf_stall_wake(void);
void __perf_stall_on_resume(void);

#ifdef CONFIG_PERF_EVENTS
void perf_stall_request_current(void);
#else
static inline void perf_stall_request_current(void) { }
#endif

static inline void perf_stall_on_resume(void)
{
#ifdef CONFIG_PERF_EVENTS
	if (unlikely(READ_ONCE(current->perf_event_ctxp)))
		__perf_stall_on_resume();
#endif
}

#endif /* _LINUX_PERF_STALL_H */
