// SPDX-License-Identifier: GPL-2.0
/*
 * Make a task wait, on its way back to user space, for one of its events.
 *
 * A task makes no user-space trace while it is in the kernel. So a PMU that is
 * not ready for more can ask for a stall, from an interrupt or from ->add(), and
 * nothing is lost:
 *
 *	user | interrupt: request | sleep ............ | ->add() | check | user
 *	                          ^ ->del()            ^ wake
 *
 * A task that sleeps has its events scheduled out, and it may wake on another CPU
 * and with other events. So a request only means "look", and each look starts
 * afresh from the events that are active then. The last is made with interrupts
 * disabled, and whatever happens after it makes a new request.
 *
 * A signal ends the sleep, and leaves the request standing. The task is stopped,
 * frozen, killed or sent to its handler as usual, and then looks again.
 *
 * With attr::lossless the task also waits for the reader, whenever more than half
 * of the AUX area or of the data ring is in use. The other half is for what the
 * task can make before it gets here. A reader that makes no progress may itself
 * be waiting for the task, so that wait times out. The task then runs on, and the
 * PMU flags its losses, until the reader moves again.
 */

#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/perf_event.h>
#include <linux/perf_stall.h>
#include <linux/poll.h>
#include <linux/resume_user_mode.h>
#include <linux/sched/signal.h>
#include <linux/sysctl.h>
#include <linux/wait.h>

#include "internal.h"

/* A sleeper looks again after this long, even if nothing wakes it */
#define PERF_STALL_POLL_NS	NSEC_PER_MSEC
/* How long a PMU may keep a task waiting, unless the event is lossless */
#define PERF_STALL_PMU_LIMIT_NS	(20 * NSEC_PER_MSEC)

/**
 * struct perf_stall - One wait of one task.
 * @since:	When it began, or 0 before the first look.
 * @ready_since: When the rings were last seen to be short of room, or @since.
 * @nr_wakeups:	What perf_stall_nr_wakeups was before the last look.
 * @rb:		The ring that was short at the last look, if any. Only compared.
 * @flags:	Those of the record that is owed for this wait, or 0.
 * @task:	The task.
 * @timer:	Watches @rb while the task sleeps.
 * @over:	It has seen a reason to look again.
 */
struct perf_stall {
	u64			since;
	u64			ready_since;
	int			nr_wakeups;
	struct perf_buffer	*rb;
	u64			flags;
	struct task_struct	*task;
	struct hrtimer		timer;
	bool			over;
};

static unsigned int sysctl_perf_stall_timeout_ms __read_mostly = 10000;

static DECLARE_WAIT_QUEUE_HEAD(perf_stall_waitq);
static atomic_t perf_stall_nr_wakeups;

static void perf_stall_request_ctx(struct perf_event_context *ctx)
{
	WRITE_ONCE(ctx->stall_requested, true);
	set_thread_flag(TIF_NOTIFY_RESUME);
}

/**
 * perf_stall_request() - Have pmu::stall() called before the task is in user space.
 * @event: An event of the current task, which is active or being added.
 *
 * Context: Any, with interrupts disabled.
 */
void perf_stall_request(struct perf_event *event)
{
	perf_stall_request_ctx(event->ctx);
}
EXPORT_SYMBOL_GPL(perf_stall_request);

/* Under RCU. This does nothing much if the task has no lossless event. */
void perf_stall_request_current(void)
{
	struct perf_event_context *ctx = rcu_dereference(current->perf_event_ctxp);

	if (ctx)
		perf_stall_request_ctx(ctx);
}

static void perf_stall_wake_all(struct irq_work *work)
{
	wake_up_all(&perf_stall_waitq);
}

static DEFINE_IRQ_WORK(perf_stall_wake_work, perf_stall_wake_all);

/**
 * perf_stall_wake() - Say that pmu::stall() may have a different answer now.
 *
 * Context: Any, including under the scheduler's locks.
 */
void perf_stall_wake(void)
{
	atomic_inc(&perf_stall_nr_wakeups);
	if (wq_has_sleeper(&perf_stall_waitq))
		irq_work_queue(&perf_stall_wake_work);
}
EXPORT_SYMBOL_GPL(perf_stall_wake);

static u64 perf_stall_timeout_ns(void)
{
	return (u64)READ_ONCE(sysctl_perf_stall_timeout_ms) * NSEC_PER_MSEC;
}

/* Under RCU. Returns NULL if there is no ring that @event would wait for. */
static struct perf_buffer *perf_stall_ring(struct perf_event *event)
{
	struct perf_buffer *rb;

	if (!event->attr.lossless || READ_ONCE(event->state) < PERF_EVENT_STATE_INACTIVE)
		return NULL;

	rb = rcu_dereference((event->parent ?: event)->rb);
	return rb && refcount_read(&rb->aux_mmap_count) && !rb->aux_overwrite ? rb : NULL;
}

/* This changes whenever the reader takes something. */
static unsigned long perf_stall_tails(struct perf_buffer *rb)
{
	return READ_ONCE(rb->user_page->aux_tail) + READ_ONCE(rb->user_page->data_tail);
}

static bool perf_stall_ring_is_short(struct perf_buffer *rb)
{
	unsigned long aux_used = READ_ONCE(rb->aux_head) - READ_ONCE(rb->user_page->aux_tail);
	unsigned long data_used = local_read(&rb->head) - READ_ONCE(rb->user_page->data_tail);

	if (READ_ONCE(rb->stall_expired)) {
		if (perf_stall_tails(rb) == READ_ONCE(rb->stall_expired_at))
			return false;
		WRITE_ONCE(rb->stall_expired, false);
	}

	return aux_used >= perf_aux_size(rb) / 2 ||
	       (!rb->overwrite && data_used > perf_data_size(rb) / 2);
}

/**
 * perf_stall_lacks_room() - Would the task of @event wait for the reader?
 * @event: Any event.
 */
bool perf_stall_lacks_room(struct perf_event *event)
{
	struct perf_buffer *rb;

	guard(rcu)();
	rb = perf_stall_ring(event);
	return rb && perf_stall_ring_is_short(rb);
}
EXPORT_SYMBOL_GPL(perf_stall_lacks_room);

/*
 * Add to the time for which the reader has made no progress, on any of a task's
 * rings. That time is kept with the ring, so that signals and new tasks do not
 * restart it. It passes only while some task waits: one that was stopped along
 * with its reader has not waited. Waiters may race, and lose a tick or so.
 */
static bool perf_stall_reader_timed_out(struct perf_buffer *rb, unsigned long progress)
{
	u64 now = ktime_get_ns();
	u64 waited = min(now - READ_ONCE(rb->stall_checked), 8 * PERF_STALL_POLL_NS);

	waited = progress == READ_ONCE(rb->stall_progress) ?
		 READ_ONCE(rb->stall_waited) + waited : 0;
	WRITE_ONCE(rb->stall_progress, progress);
	WRITE_ONCE(rb->stall_waited, waited);
	WRITE_ONCE(rb->stall_checked, now);

	return waited > perf_stall_timeout_ns();
}

/* Under RCU. Returns true if the task has to go on waiting for its reader. */
static bool perf_stall_check_reader(struct perf_stall *stall)
{
	struct perf_event_context *ctx = rcu_dereference(stall->task->perf_event_ctxp);
	struct perf_buffer *rb, *awaited = NULL;
	unsigned long progress = 0;
	struct perf_event *event;

	if (!ctx)
		return false;

	list_for_each_entry_rcu(event, &ctx->event_list, event_entry) {
		rb = perf_stall_ring(event);
		progress += rb ? perf_stall_tails(rb) : 0;
		awaited = rb == stall->rb ? rb : awaited;
	}

	if (!awaited || !perf_stall_ring_is_short(awaited))
		return false;
	if (!perf_stall_reader_timed_out(awaited, progress))
		return true;

	/* For all of them, or the task would wait as long again on each CPU */
	list_for_each_entry_rcu(event, &ctx->event_list, event_entry) {
		rb = perf_stall_ring(event);
		if (rb) {
			WRITE_ONCE(rb->stall_expired_at, perf_stall_tails(rb));
			WRITE_ONCE(rb->stall_expired, true);
		}
	}
	stall->flags |= PERF_AUX_FLAG_STALL_TIMEOUT;
	return false;
}

/*
 * Nothing signals a store to a ring's tail, so poll. The task itself must not:
 * each time that it runs, it writes more records to the ring.
 */
static enum hrtimer_restart perf_stall_poll(struct hrtimer *timer)
{
	struct perf_stall *stall = container_of(timer, struct perf_stall, timer);

	guard(rcu)();
	if (perf_stall_check_reader(stall)) {
		hrtimer_forward_now(timer, ns_to_ktime(PERF_STALL_POLL_NS));
		return HRTIMER_RESTART;
	}

	WRITE_ONCE(stall->over, true);
	wake_up_process(stall->task);
	return HRTIMER_NORESTART;
}

static void perf_stall_sleep_for_reader(struct perf_stall *stall)
{
	stall->over = false;
	hrtimer_setup_on_stack(&stall->timer, perf_stall_poll, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	hrtimer_start(&stall->timer, ns_to_ktime(PERF_STALL_POLL_NS / 4), HRTIMER_MODE_REL);

	for (;;) {
		set_current_state(TASK_INTERRUPTIBLE);
		if (READ_ONCE(stall->over) || signal_pending(current))
			break;
		schedule();
	}
	__set_current_state(TASK_RUNNING);

	hrtimer_cancel(&stall->timer);
	destroy_hrtimer_on_stack(&stall->timer);
	stall->ready_since = ktime_get_ns();
}

static bool perf_stall_for_event(struct perf_stall *stall, struct perf_event *event)
{
	u64 limit = event->attr.lossless ? perf_stall_timeout_ns() : PERF_STALL_PMU_LIMIT_NS;
	u64 waited = ktime_get_ns() - (stall->ready_since ?: stall->since);
	struct perf_buffer *rb;
	bool wait;

	/* First, since it may add to the ring */
	wait = event->pmu->stall && event->pmu->stall(event, stall->since, waited > limit);

	/* A PMU's brief waits are a part of its ordinary cost */
	if (waited >= PERF_STALL_POLL_NS)
		stall->flags |= PERF_AUX_FLAG_STALL;

	rb = perf_stall_ring(event);
	if (!rb || !perf_stall_ring_is_short(rb))
		return wait;

	/* The ring may be below its watermark */
	atomic_set(&rb->poll, EPOLLIN | EPOLLRDNORM);
	event->pending_wakeup = 1;
	irq_work_queue(&event->pending_irq);

	stall->rb = rb;
	stall->flags |= PERF_AUX_FLAG_STALL;
	return true;
}

static void perf_stall_output(struct perf_stall *stall, struct perf_event *event)
{
	struct perf_output_handle handle;
	struct perf_sample_data sample;
	struct {
		struct perf_event_header	header;
		u64				offset;
		u64				size;
		u64				flags;
		u64				stall_ns;
	} rec = {
		.flags		= stall->flags,
		.stall_ns	= ktime_get_ns() - stall->since,
	};

	perf_event_header__init(&rec.header, &sample, PERF_RECORD_AUX, /* misc= */ 0,
				sizeof(rec), event);
	if (perf_output_begin(&handle, &sample, event, rec.header.size))
		return;

	rec.offset = READ_ONCE(handle.rb->aux_head);
	perf_output_put(&handle, rec);
	perf_event__output_id_sample(event, &handle, &sample);
	perf_output_end(&handle);
}

/* One record for the wait, however many lossless events the task has. */
static void perf_stall_report(struct perf_stall *stall)
{
	struct perf_event_context *ctx;
	struct perf_event *event;

	guard(irq)();
	guard(rcu)();

	ctx = rcu_dereference(current->perf_event_ctxp);
	if (!ctx)
		return;

	list_for_each_entry_rcu(event, &ctx->event_list, event_entry) {
		if (event->attr.lossless && READ_ONCE(event->oncpu) == smp_processor_id())
			return perf_stall_output(stall, event);
	}
}

/* Returns true if the task has to wait. */
static bool perf_stall_look(struct perf_stall *stall)
{
	struct perf_event_context *ctx;
	struct perf_event *event;
	bool wait = false;

	guard(irq)();
	guard(rcu)();

	ctx = rcu_dereference(current->perf_event_ctxp);
	if (!ctx || !(stall->since || ctx->stall_requested))
		return false;

	stall->since = stall->since ?: ktime_get_ns();
	stall->rb = NULL;
	stall->nr_wakeups = atomic_read_acquire(&perf_stall_nr_wakeups);

	/* Only this CPU can change the state of an event that is active on it */
	list_for_each_entry_rcu(event, &ctx->event_list, event_entry) {
		if (READ_ONCE(event->oncpu) == smp_processor_id())
			wait |= perf_stall_for_event(stall, event);
	}

	WRITE_ONCE(ctx->stall_requested, wait);
	return wait;
}

static void perf_stall_sleep_for_pmu(struct perf_stall *stall)
{
	wait_event_interruptible_hrtimeout(perf_stall_waitq,
					   atomic_read(&perf_stall_nr_wakeups) != stall->nr_wakeups,
					   ns_to_ktime(PERF_STALL_POLL_NS));
}

/* From resume_user_mode_work(), for a task that has events. */
void __perf_stall_on_resume(void)
{
	struct perf_stall stall = { .task = current };
	bool slept = false;

	/* These call it too, but never get to user space */
	if (current->flags & (PF_KTHREAD | PF_USER_WORKER))
		return;

	while (perf_stall_look(&stall)) {
		if (signal_pending(current)) {
			set_notify_resume(current);
			break;
		}

		if (stall.rb)
			perf_stall_sleep_for_reader(&stall);
		else
			perf_stall_sleep_for_pmu(&stall);
		slept = true;
	}

	if (slept && stall.flags)
		perf_stall_report(&stall);
}

static const struct ctl_table perf_stall_sysctls[] = {
	{
		.procname	= "perf_event_stall_timeout_ms",
		.data		= &sysctl_perf_stall_timeout_ms,
		.maxlen		= sizeof(sysctl_perf_stall_timeout_ms),
		.mode		= 0644,
		.proc_handler	= proc_douintvec_minmax,
		.extra1		= SYSCTL_ONE,
		.extra2		= SYSCTL_INT_MAX,
	},
};

static int __init perf_stall_init(void)
{
	register_sysctl_init("kernel", perf_stall_sysctls);
	return 0;
}
core_initcall(perf_stall_init);
