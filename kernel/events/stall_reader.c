// SPDX-License-Identifier: GPL-2.0
/*
 * Waiting for the reader of a lossless event.
 *
 * A task waits while half of the AUX area, or more than half of the data ring,
 * is in use. The other half is for what it can make before it gets here.
 *
 * Nothing signals a store to a ring's tail, so that has to be polled. The task
 * itself must not do it: each time that it runs, it writes more records. So each
 * process that maps such rings has one timer, however many tasks wait for it.
 *
 * A reader that moves none of its tails may itself be waiting for the task, so
 * the wait times out. Its tasks then run on, and the PMU flags their losses,
 * until it moves again.
 */

#include <linux/hrtimer.h>
#include <linux/perf_event.h>
#include <linux/pid.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/sysctl.h>
#include <linux/wait.h>

#include "internal.h"
#include "stall.h"

/* A timer that is later than this was held up, and probably the reader too */
#define PERF_READER_SLOW_POLL_NS	(8 * PERF_STALL_POLL_NS)

/**
 * struct perf_reader - A process that has mapped lossless rings.
 * @node:	In perf_readers.
 * @tgid:	The process.
 * @lock:	Protects the rest. A change to @rings also takes perf_readers_lock.
 * @rings:	Its rings, by ->stall_entry.
 * @timer:	Watches them.
 * @polling:	@timer is running, as it does while a task waits or @timed_out.
 * @timed_out:	Nobody waits for it. Also read without the lock.
 * @nr_waiting:	Tasks that wait for any of the rings.
 * @tails:	The sum of all tails, at the last poll.
 * @idle_ns:	For how long @tails has been the same. This passes only while a
 *		task waits: one that was stopped along with its reader has not.
 */
struct perf_reader {
	struct list_head	node;
	struct pid		*tgid;
	spinlock_t		lock;	/* taken by a soft timer */
	struct list_head	rings;
	struct hrtimer		timer;
	bool			polling;
	bool			timed_out;
	unsigned int		nr_waiting;
	unsigned long		tails;
	u64			idle_ns;
};

static unsigned int sysctl_perf_stall_timeout_ms __read_mostly = 10000;

static LIST_HEAD(perf_readers);
static DEFINE_SPINLOCK(perf_readers_lock);

u64 perf_reader_timeout_ns(void)
{
	return (u64)READ_ONCE(sysctl_perf_stall_timeout_ms) * NSEC_PER_MSEC;
}

/* Whether a task that writes to @rb has to wait. Any context. */
bool perf_reader_is_behind(struct perf_buffer *rb)
{
	unsigned long aux_used = READ_ONCE(rb->aux_head) - READ_ONCE(rb->user_page->aux_tail);
	unsigned long data_used = local_read(&rb->head) - READ_ONCE(rb->user_page->data_tail);
	struct perf_reader *reader = READ_ONCE(rb->reader);

	if (!reader || !refcount_read(&rb->aux_mmap_count) || READ_ONCE(reader->timed_out))
		return false;

	return aux_used >= perf_aux_size(rb) / 2 ||
	       (!rb->overwrite && data_used > perf_data_size(rb) / 2);
}

static void perf_reader_check_progress(struct perf_reader *reader, u64 elapsed_ns)
{
	unsigned long tails = 0;
	struct perf_buffer *rb;

	list_for_each_entry(rb, &reader->rings, stall_entry)
		tails += READ_ONCE(rb->user_page->aux_tail) + READ_ONCE(rb->user_page->data_tail);

	if (tails != reader->tails) {
		reader->tails = tails;
		reader->idle_ns = 0;
		WRITE_ONCE(reader->timed_out, false);
	} else if (reader->nr_waiting) {
		reader->idle_ns += min(elapsed_ns, PERF_READER_SLOW_POLL_NS);
		if (reader->idle_ns > perf_reader_timeout_ns())
			WRITE_ONCE(reader->timed_out, true);
	}
}

static enum hrtimer_restart perf_reader_poll(struct hrtimer *timer)
{
	struct perf_reader *reader = container_of(timer, struct perf_reader, timer);
	u64 period = reader->timed_out ? PERF_READER_SLOW_POLL_NS : PERF_STALL_POLL_NS;
	struct perf_buffer *rb;

	guard(spinlock)(&reader->lock);
	perf_reader_check_progress(reader, hrtimer_forward_now(timer, period) * period);

	list_for_each_entry(rb, &reader->rings, stall_entry) {
		if (atomic_xchg(&rb->stall_release, 0) || !perf_reader_is_behind(rb)) {
			atomic_inc(&rb->stall_nr_wakeups);
			wake_up_all(&rb->stall_waitq);
		}
	}

	reader->polling = reader->nr_waiting || reader->timed_out;
	return reader->polling ? HRTIMER_RESTART : HRTIMER_NORESTART;
}

/**
 * perf_reader_wait() - Sleep until there is a reason to look again, or a signal.
 * @rb: A ring whose reader is behind. The caller has a reference.
 * @nr_wakeups: What @rb->stall_nr_wakeups was before the caller saw that.
 *
 * Return: Whether the wait timed out.
 */
bool perf_reader_wait(struct perf_buffer *rb, int nr_wakeups)
{
	struct perf_reader *reader = rb->reader;

	scoped_guard(spinlock_bh, &reader->lock) {
		reader->nr_waiting++;
		if (!reader->polling)
			hrtimer_start(&reader->timer, PERF_STALL_POLL_NS / 4,
				      HRTIMER_MODE_REL_SOFT);
		reader->polling = true;
	}

	wait_event_interruptible(rb->stall_waitq,
				 atomic_read(&rb->stall_nr_wakeups) != nr_wakeups);

	guard(spinlock_bh)(&reader->lock);
	reader->nr_waiting--;
	return reader->timed_out;
}

/* An event no longer writes to @rb: have its tasks look again. Any context. */
void perf_reader_release(struct perf_buffer *rb)
{
	atomic_set_release(&rb->stall_release, 1);
}

static struct perf_reader *perf_reader_find(struct pid *tgid)
{
	struct perf_reader *reader;

	list_for_each_entry(reader, &perf_readers, node) {
		if (reader->tgid == tgid)
			return reader;
	}

	return NULL;
}

/* Make the current process the reader of @rb for good, unless it has one. */
int perf_reader_attach(struct perf_buffer *rb)
{
	struct perf_reader *reader;

	if (rb->reader)
		return 0;

	struct perf_reader *spare __free(kfree) = kzalloc_obj(*spare);
	if (!spare)
		return -ENOMEM;

	guard(spinlock_bh)(&perf_readers_lock);

	reader = perf_reader_find(task_tgid(current));
	if (!reader) {
		reader = no_free_ptr(spare);
		reader->tgid = get_pid(task_tgid(current));
		spin_lock_init(&reader->lock);
		INIT_LIST_HEAD(&reader->rings);
		hrtimer_setup(&reader->timer, perf_reader_poll, CLOCK_MONOTONIC,
			      HRTIMER_MODE_REL_SOFT);
		list_add(&reader->node, &perf_readers);
	}

	init_waitqueue_head(&rb->stall_waitq);
	scoped_guard(spinlock, &reader->lock)
		list_add(&rb->stall_entry, &reader->rings);

	/* Those who find it there only follow the pointer */
	smp_store_release(&rb->reader, reader);
	return 0;
}

/* From the RCU callback that frees @rb. */
void perf_reader_detach(struct perf_buffer *rb)
{
	struct perf_reader *reader = rb->reader;

	if (!reader)
		return;

	scoped_guard(spinlock_bh, &perf_readers_lock) {
		scoped_guard(spinlock, &reader->lock)
			list_del(&rb->stall_entry);
		if (!list_empty(&reader->rings))
			return;
		list_del(&reader->node);
	}

	hrtimer_cancel(&reader->timer);
	put_pid(reader->tgid);
	kfree(reader);
}

static const struct ctl_table perf_reader_sysctls[] = {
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

static int __init perf_reader_init(void)
{
	register_sysctl_init("kernel", perf_reader_sysctls);
	return 0;
}
core_initcall(perf_reader_init);
