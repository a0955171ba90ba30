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
 * If its event follows a task and excludes the kernel, a member returns from its
 * timer at once, and the task waits on its way back to user space. If the task
 * sleeps there, the CPU leaves the session like any other whose task has gone.
 * The last member to come or to leave changes buffers, and wakes those tasks.
 *
 * Other members have to spin. One that has interrupts disabled may be waiting
 * for one that is in the round, as in stop_machine(). The spin therefore times
 * out, and the members carry on in the same buffer and try again.
 *
 * A CPU that traces only user space rests while it is idle: it holds its source
 * and leaves the session. One that traces the kernel has to stay, since an
 * interrupt could come during a swap. It rests only while it is powered down,
 * when it would be too slow to come to a round.
 *
 * drvdata->spinlock protects the session and the ETR's registers. No CPU waits
 * for another, or copies, with it held.
 */

#include <linux/cleanup.h>
#include <linux/coresight.h>
#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/list.h>
#include <linux/minmax.h>
#include <linux/percpu.h>
#include <linux/perf_event.h>
#include <linux/perf_stall.h>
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

#define TMC_STREAM_MAX_LOSSLESS_QUIET_US	200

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
 * @in_round:	Its source is held for @round, which may be over.
 * @round:	The last round that it came to.
 * @ring:	The AUX ring's pages, and its session.
 * @handle:	The event's open AUX transaction.
 * @event:	The event, which @handle forgets when it is closed.
 * @timer:	Brings the CPU to each round.
 * @armed:	When @timer was last set for a deadline that may have passed.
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
	bool				in_round;
	unsigned int			round;
	struct etr_perf_buffer		*ring;
	struct perf_output_handle	*handle;
	struct perf_event		*event;
	struct hrtimer			timer;
	ktime_t				armed;
	ktime_t				latency;
	unsigned long			room;
	struct tmc_stream_buf		*to_drain;
};

static DEFINE_PER_CPU(struct tmc_stream_member, tmc_stream_member);

static size_t tmc_stream_paced_size(struct tmc_stream *stream)
{
	return min_t(size_t, stream->bufs[0].etr_buf->size, TMC_STREAM_MAX_PACED_SIZE);
}

static u32 tmc_stream_choose_period(struct tmc_stream *stream)
{
	size_t size = min_t(size_t, stream->bufs[0].etr_buf->size, TMC_STREAM_MAX_BURST_SIZE);

	/* It has a promise to keep, whatever the user chose and however late the timer is */
	if (stream->lossless)
		return tmc_stream_period(stream->fixed_us ?: stream->paced_us, size - size / 4,
					 stream->load);

	return stream->fixed_us ?: tmc_stream_period(stream->paced_us, size, stream->load);
}

/* Under drvdata->spinlock: could one more CPU fill a buffer within the shortest period? */
bool tmc_stream_is_crowded(struct tmc_stream *stream)
{
	size_t size = stream->bufs[0].etr_buf->size;

	return stream->nr_members &&
	       (size_t)tmc_stream_load(stream->nr_members + 1, 0) * ETM_STREAM_PERIOD_MIN_US >
	       size - size / 4;
}

/* Start a period. */
static void tmc_stream_plan(struct tmc_stream *stream)
{
	ktime_t now = ktime_get();

	stream->load = tmc_stream_load(stream->nr_members, stream->nr_idle);
	stream->period_us = tmc_stream_choose_period(stream);
	if (stream->failed)
		stream->period_us = TMC_STREAM_RETRY_US;
	stream->wait_us = TMC_STREAM_MIN_WAIT_US;
	stream->started = now;
	stream->deadline = ktime_add_us(now, stream->period_us);
}

static size_t tmc_stream_level(struct tmc_drvdata *drvdata)
{
	return (size_t)readl_relaxed(drvdata->base + TMC_CBUFLEVEL) * 4;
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
		size_t level = tmc_stream_level(drvdata);
		u32 status;

		/* The formatter may have been stopped early, by a trigger */
		lost = readl_relaxed(drvdata->base + TMC_FFSR) & TMC_FFSR_FT_STOPPED;
		tmc_flush_and_stop(drvdata);
		status = readl_relaxed(drvdata->base + TMC_STS);

		if (status & BIT(TMC_STS_TMCREADY_BIT))
			tmc_sync_etr_buf(drvdata);
		else
			lost = true;

		/* It is undefined in scatter-gather mode. A flush adds a little. */
		if (etr_buf->len && etr_buf->mode != ETR_MODE_ETR_SG)
			stream->has_level = level && etr_buf->len - level < SZ_4K;

		/* Or a memory error, or a pointer that is not in the buffer */
		lost |= etr_buf->full || (status & TMC_STS_MEMERR) ||
			(!etr_buf->len && tmc_read_rrp(drvdata) != tmc_read_rwp(drvdata));
	}
	CS_LOCK(drvdata->base);

	if (etr_buf->full)
		atomic_long_inc(&drvdata->stream_stats[TMC_STREAM_WRAPS]);

	stream->paced_us = tmc_stream_pace(stream->paced_us,
					   ktime_us_delta(ktime_get(), stream->started),
					   etr_buf->len, tmc_stream_paced_size(stream));

	buf->after_gap = lost || stream->gap;
	buf->draining = true;
	stream->gap = false;
	return buf;
}

/* Members finish their copy before the next round, but a CPU that has left may not have. */
static bool tmc_stream_is_free(struct tmc_stream *stream, unsigned int index)
{
	/* Pairs with the release in tmc_stream_drain() */
	return !smp_load_acquire(&stream->bufs[index].draining);
}

/* Under drvdata->spinlock: whether a CPU has to wait before it can join. */
bool tmc_stream_lacks_buffer(struct tmc_stream *stream)
{
	return !tmc_stream_is_free(stream, 0) && !tmc_stream_is_free(stream, 1);
}

/* Capture into a free buffer, which the caller knows there is, or set ->failed. */
static void tmc_stream_restart(struct tmc_drvdata *drvdata)
{
	struct tmc_stream *stream = drvdata->stream;
	struct tmc_stream_buf *buf;

	if (tmc_stream_is_free(stream, !stream->active))
		WRITE_ONCE(stream->active, !stream->active);
	buf = &stream->bufs[stream->active];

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

	/* Done reading before the ETR writes: see tmc_stream_is_free() */
	smp_store_release(&buf->draining, false);
	perf_stall_wake();

	/* Some of it may have been other CPUs', whose rings are still there */
	if (lost) {
		guard(raw_spinlock)(&drvdata->spinlock);
		drvdata->stream->gap = true;
	}

	return size;
}

/*
 * Keep to one ring while it has room, so that the trace stays in order. Another
 * CPU can be given the copy only if it is spinning.
 */
static struct tmc_stream_member *tmc_stream_pick_ring(struct tmc_stream_member *self,
						      unsigned long len)
{
	struct tmc_stream *stream = self->ring->stream;
	struct tmc_stream_member *member, *best = NULL;

	list_for_each_entry(member, &stream->members, node) {
		if (member != self && etm_perf_may_stall(member->event))
			continue;
		if (!best || member->room > best->room)
			best = member;
		if (best->room >= len)
			break;
	}

	list_move(&best->node, &stream->members);
	return best;
}

static void tmc_stream_swap(struct tmc_stream_member *member)
{
	struct tmc_drvdata *drvdata = member->drvdata;
	struct tmc_stream *stream = drvdata->stream;
	struct tmc_stream_buf *buf = tmc_stream_stop(drvdata);

	tmc_stream_restart(drvdata);
	tmc_stream_pick_ring(member, buf->etr_buf->len)->to_drain = buf;
	tmc_stream_plan(stream);
	atomic_long_inc(&drvdata->stream_stats[TMC_STREAM_SWAPS]);
}

/* Let whatever is holding up the missing member run, and for most of the time. */
static void tmc_stream_put_off(struct tmc_drvdata *drvdata)
{
	struct tmc_stream *stream = drvdata->stream;

	stream->deadline = ktime_add_us(ktime_get(), 2 * stream->wait_us);
	stream->wait_us = min(2 * stream->wait_us, TMC_STREAM_MAX_WAIT_US);
	atomic_long_inc(&drvdata->stream_stats[TMC_STREAM_TIMEOUTS]);
}

/* Count this CPU in, with its source held, unless the others gave up waiting for it. */
static void tmc_stream_arrive(struct tmc_stream_member *member)
{
	struct tmc_stream *stream = member->ring->stream;

	etm_perf_hold_source();
	member->in_round = true;

	guard(raw_spinlock)(&member->drvdata->spinlock);
	if (ktime_before(ktime_get(), stream->deadline)) {
		member->round = stream->round - 1;
		return;
	}

	member->round = stream->round;
	member->room = member->handle->size;
	WRITE_ONCE(stream->nr_waiting, stream->nr_waiting + 1);
}

/* This takes no lock, and so only says when to look again with it. */
static bool tmc_stream_must_wait(struct tmc_stream_member *member)
{
	struct tmc_stream *stream = member->ring->stream;

	return READ_ONCE(stream->round) == member->round &&
	       (READ_ONCE(stream->nr_waiting) < READ_ONCE(stream->nr_members) ||
		!tmc_stream_is_free(stream, !READ_ONCE(stream->active)));
}

/*
 * A round is ended by whichever member first sees that all have come, or that
 * time is up. Returns true if this CPU's round is over.
 */
static bool tmc_stream_end_round(struct tmc_stream_member *member, bool give_up)
{
	struct tmc_stream *stream = member->ring->stream;

	guard(raw_spinlock)(&member->drvdata->spinlock);
	if (stream->round != member->round)
		return true;

	if (!tmc_stream_must_wait(member))
		tmc_stream_swap(member);
	else if (give_up)
		tmc_stream_put_off(member->drvdata);
	else
		return false;

	WRITE_ONCE(stream->nr_waiting, 0);
	WRITE_ONCE(stream->round, stream->round + 1);
	perf_stall_wake();
	return true;
}

static void tmc_stream_spin(struct tmc_stream_member *member)
{
	ktime_t give_up = ktime_add_us(ktime_get(), READ_ONCE(member->ring->stream->wait_us));

	while (tmc_stream_must_wait(member) && ktime_before(ktime_get(), give_up))
		cpu_relax();

	tmc_stream_end_round(member, true);
}

/* Trace again after a round, and copy if it falls to this CPU. */
static void tmc_stream_resume(struct tmc_stream_member *member)
{
	struct tmc_stream_buf *buf = member->to_drain;
	struct perf_event *event = member->event;
	int err = etm_perf_release_source(event);
	ktime_t next;

	member->in_round = false;
	member->to_drain = NULL;
	if (buf && !tmc_stream_commit(member, tmc_stream_drain(member->drvdata, member, buf)))
		goto stop;

	/* Flag it now, where it belongs. The next round tries the source again. */
	if (err) {
		perf_aux_output_flag(member->handle, PERF_AUX_FLAG_PARTIAL);
		if (!tmc_stream_commit(member, 0))
			goto stop;
	}

	if (etm_perf_should_yield(event)) {
		etm_perf_restart(event);
		return;
	}

	scoped_guard(raw_spinlock, &member->drvdata->spinlock)
		next = member->ring->stream->deadline;
	next = max(next, ktime_add(ktime_get(), member->latency));
	hrtimer_start(&member->timer, next, HRTIMER_MODE_ABS_PINNED_HARD);
	return;

stop:
	/* This cannot wait: only an open handle keeps the session alive */
	event->pmu->stop(event, PERF_EF_UPDATE);
}

/**
 * tmc_stream_stall() - Say whether this CPU's task is waiting for a round.
 * @give_up: It has waited too long.
 *
 * Context: Interrupts are disabled, and the CPU has a streaming event.
 */
bool tmc_stream_stall(bool give_up)
{
	struct tmc_stream_member *member = this_cpu_ptr(&tmc_stream_member);

	if (!member->in_round)
		return false;
	if (!tmc_stream_end_round(member, give_up))
		return true;

	tmc_stream_resume(member);
	return false;
}

/*
 * How long to leave the timer quiet, so that the workload runs however slow the
 * kernel is: getting out of the interrupt takes no longer than getting here.
 * The estimate rises slowly, so that one late arrival does not cause a wrap.
 */
static void tmc_stream_measure_latency(struct tmc_stream_member *member)
{
	ktime_t late = ktime_get() - max(hrtimer_get_expires(&member->timer), member->armed);

	/* A host that keeps stopping this CPU must not cost a lossless event its trace */
	if (member->ring->stream->lossless)
		late = min(late, us_to_ktime(TMC_STREAM_MAX_LOSSLESS_QUIET_US));

	member->latency = max(min(late, member->latency + (member->latency >> 3)),
			      us_to_ktime(ETM_STREAM_PERIOD_MIN_US / 2));
}

static void tmc_stream_tick(struct irq_work *work)
{
	struct tmc_stream_member *member = this_cpu_ptr(&tmc_stream_member);
	struct perf_event *event = member->event;

	/* The event may have started on an idle CPU, with no switch to say so */
	if (member->drvdata && (event->attach_state & PERF_ATTACH_SCHED_CB))
		tmc_stream_set_cpu_state(is_idle_task(current) ? CORESIGHT_CPU_IDLE :
								 CORESIGHT_CPU_BUSY);

	/* It may have left since, or the timer was that of a dying CPU */
	if (!member->drvdata || member->resting)
		return;

	tmc_stream_measure_latency(member);
	if (!member->in_round) {
		if (!tmc_stream_commit(member, 0)) {
			event->pmu->stop(event, PERF_EF_UPDATE);
			return;
		}
		tmc_stream_arrive(member);
	}

	if (!etm_perf_may_stall(event))
		tmc_stream_spin(member);
	if (!tmc_stream_stall(false))
		return;

	/* The task may be in the kernel for long, and this the last member left */
	perf_stall_request(event);
	hrtimer_start(&member->timer, ktime_add_us(ktime_get() + member->latency,
						   TMC_STREAM_MIN_WAIT_US),
		      HRTIMER_MODE_ABS_PINNED_HARD);
}

static DEFINE_PER_CPU(struct irq_work, tmc_stream_work) =
	IRQ_WORK_INIT_HARD(tmc_stream_tick);

/*
 * Move the deadline if only the allowance for a burst set it, and the buffer is
 * nearly empty. Returns true if no round is due.
 */
static bool tmc_stream_postpone(struct tmc_stream_member *member)
{
	struct tmc_stream *stream = member->ring->stream;
	ktime_t now;

	guard(raw_spinlock)(&member->drvdata->spinlock);

	/* A timer that is late and starts again may be taken for a hang */
	now = ktime_get();
	if (ktime_us_delta(now, hrtimer_get_expires(&member->timer)) > stream->period_us)
		return false;

	if (!ktime_before(now, stream->deadline)) {
		if (stream->nr_waiting || stream->fixed_us || stream->failed ||
		    !stream->has_level || stream->period_us >= stream->paced_us ||
		    ktime_us_delta(now, stream->started) >= TMC_STREAM_MAX_ADAPTIVE_US ||
		    tmc_stream_level(member->drvdata) >= tmc_stream_paced_size(stream) / 8)
			return false;

		/* The other seven eighths have to last */
		stream->load = tmc_stream_load(stream->nr_members, stream->nr_idle);
		stream->period_us = tmc_stream_choose_period(stream);
		stream->deadline = ktime_add_us(now, stream->period_us - stream->period_us / 8);
	}

	hrtimer_set_expires(&member->timer, max(stream->deadline, now + member->latency));
	return true;
}

/*
 * A round can outlast other timers. If it ran here, hrtimer_interrupt() could
 * take that for a hang and put off the next expiry, while the buffer wraps.
 */
static enum hrtimer_restart tmc_stream_expired(struct hrtimer *timer)
{
	struct tmc_stream_member *member = this_cpu_ptr(&tmc_stream_member);

	/* Not for the timer of a dying CPU, which that may be cancelling under the lock */
	if (timer == &member->timer && !member->resting && !member->in_round &&
	    tmc_stream_postpone(member))
		return HRTIMER_RESTART;

	irq_work_queue(this_cpu_ptr(&tmc_stream_work));
	return HRTIMER_NORESTART;
}

static void tmc_stream_arm(struct tmc_stream_member *member)
{
	member->armed = ktime_get();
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

	if ((stream->fixed_us && !stream->lossless) || load <= stream->load ||
	    left_us < (stream->lossless ? 1 : ETM_STREAM_PERIOD_MIN_US))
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
static struct tmc_stream_buf *tmc_stream_leave(struct tmc_stream_member *member, bool cancel)
{
	struct tmc_drvdata *drvdata = member->drvdata;
	struct tmc_stream *stream = drvdata->stream;
	bool in_round = member->in_round && member->round == stream->round;

	lockdep_assert_held(&drvdata->spinlock);

	/* Hotplug may have moved the timer, but then its callback takes no lock */
	if (cancel)
		hrtimer_cancel(&member->timer);
	if (member->resting)
		return NULL;

	list_del(&member->node);
	stream->nr_idle -= member->idle;
	member->idle = false;
	if (in_round)
		WRITE_ONCE(stream->nr_waiting, stream->nr_waiting - 1);
	member->in_round = false;
	WRITE_ONCE(stream->nr_members, stream->nr_members - 1);

	/* Its source is idle, so its trace is on the way without a flush */
	if (stream->nr_members)
		return NULL;

	if (in_round)
		atomic_long_inc(&drvdata->stream_stats[TMC_STREAM_SWAPS]);
	return tmc_stream_stop(drvdata);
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
		buf = tmc_stream_leave(member, true);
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

	buf = tmc_stream_leave(member, true);
	member->drvdata = NULL;
	if (buf) {
		drvdata->stream->gap = buf->after_gap || buf->etr_buf->len;
		buf->etr_buf->len = 0;
		buf->draining = false;
	}
}

/*
 * Returns false if the event cannot go on.
 *
 * A CPU that is powering down may have shut its clock event device down, and so
 * leaves its timer to expire. It also holds a lock that every such CPU needs. So
 * the last member, which keeps nobody waiting, stays rather than copy.
 */
static bool tmc_stream_rest(struct tmc_stream_member *member, bool powering_down)
{
	struct tmc_drvdata *drvdata = member->drvdata;
	struct tmc_stream_buf *buf;

	if (powering_down && READ_ONCE(member->ring->stream->nr_members) == 1)
		return true;

	/* Holding it also makes it start with a sync, whatever it has missed */
	etm_perf_hold_source();
	scoped_guard(raw_spinlock, &drvdata->spinlock)
		buf = tmc_stream_leave(member, !powering_down);
	member->resting = true;

	return !buf || tmc_stream_commit(member, tmc_stream_drain(drvdata, member, buf));
}

/* Returns false if the event had to start afresh, so that @member is not its any more. */
static bool tmc_stream_wake(struct tmc_stream_member *member, bool idle)
{
	scoped_guard(raw_spinlock, &member->drvdata->spinlock) {
		member->resting = tmc_stream_lacks_buffer(member->ring->stream);
		if (!member->resting) {
			member->idle = idle;
			tmc_stream_enter(member, false);
		}
	}

	/* That waits for a buffer, and flags a gap if none comes */
	if (member->resting) {
		etm_perf_restart(member->event);
		return false;
	}

	if (etm_perf_release_source(member->event))
		perf_aux_output_flag(member->handle, PERF_AUX_FLAG_PARTIAL);
	return true;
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
		if (!member->resting &&
		    !tmc_stream_rest(member, state == CORESIGHT_CPU_POWERED_DOWN))
			event->pmu->stop(event, PERF_EF_UPDATE);
		return;
	}

	if (member->resting && !tmc_stream_wake(member, idle))
		return;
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
