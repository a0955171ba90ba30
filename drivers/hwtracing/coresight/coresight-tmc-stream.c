// SPDX-License-Identifier: GPL-2.0
/*
 * Stream ETR trace into perf's AUX ring while the event runs.
 *
 * The ETR has no interrupt, its write pointer is undefined while it captures,
 * and it discards its input while stopped. So a session has two capture
 * buffers, and swaps them on a timer with every source paused.
 *
 * A CPU that is tracing into the session is a member. Only that CPU can pause
 * its source or use its AUX handle, so each member has its own timer, set for
 * the session's deadline. The timers meet in a round:
 *
 *	CPU 0	trace | hold | wait ........... | release | copy A | trace
 *	CPU 1	trace ...... | hold | swap      | release | trace
 *	ETR	buffer A .......... | stop start | buffer B
 *
 * A CPU runs nothing but the round while its source is held, so none of the
 * workload is missed. A source starts again with a synchronization sequence,
 * so each AUX record decodes by itself.
 *
 * A member that has interrupts disabled may be waiting for one that is in the
 * round, as in stop_machine(). The wait therefore times out, and the members
 * carry on in the same buffer and try again.
 *
 * A CPU that traces only user space rests while it is idle: it holds its source
 * and leaves the session. One that traces the kernel has to stay, since an
 * interrupt could come during a swap. It rests only while it is powered down,
 * when it would be too slow to come to a round.
 *
 * drvdata->spinlock protects the session and the ETR's registers. Members
 * neither wait for a round nor copy with it held, but a restart may wait under
 * it for the copy of a CPU that has just left.
 */

#include <linux/cleanup.h>
#include <linux/coresight.h>
#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/list.h>
#include <linux/minmax.h>
#include <linux/percpu.h>
#include <linux/perf_event.h>
#include <linux/sched.h>
#include <linux/smp.h>

#include "coresight-etm-perf.h"
#include "coresight-priv.h"
#include "coresight-tmc.h"
#include "coresight-tmc-stream.h"
#include "coresight-tmc-stream-period.h"

/* How long members wait for each other. It doubles with each time-out. */
#define TMC_STREAM_MIN_WAIT_US		100
#define TMC_STREAM_MAX_WAIT_US		3200

/* How often to try an ETR that did not start */
#define TMC_STREAM_RETRY_US		4000

/**
 * struct tmc_stream_member - A CPU's part in a session.
 * @node:	In the session's list of members.
 * @cpu:	The CPU.
 * @drvdata:	The ETR, or NULL if the CPU has no streaming event. Only the CPU
 *		itself uses this, with interrupts disabled.
 * @resting:	The CPU is out of the session until it has work again.
 * @idle:	The CPU is in the session, and counted in its @nr_idle.
 * @ring:	The AUX ring's pages, and its session.
 * @handle:	The event's open AUX transaction.
 * @event:	The event, which @handle forgets when it is closed.
 * @timer:	Brings the CPU to each round.
 * @latency:	What it usually takes to get from @timer to the round.
 * @room:	Free bytes in the ring when the CPU came to the round.
 * @to_drain:	The buffer that the round gave this CPU to copy, if any.
 */
struct tmc_stream_member {
	struct list_head		node;
	int				cpu;
	struct tmc_drvdata		*drvdata;
	bool				resting;
	bool				idle;
	struct etr_perf_buffer		*ring;
	struct perf_output_handle	*handle;
	struct perf_event		*event;
	struct hrtimer			timer;
	ktime_t				latency;
	unsigned long			room;
	struct tmc_stream_buf		*to_drain;
};

static DEFINE_PER_CPU(struct tmc_stream_member, tmc_stream_member);

/* Start a period. */
static void tmc_stream_plan(struct tmc_stream *stream)
{
	size_t size = stream->bufs[0].etr_buf->size;
	ktime_t now = ktime_get();

	stream->load = tmc_stream_load(stream->nr_members, stream->nr_idle);
	stream->period_us = stream->fixed_us ?:
			    tmc_stream_period(stream->paced_us, size, stream->load);
	if (stream->failed)
		stream->period_us = TMC_STREAM_RETRY_US;
	stream->wait_us = TMC_STREAM_MIN_WAIT_US;
	stream->started = now;
	stream->deadline = ktime_add_us(now, stream->period_us);
}

/* Stop capturing. The buffer is the caller's until it clears ->draining. */
static struct tmc_stream_buf *tmc_stream_stop(struct tmc_drvdata *drvdata)
{
	struct tmc_stream *stream = drvdata->stream;
	struct tmc_stream_buf *buf = &stream->bufs[stream->active];
	struct etr_buf *etr_buf = buf->etr_buf;
	bool lost = true;

	etr_buf->len = 0;
	etr_buf->full = false;

	CS_UNLOCK(drvdata->base);
	/* If the restart failed, the pointers are still the other buffer's */
	if (readl_relaxed(drvdata->base + TMC_CTL) & TMC_CTL_CAPT_EN) {
		u32 status;

		/* The formatter may have been stopped early, by a trigger */
		lost = readl_relaxed(drvdata->base + TMC_FFSR) & TMC_FFSR_FT_STOPPED;
		tmc_flush_and_stop(drvdata);
		status = readl_relaxed(drvdata->base + TMC_STS);

		if (status & BIT(TMC_STS_TMCREADY_BIT))
			tmc_sync_etr_buf(drvdata);
		else
			lost = true;

		/* Or a memory error, or a pointer that is not in the buffer */
		lost |= etr_buf->full || (status & TMC_STS_MEMERR) ||
			(!etr_buf->len && tmc_read_rrp(drvdata) != tmc_read_rwp(drvdata));
	}
	CS_LOCK(drvdata->base);

	if (etr_buf->full)
		atomic_long_inc(&drvdata->stream_stats[TMC_STREAM_WRAPS]);

	buf->after_gap = lost || stream->gap;
	buf->draining = true;
	stream->gap = false;
	return buf;
}

/* Capture into the other buffer, or set ->failed. */
static void tmc_stream_restart(struct tmc_drvdata *drvdata)
{
	struct tmc_stream *stream = drvdata->stream;
	struct tmc_stream_buf *buf = &stream->bufs[stream->active ^= 1];

	/*
	 * Members finish their copy before the next round, but a CPU that has
	 * left may still be at it. It has interrupts disabled and needs no
	 * lock. Pairs with the release in tmc_stream_drain().
	 */
	smp_cond_load_acquire(&buf->draining, !VAL);

	/* tmc_shutdown() has turned the ETR off for good */
	if (!drvdata->etr_buf) {
		stream->failed = true;
		return;
	}

	drvdata->etr_buf = buf->etr_buf;
	stream->failed = !!tmc_etr_restart_hw(drvdata);
}

/*
 * Publish @size bytes and open the handle again, which also brings its free
 * space up to date. Returns false, with the handle closed, if the ring is gone.
 */
static bool tmc_stream_commit(struct tmc_stream_member *member,
			      unsigned long size)
{
	struct perf_output_handle *handle = member->handle;

	if (!handle->event)
		return false;

	etm_perf_output_end(handle, size);
	return perf_aux_output_begin(handle, member->event);
}

/*
 * Copy the newest trace that fits, and return its size.
 *
 * Loss is flagged as PARTIAL, since TRUNCATED tells a reader that the event has
 * stopped. The trace is the session's, whichever ring it goes to, and so is the
 * memory of having dropped some.
 */
static unsigned long tmc_stream_copy(struct tmc_drvdata *drvdata,
				     struct tmc_stream_member *member,
				     struct tmc_stream_buf *buf)
{
	struct perf_output_handle *handle = member->handle;
	struct etr_perf_buffer *ring = member->ring;
	struct tmc_stream *stream = ring->stream;
	unsigned long len = buf->etr_buf->len;
	unsigned long size = tmc_etr_copy_trace(ring, buf->etr_buf, handle->head,
						handle->size & tmc_get_memwidth_mask(drvdata));
	bool gap = buf->after_gap || size < len;

	etm_perf_count_lost(member->event, len - size);
	if (size < len)
		atomic_long_inc(&drvdata->stream_stats[TMC_STREAM_OVERRUNS]);

	if (!size) {
		if (!gap)
			return 0;

		/* Not each time, or a stalled reader's data ring fills up too */
		if (!READ_ONCE(stream->drop_shown))
			perf_aux_output_flag(handle, PERF_AUX_FLAG_PARTIAL);
		WRITE_ONCE(stream->drop_shown, true);
		WRITE_ONCE(stream->dropping, true);
		return 0;
	}

	if (gap || READ_ONCE(stream->dropping))
		perf_aux_output_flag(handle, PERF_AUX_FLAG_PARTIAL);
	WRITE_ONCE(stream->drop_shown, false);
	WRITE_ONCE(stream->dropping, false);

	/* The trace before aux_head: (B) in kernel/events/ring_buffer.c */
	smp_wmb();
	return size;
}

/* Copy a stopped buffer to this CPU's ring, and give the buffer back. */
static unsigned long tmc_stream_drain(struct tmc_drvdata *drvdata,
				      struct tmc_stream_member *member,
				      struct tmc_stream_buf *buf)
{
	bool has_ring = tmc_stream_commit(member, 0);
	bool lost = !has_ring && (buf->etr_buf->len || buf->after_gap);
	unsigned long size = 0;

	tmc_acquire_etr_buf(buf->etr_buf);
	if (has_ring)
		size = tmc_stream_copy(drvdata, member, buf);
	else
		etm_perf_count_lost(member->event, buf->etr_buf->len);

	tmc_recycle_etr_buf(buf->etr_buf);

	/* Done reading before the ETR writes: see tmc_stream_restart() */
	smp_store_release(&buf->draining, false);

	/* Some of it may have been other CPUs', whose rings are still there */
	if (lost) {
		guard(raw_spinlock)(&drvdata->spinlock);
		drvdata->stream->gap = true;
	}

	return size;
}

/* Keep to one ring while it has room, so that the trace stays in order. */
static struct tmc_stream_member *tmc_stream_pick_ring(struct tmc_stream *stream,
						      unsigned long len)
{
	struct tmc_stream_member *member, *best = NULL;

	list_for_each_entry(member, &stream->members, node) {
		if (!best || member->room > best->room)
			best = member;
		if (best->room >= len)
			break;
	}

	list_move(&best->node, &stream->members);
	return best;
}

static void tmc_stream_end_round(struct tmc_drvdata *drvdata)
{
	struct tmc_stream *stream = drvdata->stream;

	if (stream->nr_waiting == stream->nr_members) {
		struct tmc_stream_buf *buf = tmc_stream_stop(drvdata);

		tmc_stream_restart(drvdata);
		tmc_stream_pick_ring(stream, buf->etr_buf->len)->to_drain = buf;
		stream->paced_us = tmc_stream_pace(stream->paced_us,
						   ktime_us_delta(ktime_get(), stream->started),
						   buf->etr_buf->len, buf->etr_buf->size);
		tmc_stream_plan(stream);
		atomic_long_inc(&drvdata->stream_stats[TMC_STREAM_SWAPS]);
	} else {
		/* Let whatever is holding up the missing member run */
		stream->deadline = ktime_add_us(ktime_get(),
						min(stream->wait_us, stream->period_us / 4));
		stream->wait_us = min(2 * stream->wait_us, TMC_STREAM_MAX_WAIT_US);
		atomic_long_inc(&drvdata->stream_stats[TMC_STREAM_TIMEOUTS]);
	}

	WRITE_ONCE(stream->nr_waiting, 0);
	WRITE_ONCE(stream->round, stream->round + 1);
}

/*
 * Take part in a round, with this CPU's source held. It is ended by whichever
 * member first sees that all have come, or that time is up. Returns the next
 * deadline.
 */
static ktime_t tmc_stream_meet(struct tmc_stream_member *member)
{
	struct tmc_drvdata *drvdata = member->drvdata;
	struct tmc_stream *stream = member->ring->stream;
	unsigned int round;
	ktime_t give_up;

	scoped_guard(raw_spinlock, &drvdata->spinlock) {
		ktime_t now = ktime_get();

		/* The others gave up waiting for this CPU */
		if (ktime_before(now, stream->deadline))
			return stream->deadline;

		round = stream->round;
		give_up = ktime_add_us(now, stream->wait_us);
		member->room = member->handle->size;
		WRITE_ONCE(stream->nr_waiting, stream->nr_waiting + 1);
	}

	/* These reads only say when to look again under the lock */
	while (READ_ONCE(stream->round) == round &&
	       READ_ONCE(stream->nr_waiting) < READ_ONCE(stream->nr_members) &&
	       ktime_before(ktime_get(), give_up))
		cpu_relax();

	guard(raw_spinlock)(&drvdata->spinlock);
	if (stream->round == round)
		tmc_stream_end_round(drvdata);

	return stream->deadline;
}

/*
 * How long to leave the timer quiet, so that the workload runs however slow the
 * kernel is: getting out of the interrupt takes no longer than getting here.
 * The estimate rises slowly, so that one late arrival does not cause a wrap.
 */
static ktime_t tmc_stream_respite(struct tmc_stream_member *member)
{
	ktime_t late = ktime_sub(ktime_get(), hrtimer_get_expires(&member->timer));

	member->latency = max(min(late, member->latency + (member->latency >> 3)),
			      us_to_ktime(ETM_STREAM_PERIOD_MIN_US / 2));
	return member->latency;
}

static void tmc_stream_tick(struct irq_work *work)
{
	struct tmc_stream_member *member = this_cpu_ptr(&tmc_stream_member);
	struct perf_event *event = member->event;
	struct tmc_stream_buf *buf;
	ktime_t next, respite;
	int err;

	/* The event may have started on an idle CPU, with no switch to say so */
	if (member->drvdata && (event->attach_state & PERF_ATTACH_SCHED_CB))
		tmc_stream_set_cpu_state(is_idle_task(current) ? CORESIGHT_CPU_IDLE :
								 CORESIGHT_CPU_BUSY);

	/* It may have left since, or the timer was that of a dying CPU */
	if (!member->drvdata || member->resting)
		return;

	respite = tmc_stream_respite(member);
	if (!tmc_stream_commit(member, 0))
		goto stop;

	etm_perf_hold_source();
	next = tmc_stream_meet(member);
	err = etm_perf_release_source(event);

	buf = member->to_drain;
	member->to_drain = NULL;
	if (buf && !tmc_stream_commit(member, tmc_stream_drain(member->drvdata, member, buf)))
		goto stop;

	/* Flag it now, where it belongs. The next round tries the source again. */
	if (err) {
		perf_aux_output_flag(member->handle, PERF_AUX_FLAG_PARTIAL);
		if (!tmc_stream_commit(member, 0))
			goto stop;
	}

	next = max(next, ktime_add(ktime_get(), respite));
	hrtimer_start(&member->timer, next, HRTIMER_MODE_ABS_PINNED_HARD);
	return;

stop:
	/* This cannot wait: only an open handle keeps the session alive */
	event->pmu->stop(event, PERF_EF_UPDATE);
}

static DEFINE_PER_CPU(struct irq_work, tmc_stream_work) =
	IRQ_WORK_INIT_HARD(tmc_stream_tick);

/*
 * A round can outlast other timers. If it ran here, hrtimer_interrupt() could
 * take that for a hang and put off the next expiry, while the buffer wraps.
 */
static enum hrtimer_restart tmc_stream_expired(struct hrtimer *timer)
{
	irq_work_queue(this_cpu_ptr(&tmc_stream_work));
	return HRTIMER_NORESTART;
}

static void tmc_stream_arm(struct tmc_stream_member *member)
{
	hrtimer_start(&member->timer, member->ring->stream->deadline,
		      HRTIMER_MODE_ABS_PINNED_HARD);
}

static void tmc_stream_rearm(void *unused)
{
	struct tmc_stream_member *member = this_cpu_ptr(&tmc_stream_member);

	if (!member->drvdata || member->resting)
		return;

	guard(raw_spinlock)(&member->drvdata->spinlock);
	tmc_stream_arm(member);
}

static DEFINE_PER_CPU(call_single_data_t, tmc_stream_rearm_csd) =
	CSD_INIT(tmc_stream_rearm, NULL);

/* More sources than planned will fill the rest of the buffer sooner. */
static void tmc_stream_hasten(struct tmc_stream *stream)
{
	ktime_t now = ktime_get();
	s64 left_us = ktime_us_delta(stream->deadline, now);
	u32 load = tmc_stream_load(stream->nr_members, stream->nr_idle);
	struct tmc_stream_member *member;

	if (stream->fixed_us || load <= stream->load || left_us < ETM_STREAM_PERIOD_MIN_US)
		return;

	stream->deadline = ktime_add_us(now, tmc_stream_remainder(left_us, stream->load, load));
	stream->load = load;

	/* A call that is still pending will see the new deadline too */
	list_for_each_entry(member, &stream->members, node) {
		/* A call to this CPU would run at once, and want the lock */
		if (member->cpu == smp_processor_id())
			tmc_stream_arm(member);
		else
			smp_call_function_single_async(member->cpu,
						       &per_cpu(tmc_stream_rearm_csd, member->cpu));
	}
}

/* The first member starts the ETR, unless that has just been done. */
static void tmc_stream_enter(struct tmc_stream_member *member, bool started)
{
	struct tmc_stream *stream = member->ring->stream;

	lockdep_assert_held(&member->drvdata->spinlock);

	stream->nr_idle += member->idle;
	WRITE_ONCE(stream->nr_members, stream->nr_members + 1);
	if (stream->nr_members > 1) {
		tmc_stream_hasten(stream);
	} else {
		if (started) {
			stream->active = 0;
			stream->failed = false;
		} else {
			tmc_stream_restart(member->drvdata);
		}
		tmc_stream_plan(stream);
	}

	list_add_tail(&member->node, &stream->members);
	tmc_stream_arm(member);
}

/**
 * tmc_stream_join() - Make this CPU a member, before its source is enabled.
 * @drvdata: The ETR, whose reference count includes this CPU.
 * @ring: The event's AUX ring.
 * @handle: The event's open AUX transaction.
 *
 * Context: drvdata->spinlock is held.
 */
void tmc_stream_join(struct tmc_drvdata *drvdata, struct etr_perf_buffer *ring,
		     struct perf_output_handle *handle)
{
	struct tmc_stream_member *member = this_cpu_ptr(&tmc_stream_member);

	*member = (struct tmc_stream_member) {
		.cpu = smp_processor_id(),
		.drvdata = drvdata,
		.ring = ring,
		.handle = handle,
		.event = handle->event,
		.latency = member->latency,
	};
	/* The task that starts now may be over before trace is kept again */
	WRITE_ONCE(ring->stream->drop_shown, false);

	hrtimer_setup(&member->timer, tmc_stream_expired, CLOCK_MONOTONIC,
		      HRTIMER_MODE_ABS_PINNED_HARD);
	tmc_stream_enter(member, drvdata->csdev->refcnt == 1);
}

/*
 * Leaving, finding that this was the last member and stopping the ETR are one
 * step under the lock. Otherwise two CPUs could each leave the trace to the
 * other. Returns the buffer to drain if it was the last.
 */
static struct tmc_stream_buf *tmc_stream_leave(struct tmc_stream_member *member)
{
	struct tmc_drvdata *drvdata = member->drvdata;
	struct tmc_stream *stream = drvdata->stream;

	lockdep_assert_held(&drvdata->spinlock);

	if (member->resting)
		return NULL;

	/* Hotplug may have moved the timer, but its callback takes no lock */
	hrtimer_cancel(&member->timer);
	list_del(&member->node);
	stream->nr_idle -= member->idle;
	member->idle = false;
	WRITE_ONCE(stream->nr_members, stream->nr_members - 1);

	/* Otherwise its source is idle, so its trace is on the way without a flush */
	return stream->nr_members ? NULL : tmc_stream_stop(drvdata);
}

/**
 * tmc_stream_update_buffer() - Leave the session, after the source is disabled.
 * @drvdata: The ETR.
 *
 * Context: Interrupts are disabled. Not for AUX pause.
 * Return: The number of bytes added to this CPU's ring.
 */
unsigned long tmc_stream_update_buffer(struct tmc_drvdata *drvdata)
{
	struct tmc_stream_member *member = this_cpu_ptr(&tmc_stream_member);
	struct tmc_stream_buf *buf;

	scoped_guard(raw_spinlock, &drvdata->spinlock)
		buf = tmc_stream_leave(member);
	member->drvdata = NULL;

	return buf ? tmc_stream_drain(drvdata, member, buf) : 0;
}

/**
 * tmc_stream_disable() - Leave the session, if the event stopped with no update.
 * @drvdata: The ETR, in any mode.
 *
 * Context: drvdata->spinlock is held.
 */
void tmc_stream_disable(struct tmc_drvdata *drvdata)
{
	struct tmc_stream_member *member = this_cpu_ptr(&tmc_stream_member);
	struct tmc_stream_buf *buf;

	if (member->drvdata != drvdata)
		return;

	buf = tmc_stream_leave(member);
	member->drvdata = NULL;
	if (buf) {
		drvdata->stream->gap = buf->after_gap || buf->etr_buf->len;
		buf->etr_buf->len = 0;
		buf->draining = false;
	}
}

/* Returns false if the event cannot go on. */
static bool tmc_stream_rest(struct tmc_stream_member *member)
{
	struct tmc_drvdata *drvdata = member->drvdata;
	struct tmc_stream_buf *buf;

	/* Holding it also makes it start with a sync, whatever it has missed */
	etm_perf_hold_source();
	scoped_guard(raw_spinlock, &drvdata->spinlock)
		buf = tmc_stream_leave(member);
	member->resting = true;

	return !buf || tmc_stream_commit(member, tmc_stream_drain(drvdata, member, buf));
}

static void tmc_stream_wake(struct tmc_stream_member *member, bool idle)
{
	member->resting = false;
	member->idle = idle;
	scoped_guard(raw_spinlock, &member->drvdata->spinlock)
		tmc_stream_enter(member, false);

	if (etm_perf_release_source(member->event))
		perf_aux_output_flag(member->handle, PERF_AUX_FLAG_PARTIAL);
}

/**
 * tmc_stream_set_cpu_state() - Say what this CPU is doing.
 * @state: From now on.
 *
 * Context: Interrupts are disabled, and the CPU has a streaming event.
 */
void tmc_stream_set_cpu_state(enum coresight_cpu_state state)
{
	struct tmc_stream_member *member = this_cpu_ptr(&tmc_stream_member);
	struct tmc_stream *stream = member->ring->stream;
	struct perf_event *event = member->event;
	bool idle = state != CORESIGHT_CPU_BUSY;

	if (state == CORESIGHT_CPU_POWERED_DOWN || (idle && event->attr.exclude_kernel)) {
		if (!member->resting && !tmc_stream_rest(member))
			event->pmu->stop(event, PERF_EF_UPDATE);
		return;
	}

	if (member->resting)
		tmc_stream_wake(member, idle);
	if (idle == member->idle)
		return;

	guard(raw_spinlock)(&member->drvdata->spinlock);
	member->idle = idle;
	stream->nr_idle += idle ? 1 : -1;
	tmc_stream_hasten(stream);
}

/* Work outlives a member that leaves, and this module may go next. */
void tmc_stream_sync(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		irq_work_sync(per_cpu_ptr(&tmc_stream_work, cpu));
}
