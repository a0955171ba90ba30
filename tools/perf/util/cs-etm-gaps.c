// SPDX-License-Identifier: GPL-2.0
/*
 * Places where CoreSight trace is missing. Most are known from the AUX records
 * before decoding starts, and wait in a list until the decoder gets there.
 */
#include "cs-etm-gaps.h"

#include <errno.h>
#include <stdlib.h>

#include <linux/bitops.h>
#include <linux/list_sort.h>
#include <linux/string.h>

#include "auxtrace.h"
#include "perf.h"
#include "session.h"

static const struct {
	const char *message;
	/* What follows --itrace=e- to hide it */
	unsigned int flag;
} causes[] = {
	[CS_ETM_GAP_LOST]	= { "Lost trace data", AUXTRACE_ERR_FLG_DATA_LOST },
	[CS_ETM_GAP_OVERFLOW]	= { "Trace unit overflow", AUXTRACE_ERR_FLG_OVERFLOW },
	[CS_ETM_GAP_BUSY]	= { "Trace hardware in use", AUXTRACE_ERR_FLG_DATA_LOST },
	[CS_ETM_GAP_UNTRACED_CPU] = { "No trace from this CPU", AUXTRACE_ERR_FLG_DATA_LOST },
	[CS_ETM_GAP_UNDECODABLE] = { "Trace could not be decoded", 0 },
	[CS_ETM_GAP_NO_IMAGE]	= { "No image of the code", 0 },
	[CS_ETM_GAP_WRONG_IMAGE] = { "Image has the wrong build ID", 0 },
	[CS_ETM_GAP_UNKNOWN_TASK] = { "Unknown task", 0 },
	[CS_ETM_GAP_CODE_IN_DOUBT] = { "Code was replaced at about this time", 0 },
};

int cs_etm_gap__report(const struct cs_etm_gap *gap, struct perf_session *session,
		       const struct itrace_synth_opts *opts)
{
	union perf_event event;

	if (!opts->errors || (opts->error_minus_flags & causes[gap->cause].flag))
		return 0;

	if (opts->cpu_bitmap && gap->cpu >= 0 && gap->cpu < MAX_NR_CPUS &&
	    !test_bit(gap->cpu, opts->cpu_bitmap))
		return 0;

	auxtrace_synth_error(&event.auxtrace_error, PERF_AUXTRACE_ERROR_ITRACE, gap->cause,
			     gap->cpu, gap->pid, gap->tid, gap->ip, causes[gap->cause].message,
			     gap->time);
	return perf_session__deliver_synth_event(session, &event, NULL);
}

int cs_etm_gaps__add(struct list_head *gaps, const struct cs_etm_gap *gap)
{
	struct cs_etm_gap *copy = memdup(gap, sizeof(*gap));

	if (!copy)
		return -ENOMEM;

	list_add_tail(&copy->list, gaps);
	return 0;
}

static int compare_gaps(void *priv __maybe_unused, const struct list_head *a,
			const struct list_head *b)
{
	return list_entry(a, struct cs_etm_gap, list)->time >
	       list_entry(b, struct cs_etm_gap, list)->time;
}

void cs_etm_gaps__sort(struct list_head *gaps)
{
	list_sort(NULL, gaps, compare_gaps);
}

void cs_etm_gaps__free(struct list_head *gaps)
{
	struct cs_etm_gap *gap, *next;

	list_for_each_entry_safe(gap, next, gaps, list) {
		list_del(&gap->list);
		free(gap);
	}
}
