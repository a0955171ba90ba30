// SPDX-License-Identifier: GPL-2.0
/*
 * Which of two perf sessions gets the hardware that both want.
 *
 * A CPU-wide event never lets go of its source. So it does not run beside
 * another session that follows a task, or that has the same CPU: the one with
 * the later ticket waits. A privileged session has its ticket for as long as it
 * has a ring. Any other gets one when it wants to trace, and loses it by leaving
 * the hardware alone, so that an idle event keeps nobody waiting. The same goes
 * for two sessions that have met at one source.
 *
 * A task's event lets go whenever the task is scheduled out, so such sessions
 * can take turns on a sink. But a newcomer that took it at every such moment
 * would cut holes in the older session's trace. So once two have collided, the
 * newer stays off while the oldest keeps using the sink.
 */

#include <linux/cleanup.h>
#include <linux/coresight.h>
#include <linux/jiffies.h>
#include <linux/mutex.h>
#include <linux/perf_event.h>
#include <linux/rculist.h>

#include "coresight-etm-perf.h"

/* How long after its last use a session keeps a ticket, or a contended sink */
#define ETM_SHARE_GRACE		HZ

/* Oldest session first, under RCU. The mutex also covers the rings' ->junior. */
static LIST_HEAD(etm_rings);
static DEFINE_MUTEX(etm_rings_mutex);

static atomic_t etm_nr_cpu_wide_rings;
static atomic_long_t etm_last_ticket;

static struct coresight_device *etm_ring_sink(struct etm_event_data *ring, int cpu)
{
	return coresight_get_sink(*per_cpu_ptr(ring->path, cpu));
}

static bool etm_rings_share_sink(struct etm_event_data *a, struct etm_event_data *b)
{
	int i, j;

	for_each_cpu(i, &a->mask) {
		for_each_cpu(j, &b->mask) {
			if (etm_ring_sink(a, i) == etm_ring_sink(b, j))
				return true;
		}
	}

	return false;
}

static bool etm_rings_exclude(struct etm_event_data *a, struct etm_event_data *b)
{
	if (a->session == b->session)
		return false;

	return a->share.cpu_wide != b->share.cpu_wide ||
	       (a->share.cpu_wide && cpumask_intersects(&a->mask, &b->mask));
}

static bool etm_ring_is_junior(struct etm_event_data *ring)
{
	struct etm_event_data *older;

	list_for_each_entry(older, &etm_rings, share.node) {
		if (older->session == ring->session)
			break;

		if (!etm_rings_exclude(older, ring) && etm_rings_share_sink(older, ring))
			return true;
	}

	return false;
}

static void etm_share_rank_from(struct etm_event_data *ring)
{
	list_for_each_entry_from(ring, &etm_rings, share.node)
		WRITE_ONCE(ring->share.junior, etm_ring_is_junior(ring));
}

static bool etm_session_is_privileged(struct etm_session *session)
{
	return session->user == ETM_USER_PRIVILEGED;
}

/* Call from mmap(), once the ring has its paths. */
void etm_share_add(struct etm_event_data *ring, struct perf_event *event)
{
	struct etm_session *session = ring->session;
	struct list_head *after = NULL;
	struct etm_event_data *other;

	ring->share.cpu_wide = !(event->attach_state & PERF_ATTACH_TASK);
	ring->share.listed = true;

	guard(mutex)(&etm_rings_mutex);

	/* Keep a session's rings together, so that it has one rank on every CPU */
	list_for_each_entry(other, &etm_rings, share.node) {
		if (other->session == session)
			after = &other->share.node;
	}

	if (!after) {
		after = etm_rings.prev;
		WRITE_ONCE(session->claim.ticket, etm_session_is_privileged(session) ?
			   atomic_long_inc_return(&etm_last_ticket) : 0);
	}

	atomic_add(ring->share.cpu_wide, &etm_nr_cpu_wide_rings);
	list_add_rcu(&ring->share.node, after);
	etm_share_rank_from(ring);
}

/* Call before the ring's paths are released, whether or not it was added. */
void etm_share_remove(struct etm_event_data *ring)
{
	struct etm_event_data *next;
	int cpu;

	if (!ring->share.listed)
		return;

	guard(mutex)(&etm_rings_mutex);

	for_each_cpu(cpu, &ring->mask)
		WRITE_ONCE(etm_ring_sink(ring, cpu)->perf_share.contended, false);

	next = list_next_entry(ring, share.node);
	list_del_rcu(&ring->share.node);
	atomic_sub(ring->share.cpu_wide, &etm_nr_cpu_wide_rings);
	etm_share_rank_from(next);
}

/*
 * The rest runs as events start and stop, with no lock. A race only decides
 * wrongly who goes next: the drivers keep sessions apart.
 */

static bool etm_within_grace(unsigned long since)
{
	return jiffies - since < ETM_SHARE_GRACE;
}

static bool etm_session_is_busy(struct etm_session *session)
{
	return atomic_read(&session->claim.nr_tracing) ||
	       etm_within_grace(READ_ONCE(session->claim.last_used));
}

/* Returns 0 if @session has no ticket, or has let it lapse. */
static unsigned long etm_session_ticket(struct etm_session *session)
{
	if (etm_session_is_privileged(session) || etm_session_is_busy(session))
		return READ_ONCE(session->claim.ticket);

	return 0;
}

static void etm_share_touch(struct etm_event_data *ring, struct coresight_device *sink)
{
	WRITE_ONCE(ring->session->claim.last_used, jiffies);
	if (!READ_ONCE(ring->share.junior))
		WRITE_ONCE(sink->perf_share.wanted, jiffies);
}

/* A privileged session that wants to trace does not queue behind other users. */
static bool etm_session_outranks(struct etm_session *a, struct etm_session *b)
{
	unsigned long ticket = etm_session_ticket(a);

	if (!ticket)
		return false;

	if (etm_session_is_privileged(a) != etm_session_is_privileged(b) &&
	    etm_session_is_busy(etm_session_is_privileged(a) ? a : b))
		return etm_session_is_privileged(a);

	return ticket < READ_ONCE(b->claim.ticket);
}

static bool etm_ring_is_outranked(struct etm_event_data *ring)
{
	int rival = READ_ONCE(ring->session->claim.rival);
	struct etm_event_data *other;

	if (!rival && !atomic_read(&etm_nr_cpu_wide_rings))
		return false;

	guard(rcu)();
	list_for_each_entry_rcu(other, &etm_rings, share.node) {
		if ((other->session->id == rival || etm_rings_exclude(ring, other)) &&
		    etm_session_outranks(other->session, ring->session))
			return true;
	}

	return false;
}

static void etm_session_queue(struct etm_session *session)
{
	if (!etm_session_ticket(session))
		WRITE_ONCE(session->claim.ticket, atomic_long_inc_return(&etm_last_ticket));
	WRITE_ONCE(session->claim.last_used, jiffies);
}

/* An event wants to trace into @ring. Returns whether it may try. */
bool etm_share_ask(struct etm_event_data *ring, struct coresight_device *sink)
{
	etm_session_queue(ring->session);

	/* Then it has no use for the sink, and must keep nobody off it */
	if (etm_ring_is_outranked(ring))
		return false;

	etm_share_touch(ring, sink);

	return !(READ_ONCE(ring->share.junior) && READ_ONCE(sink->perf_share.contended) &&
		 etm_within_grace(READ_ONCE(sink->perf_share.wanted)));
}

/* @rival wants the source that is tracing into @ring. Returns whether it gets it. */
bool etm_share_displace(struct etm_event_data *ring, struct etm_session *rival)
{
	if (rival == ring->session)
		return false;

	etm_session_queue(rival);
	if (!etm_session_outranks(rival, ring->session))
		return false;

	WRITE_ONCE(ring->session->claim.rival, rival->id);

	/* Not if the rival has no ring */
	return etm_ring_is_outranked(ring);
}

/* The path to @sink could not be enabled. */
void etm_share_refused(struct etm_event_data *ring, struct coresight_device *sink)
{
	if (coresight_get_mode(sink) == CS_MODE_PERF &&
	    READ_ONCE(sink->perf_share.session) != ring->session->id)
		WRITE_ONCE(sink->perf_share.contended, true);
}

void etm_share_started(struct etm_event_data *ring, struct coresight_device *sink)
{
	atomic_inc(&ring->session->claim.nr_tracing);
	WRITE_ONCE(sink->perf_share.session, ring->session->id);
}

void etm_share_stopped(struct etm_event_data *ring, struct coresight_device *sink)
{
	etm_share_touch(ring, sink);
	atomic_dec(&ring->session->claim.nr_tracing);
}
