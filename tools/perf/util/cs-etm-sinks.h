/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_CS_ETM_SINKS_H
#define __PERF_CS_ETM_SINKS_H

#include <limits.h>
#include <stdbool.h>
#include <linux/bitmap.h>
#include <linux/string.h>
#include <linux/types.h>

#include "../perf.h"

struct print_callbacks;

struct cs_etm_cpus {
	DECLARE_BITMAP(bits, MAX_NR_CPUS);
};

struct cs_etm_sink {
	char name[NAME_MAX + 1];
	u32 id;
	/* Those whose trace can reach it */
	struct cs_etm_cpus cpus;
};

/* This machine's CoreSight topology, as far as perf is concerned. */
struct cs_etm_sinks {
	struct cs_etm_sink *sinks;
	size_t nr;
	struct cs_etm_cpus with_etm;
	/* The kernel lists the CPUs, and allows for those that cannot trace */
	bool from_kernel;
};

int cs_etm_sinks__read(struct cs_etm_sinks *topology);
void cs_etm_sinks__exit(struct cs_etm_sinks *topology);
const struct cs_etm_sink *cs_etm_sinks__find(const struct cs_etm_sinks *topology, u32 id);
void cs_etm_sinks__print_events(const struct print_callbacks *print_cb, void *print_state);

/* "CPU 1" or "CPUs 0-2,5", as a struct so that it can be used in an argument list */
struct cs_etm_cpus_text {
	char text[256];
};

struct cs_etm_cpus_text cs_etm_cpus__text(const struct cs_etm_cpus *cpus);

static inline bool cs_etm_sink__is_trbe(const struct cs_etm_sink *sink)
{
	return strstarts(sink->name, "trbe");
}

static inline bool cs_etm_cpus__empty(const struct cs_etm_cpus *cpus)
{
	return bitmap_empty(cpus->bits, MAX_NR_CPUS);
}

#endif /* __PERF_CS_ETM_SINKS_H */
