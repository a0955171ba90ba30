/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_ARM_CS_ETM_STREAM_H
#define __PERF_ARM_CS_ETM_STREAM_H

#include <stdbool.h>

struct cs_etm_plan;
struct evsel;
struct record_opts;

const char *cs_etm_stream_explain_missing_term(const char *term);
bool cs_etm_streams(struct evsel *evsel);
const char *cs_etm_stream_obstacle(struct evsel *evsel, const struct cs_etm_plan *plan,
				   const struct record_opts *opts);
int cs_etm_stream_options(struct evsel *evsel, const struct cs_etm_plan *plan,
			  struct record_opts *opts);
void cs_etm_stream_set_watermark(struct evsel *evsel, const struct record_opts *opts);

#endif
