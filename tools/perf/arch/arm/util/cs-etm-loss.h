/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_CS_ETM_LOSS_H
#define __PERF_CS_ETM_LOSS_H

#include "cs-etm-plan.h"

struct evlist;
struct evsel;
struct record_opts;
union perf_event;

/* How many AUX records said that trace was lost, by cause */
struct cs_etm_loss {
	/* The sink's buffer or the AUX area filled up: without streaming, and with */
	unsigned long truncated;
	unsigned long partial;
	/* A TRBE did, which may be either */
	unsigned long trbe_filled;
	/* The size of the largest that was truncated */
	u64 largest_truncated;
	/* Records truncated to nothing, as when the AUX area is full */
	unsigned long nothing_kept;
	/* An event had to wait for the hardware */
	unsigned long busy;
	/* The CPUs that have sent a trace ID */
	struct cs_etm_cpus started;
	/* Where the task ran but could not be traced */
	struct cs_etm_cpus untraced;
	bool any_trace;
};

void cs_etm_loss__count(struct cs_etm_loss *loss, const struct cs_etm_plan *plan,
			struct evlist *evlist, union perf_event *event);
void cs_etm_loss__print(const struct cs_etm_loss *loss, struct evsel *evsel,
			const struct cs_etm_plan *plan, const struct record_opts *opts);

#endif /* __PERF_CS_ETM_LOSS_H */
