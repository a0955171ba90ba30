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
 * drvdata->spinlock protects the session and the ETR's registers. Members
 * neither wait for a round nor copy with it held.
 */

#include <linux/cleanup.h>
#include <linux/coresight.h>
#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/list.h>
#include <linux/math64.h>
#include <linux/minmax.h>
#include <linux/percpu.h>
#include <linux/perf_event.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/smp.h>

#include "coresight-etm-perf.h"
#include "coresight-priv.h"
#include "coresight-tmc.h"
#include "coresight-tmc-stream.h"

/* Give up, rather than shrink the capture buffers below this */
#define TMC_STREAM_MIN_BUF_SIZE		SZ_512K

/* The burst to allow for: twice the average of a 2 GHz core */
#define TMC_STREAM_PEAK_BYTES_PER_US	512
/* Limits the size of one copy, which is made with interrupts disabled */
#define TMC_STREAM_MAX_ADAPTIVE_US	10000

/* How long members wait for each other. It doubles with each time-out. */
#define TMC_STREAM_MIN_WAIT_US		100
#define TMC_STREAM_MAX_WAIT_US		3200

/**
 * struct tmc_stream_buf - One of a session's two capture buffers.
 * @etr_buf:	The memory, and once stopped, where the trace is in it.
 * @after_gap:	Trace was lost between the previous buffer and this one's.
 * @draining:	Being copied to a ring. Cleared without the lock.
 */
struct tmc_stream_buf {
	struct etr_buf	*etr_buf;
	bool		after_gap;
	bool		draining;
};

/**
 * struct tmc_stream - A streaming session.
 * @node:	In drvdata->streams, unless the session is for one thread.
 * @users:	Number of AUX rings in the session, under drvdata->idr_mutex.
 * @owner:	The PID that opened the events.
 * @fixed_us:	The period that the user chose, or 0 to adapt it.
 * @bufs:	The capture buffers.
 * @active:	Index of the buffer that the ETR was last given.
 * @failed:	The ETR did not start on that buffer.
 * @gap:	Trace was lost, and the next buffer to be stopped must say so.
 * @members:	The CPUs that are tracing.
 * @nr_members:	Length of @members.
 * @nr_planned:	How many members @deadline allows for.
 * @nr_waiting:	How many members are in the round, with their sources held.
 * @round:	Incremented to end a round.
 * @period_us:	The current period.
 * @wait_us:	The time-out of the next round.
 * @started:	When the active buffer began to fill.
 * @deadline:	When the next round is due.
 */
struct tmc_stream {
	struct list_head	node;
	unsigned int		users;
	pid_t			owner;
	u32			fixed_us;

	struct tmc_stream_buf	bufs[2];
	unsigned int		active;
	bool			failed;
	bool			gap;

	struct list_head	members;
	unsigned int		nr_members;
	unsigned int		nr_planned;
	unsigned int		nr_waiting;
	unsigned int		round;

	u32			period_us;
	u32			wait_us;
	ktime_t			started;
	ktime_t			deadline;
};

/**
 * struct tmc_stream_member - A CPU's part in a session.
 * @node:	In the session's list of members.
 * @cpu:	The CPU.
 * @drvdata:	The ETR, or NULL if the CPU is not a member. Only the CPU itself
 *		uses this, with interrupts disabled.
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
	struct etr_perf_buffer		*ring;
	struct perf_output_handle	*handle;
	struct perf_event		*event;
	struct hrtimer			timer;
	ktime_t				latency;
	unsigned long			room;
	struct tmc_stream_buf		*to_drain;
};

static DEFINE_PER_CPU(struct tmc_stream_member, tmc_stream_member);

/* Aim to fill a quarter of a buffer, going by the period that has just ended. */
static void tmc_stream_adapt(struct tmc_stream *stream, struct etr_buf *filled)
{
	u64 elapsed_us = ktime_us_delta(ktime_get(), stream->started);
	u64 ideal_us = div64_u64(elapsed_us * (filled->size / 4), filled->len ?: 1);

	/* Shorten it at once, but lengthen it slowly: programs come in bursts */
	stream->period_us = min_t(u64, ideal_us, stream->period_us + stream->period_us / 8);
}

/*
 * Start a period. A quiet spell says nothing about what comes next, so allow
 * for every member at its peak rate, as far as the shortest period permits.
 */
static void tmc_stream_plan(struct tmc_stream *stream)
{
	size_t size = stream->bufs[0].etr_buf->size;
	u32 safe_us = size / (TMC_STREAM_PEAK_BYTES_PER_US * stream->nr_members);
	ktime_t now = ktime_get();

	stream->period_us = stream->fixed_us ?:
			    clamp(min(stream->period_us, safe_us),
				  ETM_STREAM_PERIOD_MIN_US, TMC_STREAM_MAX_ADAPTIVE_US);
	stream->nr_planned = stream->nr_members;
	stream->wait_us = TMC_STREAM_MIN_WAIT_US;
	stream->started = now;
	stream->deadline = ktime_add_us(now, stream->period_us);
}

/* Push what is on its way into the buffer, and keep capturing. */
static void tmc_stream_flush(struct tmc_drvdata *drvdata)
{
	u32 ffcr = readl_relaxed(drvdata->base + TMC_FFCR);
	u32 no_stop = ffcr & ~TMC_FFCR_STOP_ON_FLUSH;

	CS_UNLOCK(drvdata->base);
	writel_relaxed(no_stop, drvdata->base + TMC_FFCR);
	writel_relaxed(no_stop | BIT(TMC_FFCR_FLUSHMAN_BIT),
		       drvdata->base + TMC_FFCR);
	if (coresight_timeout(&drvdata->csdev->access, TMC_FFCR,
			      TMC_FFCR_FLUSHMAN_BIT, 0))
		drvdata->stream->gap = true;
	else
		writel_relaxed(ffcr, drvdata->base + TMC_FFCR);
	CS_LOCK(drvdata->base);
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
		WRITE_ONCE(stream->failed, true);
		return;
	}

	/* The only way from Stopped to Running is through Disabled */
	CS_UNLOCK(drvdata->base);
	tmc_disable_hw(drvdata);
	CS_LOCK(drvdata->base);

	drvdata->etr_buf = buf->etr_buf;
	WRITE_ONCE(stream->failed, !!__tmc_etr_enable_hw(drvdata));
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

	perf_aux_output_end(handle, size);
	if (!perf_aux_output_begin(handle, member->event))
		return false;

	/* An inherited event follows its parent's PERF_EVENT_IOC_SET_OUTPUT */
	if (etm_perf_sink_config(handle) != member->ring) {
		perf_aux_output_end(handle, 0);
		return false;
	}

	return true;
}

/*
 * Copy the newest trace that fits, and return its size.
 *
 * Loss is flagged as PARTIAL. TRUNCATED would have the core disable the event,
 * and so lose more, although the ETR is running and the reader may catch up.
 */
static unsigned long tmc_stream_copy(struct tmc_drvdata *drvdata,
				     struct tmc_stream_member *member,
				     struct tmc_stream_buf *buf)
{
	struct perf_output_handle *handle = member->handle;
	struct etr_perf_buffer *ring = member->ring;
	struct etr_buf *etr_buf = buf->etr_buf;
	unsigned long len = etr_buf->len;
	unsigned long size = len <= handle->size ?
			     len : handle->size & tmc_get_memwidth_mask(drvdata);
	bool gap = buf->after_gap || size < len;

	if (size < len)
		atomic_long_inc(&drvdata->stream_stats[TMC_STREAM_OVERRUNS]);

	if (!size) {
		/* Say it once, or a stalled reader's data ring fills up too */
		if (gap && !ring->dropping)
			perf_aux_output_flag(handle, PERF_AUX_FLAG_PARTIAL);
		ring->dropping |= !!len;
		return 0;
	}

	tmc_etr_sync_perf_buffer(ring, etr_buf, handle->head,
				 etr_buf->offset + len - size, size);

	if (gap)
		perf_aux_output_flag(handle, PERF_AUX_FLAG_PARTIAL);

	/*
	 * Trace that starts in mid-stream needs a barrier. It goes in the ring:
	 * a dirty line in the capture buffer could overwrite later trace.
	 */
	if (etr_buf->full || size < len) {
		unsigned long page = (handle->head >> PAGE_SHIFT) % ring->nr_pages;

		coresight_insert_barrier_packet(ring->pages[page] +
						offset_in_page(handle->head));
	}
	ring->dropping = false;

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
	unsigned long size = has_ring ? tmc_stream_copy(drvdata, member, buf) : 0;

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
		tmc_stream_adapt(stream, buf->etr_buf);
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

	/* It may have left since, or the timer was that of a dying CPU */
	if (!member->drvdata)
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

	/* Hardware that does not start is left alone until the next sched-in */
	if (err || READ_ONCE(member->ring->stream->failed)) {
		perf_aux_output_flag(member->handle, PERF_AUX_FLAG_PARTIAL);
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

	if (!member->drvdata)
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
	struct tmc_stream_member *member;

	if (stream->fixed_us || stream->nr_members <= stream->nr_planned ||
	    left_us < ETM_STREAM_PERIOD_MIN_US)
		return;

	stream->deadline = ktime_add_us(now, (u32)left_us * stream->nr_planned /
					     stream->nr_members);
	stream->nr_planned = stream->nr_members;

	/* A call that is still pending will see the new deadline too */
	list_for_each_entry(member, &stream->members, node)
		smp_call_function_single_async(member->cpu,
					       per_cpu_ptr(&tmc_stream_rearm_csd, member->cpu));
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
	struct tmc_stream *stream = ring->stream;

	lockdep_assert_held(&drvdata->spinlock);

	WRITE_ONCE(stream->nr_members, stream->nr_members + 1);
	if (stream->nr_members > 1) {
		tmc_stream_hasten(stream);
	} else {
		/*
		 * Either the caller has just enabled the ETR, or the last member
		 * stopped it and has yet to drop its reference.
		 */
		if (drvdata->csdev->refcnt == 1) {
			stream->active = 0;
			stream->failed = false;
		} else {
			tmc_stream_restart(drvdata);
		}
		tmc_stream_plan(stream);
	}

	*member = (struct tmc_stream_member) {
		.cpu = smp_processor_id(),
		.drvdata = drvdata,
		.ring = ring,
		.handle = handle,
		.event = handle->event,
		.latency = member->latency,
	};
	list_add_tail(&member->node, &stream->members);
	hrtimer_setup(&member->timer, tmc_stream_expired, CLOCK_MONOTONIC,
		      HRTIMER_MODE_ABS_PINNED_HARD);
	tmc_stream_arm(member);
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

	/* Hotplug may have moved the timer, but its callback takes no lock */
	hrtimer_cancel(&member->timer);
	list_del(&member->node);
	member->drvdata = NULL;
	WRITE_ONCE(stream->nr_members, stream->nr_members - 1);

	if (!stream->nr_members)
		return tmc_stream_stop(drvdata);

	/* This CPU's links are about to close, with its last trace behind them */
	tmc_stream_flush(drvdata);
	return NULL;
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
	if (buf) {
		drvdata->stream->gap = buf->after_gap || buf->etr_buf->len;
		buf->draining = false;
	}
}

static void tmc_stream_free_bufs(struct tmc_stream *stream)
{
	for (int i = 0; i < ARRAY_SIZE(stream->bufs); i++) {
		if (stream->bufs[i].etr_buf)
			tmc_free_etr_buf(stream->bufs[i].etr_buf);
		stream->bufs[i].etr_buf = NULL;
	}
}

static bool tmc_stream_alloc_bufs(struct tmc_drvdata *drvdata,
				  struct tmc_stream *stream, size_t size, int node)
{
	for (int i = 0; i < ARRAY_SIZE(stream->bufs); i++) {
		struct etr_buf *etr_buf = tmc_alloc_etr_buf(drvdata, size, 0, node, NULL);

		if (IS_ERR(etr_buf))
			goto fail;
		stream->bufs[i].etr_buf = etr_buf;

		/*
		 * A CATU is given one table for as long as it is enabled, and
		 * there is only one reserved region.
		 */
		if (etr_buf->mode == ETR_MODE_CATU || etr_buf->mode == ETR_MODE_RESRV)
			goto fail;
	}
	return true;

fail:
	tmc_stream_free_bufs(stream);
	return false;
}

static struct tmc_stream *tmc_stream_alloc(struct tmc_drvdata *drvdata,
					   int nr_pages, int node)
{
	/* Half the ring each, so that a full one fits beside the last */
	size_t size = (size_t)DIV_ROUND_UP(nr_pages, 2) << PAGE_SHIFT;
	struct tmc_stream *stream = kzalloc_node(sizeof(*stream), GFP_KERNEL, node);

	if (!stream)
		return NULL;

	while (!tmc_stream_alloc_bufs(drvdata, stream, size, node)) {
		size /= 2;
		if (size < TMC_STREAM_MIN_BUF_SIZE) {
			kfree(stream);
			return NULL;
		}
	}

	INIT_LIST_HEAD(&stream->node);
	INIT_LIST_HEAD(&stream->members);
	stream->period_us = TMC_STREAM_MAX_ADAPTIVE_US;
	return stream;
}

static struct tmc_stream *tmc_stream_find(struct tmc_drvdata *drvdata,
					  pid_t owner, u32 fixed_us)
{
	struct tmc_stream *stream;

	list_for_each_entry(stream, &drvdata->streams, node) {
		if (stream->owner == owner && stream->fixed_us == fixed_us)
			return stream;
	}

	return NULL;
}

/**
 * tmc_stream_get() - Add an AUX ring to a session, which may be a new one.
 * @drvdata: The ETR.
 * @ring: The ring, whose ->stream is set.
 * @event: The event that the ring was mapped for.
 * @nr_pages: The size of the ring.
 *
 * One owner's per-CPU events share a session if their periods agree. An event
 * that follows a thread has one to itself, as its ring is for that thread alone.
 *
 * Return: The buffer to enable the ETR with, or an error pointer.
 */
struct etr_buf *tmc_stream_get(struct tmc_drvdata *drvdata,
			       struct etr_perf_buffer *ring,
			       struct perf_event *event, int nr_pages)
{
	u32 fixed_us = ATTR_CFG_GET_FLD(&event->attr, stream_period);
	pid_t owner = task_pid_nr(event->owner);
	bool per_cpu = event->cpu != -1;
	struct tmc_stream *stream;

	guard(mutex)(&drvdata->idr_mutex);

	stream = per_cpu ? tmc_stream_find(drvdata, owner, fixed_us) : NULL;
	if (!stream) {
		stream = tmc_stream_alloc(drvdata, nr_pages,
					  per_cpu ? cpu_to_node(event->cpu) : NUMA_NO_NODE);
		if (!stream)
			return ERR_PTR(-ENOMEM);

		stream->owner = owner;
		stream->fixed_us = fixed_us;
		if (per_cpu)
			list_add(&stream->node, &drvdata->streams);
	}

	stream->users++;
	ring->stream = stream;
	return stream->bufs[0].etr_buf;
}

/**
 * tmc_stream_put() - Undo tmc_stream_get(), once the ring's events have stopped.
 * @drvdata: The ETR that was passed to tmc_stream_get().
 * @stream: The session.
 */
void tmc_stream_put(struct tmc_drvdata *drvdata, struct tmc_stream *stream)
{
	int cpu;

	scoped_guard(mutex, &drvdata->idr_mutex) {
		if (--stream->users)
			return;
		list_del(&stream->node);
	}

	/* Work outlives a member that leaves, and this module may go next */
	for_each_possible_cpu(cpu)
		irq_work_sync(per_cpu_ptr(&tmc_stream_work, cpu));

	tmc_stream_free_bufs(stream);
	kfree(stream);
}

static ssize_t tmc_stream_show(struct device *dev, char *buf, enum tmc_stream_stat stat)
{
	struct tmc_drvdata *drvdata = dev_get_drvdata(dev->parent);

	return sysfs_emit(buf, "%lu\n", atomic_long_read(&drvdata->stream_stats[stat]));
}

#define TMC_STREAM_COUNTER(name, stat)						\
static ssize_t name##_show(struct device *dev, struct device_attribute *attr,	\
			   char *buf)						\
{										\
	return tmc_stream_show(dev, buf, stat);					\
}										\
static DEVICE_ATTR_RO(name)

TMC_STREAM_COUNTER(swaps, TMC_STREAM_SWAPS);
TMC_STREAM_COUNTER(timeouts, TMC_STREAM_TIMEOUTS);
TMC_STREAM_COUNTER(wraps, TMC_STREAM_WRAPS);
TMC_STREAM_COUNTER(overruns, TMC_STREAM_OVERRUNS);

static struct attribute *tmc_stream_attrs[] = {
	&dev_attr_swaps.attr,
	&dev_attr_timeouts.attr,
	&dev_attr_wraps.attr,
	&dev_attr_overruns.attr,
	NULL,
};

const struct attribute_group tmc_stream_group = {
	.name = "stream",
	.attrs = tmc_stream_attrs,
};
