/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_CS_ETM_PLAN_H
#define __PERF_CS_ETM_PLAN_H

#include "../../../util/cs-etm-sinks.h"

struct evsel;
struct record_opts;

/**
 * struct cs_etm_plan - Where a recording can trace.
 * @topology: The machine.
 * @sink: The sink that the user named, or NULL for each CPU's default.
 * @traced: The CPUs that are in the recording and have a way to a sink.
 * @described: The CPUs whose ETM registers go in the file.
 */
struct cs_etm_plan {
	struct cs_etm_sinks topology;
	const struct cs_etm_sink *sink;
	struct cs_etm_cpus traced;
	struct cs_etm_cpus described;
};

int cs_etm_plan__make(struct cs_etm_plan *plan, struct evsel *evsel, struct record_opts *opts);
int cs_etm_plan__check_size(const struct cs_etm_plan *plan, const struct record_opts *opts);
int cs_etm_plan__apply(const struct cs_etm_plan *plan, struct evsel *evsel,
		       struct evsel *tracking, struct record_opts *opts);
void cs_etm_plan__explain(const struct cs_etm_plan *plan, const struct cs_etm_cpus *cpus,
			  const char *prefix);

#endif /* __PERF_CS_ETM_PLAN_H */
