// SPDX-License-Identifier: GPL-2.0
/*
 * Streaming sessions: which AUX rings share one, and its capture buffers.
 */

#include <linux/cleanup.h>
#include <linux/coresight.h>
#include <linux/list.h>
#include <linux/log2.h>
#include <linux/perf_event.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "coresight-etm-perf.h"
#include "coresight-tmc.h"
#include "coresight-tmc-stream.h"
#include "coresight-tmc-stream-period.h"

/* Give up, rather than shrink the capture buffers below this */
#define TMC_STREAM_MIN_BUF_SIZE		SZ_512K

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

		/* There is only one reserved region */
		if (etr_buf->mode == ETR_MODE_RESRV)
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
	/*
	 * Half the ring each, so that a full one fits beside the last. Large
	 * ones give up a little, to pay for the second scatter-gather table.
	 */
	size_t pages = DIV_ROUND_UP(nr_pages, 2) - nr_pages / 512;
	struct tmc_stream *stream = kzalloc_node(sizeof(*stream), GFP_KERNEL, node);

	if (!stream)
		return NULL;

	while (!tmc_stream_alloc_bufs(drvdata, stream, pages << PAGE_SHIFT, node)) {
		pages = roundup_pow_of_two(pages) / 2;
		if (pages << PAGE_SHIFT < TMC_STREAM_MIN_BUF_SIZE) {
			kfree(stream);
			return NULL;
		}
	}

	INIT_LIST_HEAD(&stream->node);
	INIT_LIST_HEAD(&stream->members);
	stream->paced_us = TMC_STREAM_FIRST_US;
	return stream;
}

static struct tmc_stream *tmc_stream_find(struct tmc_drvdata *drvdata,
					  int owner, u32 fixed_us, bool lossless)
{
	struct tmc_stream *stream;

	list_for_each_entry(stream, &drvdata->streams, node) {
		if (stream->owner == owner && stream->fixed_us == fixed_us &&
		    stream->lossless == lossless)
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
	bool lossless = event->attr.lossless;
	bool per_cpu = event->cpu != -1;
	struct tmc_stream *stream;

	/*
	 * Only half of the ring is sure to be free. A CPU may copy one buffer to it
	 * at a swap, and then the other as it leaves to wait for room.
	 */
	if (lossless)
		nr_pages /= 2;

	guard(mutex)(&drvdata->idr_mutex);

	stream = per_cpu ? tmc_stream_find(drvdata, ring->pid, fixed_us, lossless) : NULL;
	if (!stream) {
		stream = tmc_stream_alloc(drvdata, nr_pages,
					  per_cpu ? cpu_to_node(event->cpu) : NUMA_NO_NODE);
		if (!stream)
			return ERR_PTR(-ENOMEM);

		stream->owner = ring->pid;
		stream->fixed_us = fixed_us;
		stream->lossless = lossless;
		if (per_cpu)
			list_add(&stream->node, &drvdata->streams);
	} else if (!tmc_etr_ring_may_pin(DIV_ROUND_UP(nr_pages, 2), stream->bufs[0].etr_buf) ||
		   (lossless && stream->bufs[0].etr_buf->size >> PAGE_SHIFT > nr_pages / 2)) {
		return ERR_PTR(-ENOMEM);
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
	scoped_guard(mutex, &drvdata->idr_mutex) {
		if (--stream->users)
			return;
		list_del(&stream->node);
	}

	tmc_stream_sync();
	tmc_stream_free_bufs(stream);
	kfree(stream);
}
