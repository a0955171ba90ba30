// SPDX-License-Identifier: GPL-2.0
/*
 * Events that are running on a CPU without tracing
 *
 * Such an event flags its gap when it starts. But the core does not stop and
 * start events between two tasks that inherited the same ones, so a task's
 * event also flags the gap at each of those switches.
 *
 * An event that is waiting for the hardware is tried again from a timer. Any
 * user can open thousands, so a CPU has one timer, which tries a few in turn.
 *
 * If the wait will be short, an event may stall its task instead. It then has no
 * gap, and is tried again before the task gets back to user space.
 *
 * Only the CPU itself uses its lists, with interrupts disabled.
 */

#include <linux/hrtimer.h>
#include <linux/list.h>
#include <linux/percpu.h>
#include <linux/perf_event.h>
#include <linux/perf_stall.h>
#include <linux/smp.h>

#include "coresight-etm-perf.h"

#define ETM_RETRY_MS		4
#define ETM_RETRIES_PER_TICK	4

/* In hw.aux_config, beside the AUX flags: they were sent for another task */
#define ETM_WAIT_STALE		BIT_ULL(63)

/**
 * struct etm_waiters - A CPU's events that do not trace, by ->active_entry.
 * @untraced:	They have no path from this CPU.
 * @busy:	They are waiting for a source, link or sink.
 * @stalled:	Likewise, and their task waits with them.
 * @timer:	Runs while @busy is not empty, unless @suspended.
 * @suspended:	Devices are, so trying is no use and would only wake the system.
 */
struct etm_waiters {
	struct list_head untraced;
	struct list_head busy;
	struct list_head stalled;
	struct hrtimer timer;
	bool suspended;
};

static DEFINE_PER_CPU(struct etm_waiters, etm_waiters);

static bool etm_event_follows_task(struct perf_event *event)
{
	return event->attach_state & PERF_ATTACH_TASK;
}

/* @event has started, but does not trace. Fails if it has no ring to say so in. */
int etm_wait_add(struct perf_event *event, u64 flags)
{
	struct etm_waiters *waiters = this_cpu_ptr(&etm_waiters);
	int ret = etm_perf_flag_gap(event, flags);

	if (ret)
		return ret;

	event->hw.aux_config = flags;
	if (etm_event_follows_task(event))
		perf_sched_cb_inc(event->pmu);

	if (flags != ETM_AUX_FLAGS_BUSY) {
		list_add_tail(&event->active_entry, &waiters->untraced);
		return 0;
	}

	if (list_empty(&waiters->busy) && !READ_ONCE(waiters->suspended))
		hrtimer_start(&waiters->timer, ms_to_ktime(ETM_RETRY_MS),
			      HRTIMER_MODE_REL_PINNED_HARD);
	list_add_tail(&event->active_entry, &waiters->busy);
	return 0;
}

/* @event has started, and its task must not reach user space until it traces. */
void etm_wait_stall(struct perf_event *event)
{
	event->hw.aux_config = 0;
	perf_sched_cb_inc(event->pmu);
	list_add_tail(&event->active_entry, &this_cpu_ptr(&etm_waiters)->stalled);
	perf_stall_request(event);
}

bool etm_wait_is_stalled(struct perf_event *event)
{
	return !list_empty(&event->active_entry) && !event->hw.aux_config;
}

/* Undo etm_wait_add() or etm_wait_stall(), if either has been done. */
void etm_wait_del(struct perf_event *event)
{
	struct etm_waiters *waiters = this_cpu_ptr(&etm_waiters);

	if (list_empty(&event->active_entry))
		return;

	list_del_init(&event->active_entry);
	if (etm_event_follows_task(event))
		perf_sched_cb_dec(event->pmu);

	/* If this is the timer's own call, it does not restart */
	if (list_empty(&waiters->busy))
		hrtimer_try_to_cancel(&waiters->timer);
}

static enum hrtimer_restart etm_wait_retry(struct hrtimer *timer)
{
	struct etm_waiters *waiters = this_cpu_ptr(&etm_waiters);
	struct perf_event *event, *first = NULL;
	int ret;

	/* The timer of a CPU that has gone offline */
	if (timer != &waiters->timer)
		return HRTIMER_NORESTART;

	if (READ_ONCE(waiters->suspended))
		return HRTIMER_NORESTART;

	for (int i = 0; i < ETM_RETRIES_PER_TICK; i++) {
		event = list_first_entry_or_null(&waiters->busy, struct perf_event, active_entry);
		if (!event || event == first)
			break;

		ret = etm_perf_retry(event, U64_MAX);
		if (ret != -EBUSY) {
			etm_wait_del(event);
			if (ret == -EAGAIN)
				etm_wait_stall(event);
			continue;
		}

		list_move_tail(&event->active_entry, &waiters->busy);
		first = first ?: event;
	}

	if (list_empty(&waiters->busy))
		return HRTIMER_NORESTART;

	hrtimer_forward_now(timer, ms_to_ktime(ETM_RETRY_MS));
	return HRTIMER_RESTART;
}

static void etm_wait_resume(void *unused)
{
	struct etm_waiters *waiters = this_cpu_ptr(&etm_waiters);

	if (!list_empty(&waiters->busy))
		hrtimer_start(&waiters->timer, 0, HRTIMER_MODE_REL_PINNED_HARD);
}

void etm_wait_set_suspended(int cpu, bool suspended)
{
	WRITE_ONCE(per_cpu(etm_waiters, cpu).suspended, suspended);

	/* An offline CPU has no waiters */
	if (!suspended)
		smp_call_function_single(cpu, etm_wait_resume, NULL, 1);
}

static void etm_wait_switch(struct list_head *events, bool sched_in)
{
	struct perf_event *event;

	list_for_each_entry(event, events, active_entry) {
		if (!etm_event_follows_task(event))
			continue;

		if (!sched_in) {
			event->hw.aux_config |= ETM_WAIT_STALE;
		} else if (event->hw.aux_config & ETM_WAIT_STALE) {
			event->hw.aux_config &= ~ETM_WAIT_STALE;
			etm_perf_flag_gap(event, event->hw.aux_config);
		}
	}
}

void etm_wait_sched_task(bool sched_in)
{
	struct etm_waiters *waiters = this_cpu_ptr(&etm_waiters);

	etm_wait_switch(&waiters->untraced, sched_in);
	etm_wait_switch(&waiters->busy, sched_in);
}

void __init etm_wait_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct etm_waiters *waiters = per_cpu_ptr(&etm_waiters, cpu);

		INIT_LIST_HEAD(&waiters->untraced);
		INIT_LIST_HEAD(&waiters->busy);
		INIT_LIST_HEAD(&waiters->stalled);
		hrtimer_setup(&waiters->timer, etm_wait_retry, CLOCK_MONOTONIC,
			      HRTIMER_MODE_REL_PINNED_HARD);
	}
}
