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
 * With attr::lossless the task also waits for the reader: see stall_reader.c.
 */

#include <linux/hrtimer.h>
#include <linux/hrtimer_bases.h>
#include <linux/irq_work.h>
#include <linux/perf_event.h>
#include <linux/perf_stall.h>
#include <linux/poll.h>
#include <linux/resume_user_mode.h>
#include <linux/sched/signal.h>
#include <linux/wait.h>

#include "internal.h"
#include "stall.h"

/* When a PMU is told to give up, unless the event is lossless */
#define PERF_STALL_PMU_LIMIT_NS	(20 * NSEC_PER_MSEC)

/**
 * struct perf_stall - One wait of one task.
 * @since:	When it began, or 0 before the first look.
 * @pmu_ns:	How long it has waited for PMUs, not counting the wait for a CPU.
 * @nr_wakeups:	What perf_stall_nr_wakeups was before the last look.
 * @rb:		A reference to the ring that was short of room at the last look.
 * @nr_rb_wakeups: What its count of wakeups was before that.
 * @flags:	Those of the record that is owed for this wait, or 0.
 */
struct perf_stall {
	u64			since;
	u64			pmu_ns;
	int			nr_wakeups;
	struct perf_buffer	*rb;
	int			nr_rb_wakeups;
	u64			flags;
};

static DECLARE_WAIT_QUEUE_HEAD(perf_stall_waitq);
static atomic_t perf_stall_nr_wakeups;

/* Under RCU. Like perf_event::rb, the pointer is not marked __rcu. */
static struct perf_event_context *perf_stall_current_ctx(void)
{
	lockdep_assert_in_rcu_read_lock();
	return rcu_dereference_raw(current->perf_event_ctxp);
}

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

/* This does nothing much if the task has no lossless event. */
void perf_stall_request_current(void)
{
	struct perf_event_context *ctx;

	guard(rcu)();
	ctx = perf_stall_current_ctx();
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

/* Under RCU. Returns NULL if there is no ring that @event would wait for. */
static struct perf_buffer *perf_stall_ring(struct perf_event *event)
{
	lockdep_assert_in_rcu_read_lock();
	return event->attr.lossless ? rcu_dereference_raw((event->parent ?: event)->rb) : NULL;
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
	return rb && perf_reader_is_behind(rb);
}
EXPORT_SYMBOL_GPL(perf_stall_lacks_room);

/* @event has been disabled or removed, so its task may not have to wait any more. */
void perf_stall_release(struct perf_event *event)
{
	struct perf_buffer *rb;

	guard(rcu)();
	rb = perf_stall_ring(event);
	if (rb)
		perf_reader_release(rb);
}

static bool perf_stall_for_pmu(struct perf_stall *stall, struct perf_event *event)
{
	u64 limit = event->attr.lossless ? perf_reader_timeout_ns() : PERF_STALL_PMU_LIMIT_NS;
	bool give_up = stall->pmu_ns > limit;

	/* A PMU's brief waits are a part of its ordinary cost */
	if (stall->pmu_ns >= PERF_STALL_POLL_NS)
		stall->flags |= PERF_AUX_FLAG_STALL;
	if (give_up && event->attr.lossless)
		stall->flags |= PERF_AUX_FLAG_STALL_TIMEOUT;

	if (event->pmu->stall && event->pmu->stall(event, stall->since, give_up))
		return true;

	/* The PMU may count on a timer to empty its buffer */
	return event->attr.lossless && hrtimers_are_throttled() && !give_up;
}

static bool perf_stall_for_reader(struct perf_stall *stall, struct perf_event *event)
{
	struct perf_buffer *rb = perf_stall_ring(event);

	if (!rb || stall->rb)
		return false;

	/* Pairs with perf_reader_release(), for an event that is being redirected */
	stall->nr_rb_wakeups = atomic_read_acquire(&rb->stall_nr_wakeups);
	if (rb != perf_stall_ring(event) || !perf_reader_is_behind(rb) ||
	    !refcount_inc_not_zero(&rb->refcount))
		return false;

	/* The ring may be below its watermark */
	atomic_set(&rb->poll, (__force int)(EPOLLIN | EPOLLRDNORM));
	event->pending_wakeup = 1;
	irq_work_queue(&event->pending_irq);

	stall->rb = rb;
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

static void perf_stall_report(struct perf_stall *stall)
{
	struct perf_event_context *ctx;
	struct perf_event *event;

	guard(irq)();
	guard(rcu)();

	ctx = perf_stall_current_ctx();
	if (!ctx)
		return;

	list_for_each_entry_rcu(event, &ctx->event_list, event_entry) {
		if (event->attr.lossless && READ_ONCE(event->oncpu) == smp_processor_id())
			perf_stall_output(stall, event);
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

	ctx = perf_stall_current_ctx();
	if (!ctx || !(stall->since || ctx->stall_requested))
		return false;

	stall->since = stall->since ?: ktime_get_ns();
	stall->nr_wakeups = atomic_read_acquire(&perf_stall_nr_wakeups);

	/* First, since one event may displace another, which then makes a request */
	WRITE_ONCE(ctx->stall_requested, false);

	/* Only this CPU can change the state of an event that is active on it */
	list_for_each_entry_rcu(event, &ctx->event_list, event_entry) {
		if (READ_ONCE(event->oncpu) != smp_processor_id())
			continue;

		/* In this order, since the PMU may add to the ring */
		wait |= perf_stall_for_pmu(stall, event);
		wait |= perf_stall_for_reader(stall, event);
	}

	if (wait)
		WRITE_ONCE(ctx->stall_requested, true);
	return wait;
}

static void perf_stall_sleep_for_pmu(struct perf_stall *stall)
{
	u64 start = ktime_get_ns();

	wait_event_interruptible_hrtimeout(perf_stall_waitq,
					   atomic_read(&perf_stall_nr_wakeups) != stall->nr_wakeups,
					   ns_to_ktime(PERF_STALL_POLL_NS));
	stall->pmu_ns += min_t(u64, ktime_get_ns() - start, PERF_STALL_POLL_NS);
}

static void perf_stall_sleep_for_reader(struct perf_stall *stall)
{
	if (perf_reader_wait(stall->rb, stall->nr_rb_wakeups))
		stall->flags |= PERF_AUX_FLAG_STALL_TIMEOUT;
	stall->flags |= PERF_AUX_FLAG_STALL;
	stall->pmu_ns = 0;

	ring_buffer_put(stall->rb);
	stall->rb = NULL;
}

/*
 * No handler can run until the wait is over. One that does not block its own
 * signal would get a frame for each, until the stack overflows.
 */
static void perf_stall_defer_signals(void)
{
	struct sighand_struct *sighand = unrcu_pointer(current->sighand);
	sigset_t blocked = current->blocked;

	scoped_guard(spinlock_irq, &sighand->siglock) {
		for (int sig = 1; sig <= _NSIG; sig++) {
			struct sigaction *action = &sighand->action[sig - 1].sa;

			if ((action->sa_flags & SA_NODEFER) && action->sa_handler != SIG_DFL)
				sigaddset(&blocked, sig);
		}
	}

	set_current_blocked(&blocked);
}

/* From resume_user_mode_work(), for a task that has events. */
void __perf_stall_on_resume(void)
{
	struct perf_stall stall = {};
	sigset_t blocked;

	/* These call it too, but never get to user space */
	if (current->flags & (PF_KTHREAD | PF_USER_WORKER))
		return;

	if (!perf_stall_look(&stall))
		return;

	blocked = current->blocked;
	perf_stall_defer_signals();

	do {
		if (signal_pending(current)) {
			set_notify_resume(current);
			break;
		}

		if (stall.rb)
			perf_stall_sleep_for_reader(&stall);
		else
			perf_stall_sleep_for_pmu(&stall);
	} while (perf_stall_look(&stall));

	set_current_blocked(&blocked);
	if (stall.rb)
		ring_buffer_put(stall.rb);
	if (stall.flags)
		perf_stall_report(&stall);
}
