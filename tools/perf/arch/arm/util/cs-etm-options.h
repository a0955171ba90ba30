/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_CS_ETM_OPTIONS_H
#define __PERF_CS_ETM_OPTIONS_H

#include <stdbool.h>

struct cs_etm_plan;
struct evsel;

int cs_etm_check_options(struct evsel *evsel, const struct cs_etm_plan *plan);

#endif /* __PERF_CS_ETM_OPTIONS_H */
