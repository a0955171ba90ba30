// SPDX-License-Identifier: GPL-2.0
/*
 * Telling user space where trace is missing
 *
 * Each gap gets a flagged AUX record. If there is no room for a record, its
 * trace cannot be decoded and its flags are not seen, so the gap is owed: the
 * next record that has trace carries the flag.
 *
 * The CPUs that share a sink have a ring each, and any of them may get the
 * trace that follows a gap. So each ring of the session pays the debt once.
 */

#include <linux/export.h>
#include <linux/perf_event.h>

#include "coresight-etm-perf.h"

/**
 * etm_perf_output_end() - Give @size bytes of trace to user space.
 * @handle: An open handle, which this closes.
 * @size: May be 0.
 *
 * The event stays enabled, even if the handle is flagged as truncated.
 *
 * Return: 0, or an error if user space will not see this record.
 */
int etm_perf_output_end(struct perf_output_handle *handle, unsigned long size)
{
	/* Safe past the handle: unmapping stops this CPU's event first */
	struct etm_event_data *ring = perf_get_aux(handle);
	unsigned int gaps = atomic_read(&ring->session->unflagged_gaps);
	struct perf_event *event = handle->event;
	int ret;

	if (size && ring->flagged_gaps != gaps) {
		perf_aux_output_flag(handle, PERF_AUX_FLAG_PARTIAL);
		ring->flagged_gaps = gaps;
	}

	ret = perf_aux_output_commit(handle, size);
	if (!ret)
		return 0;

	etm_perf_count_lost(event, size);
	if (event->cpu == -1)
		ring->flagged_gaps = gaps - 1;
	else
		atomic_inc(&ring->session->unflagged_gaps);

	return ret;
}
EXPORT_SYMBOL_GPL(etm_perf_output_end);

/* Write an empty record with @flags, for an event that is not tracing. */
int etm_perf_flag_gap(struct perf_event *event, u64 flags)
{
	struct perf_output_handle handle;

	/* Between one ring and the next, an event has none for a grace period */
	if (!READ_ONCE((event->parent ?: event)->rb))
		return -EINVAL;

	/* Then the ring has the trace, and it cannot be opened twice */
	if (etm_perf_ring_is_open(event))
		return 0;

	if (!perf_aux_output_begin(&handle, event))
		return -EINVAL;

	perf_aux_output_flag(&handle, flags);
	etm_perf_output_end(&handle, 0);
	return 0;
}
