// SPDX-License-Identifier: GPL-2.0
/*
 * Which decoder takes a piece of trace, and on how many threads.
 */
#include "cs-etm-choice.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include <linux/kernel.h>

#include "auxtrace.h"
#include "config.h"
#include "cs-etm-decoder/cs-etm-native.h"
#include "cs-etm-decoder/cs-etm-opencsd.h"
#include "cs-etm-decoder/cs-etm-quick.h"
#include "cs-etm-decoder/cs-etm-unit.h"
#include "debug.h"

/* The main thread follows the program, and more than this would only wait for it */
#define DEFAULT_MAX_THREADS	3
#define MAX_THREADS		64

static int read_decoder(struct cs_etm_choice *choice, const char *value)
{
	static const char * const names[] = {
		[CS_ETM_DECODER_AUTO] = "auto",
		[CS_ETM_DECODER_NATIVE] = "native",
		[CS_ETM_DECODER_OPENCSD] = "opencsd",
	};

	for (size_t i = 0; value && i < ARRAY_SIZE(names); i++) {
		if (!strcmp(value, names[i])) {
			choice->decoder = i;
			return 0;
		}
	}

	pr_err("cs-etm.decoder must be auto, native or opencsd, not '%s'\n", value ?: "");
	return -1;
}

static int read_key(const char *key, const char *value, void *data)
{
	struct cs_etm_choice *choice = data;
	char *end = NULL;
	long nr;

	if (!strcmp(key, "cs-etm.decoder"))
		return read_decoder(choice, value);
	if (strcmp(key, "core.decode-threads"))
		return 0;

	nr = value ? strtol(value, &end, 10) : -1;
	if (nr < 0 || nr > MAX_THREADS || end == value || *end) {
		pr_err("%s must be from 0 to %d, not '%s'\n", key, MAX_THREADS, value ?: "");
		return -1;
	}

	choice->nr_threads = nr;
	return 0;
}

int cs_etm_choice__read(struct cs_etm_choice *choice)
{
	cpu_set_t cpus;

	if (perf_config(read_key, choice))
		return -EINVAL;

	if (!choice->nr_threads && !sched_getaffinity(0, sizeof(cpus), &cpus))
		choice->nr_threads = min(CPU_COUNT(&cpus), DEFAULT_MAX_THREADS);
	choice->nr_threads = choice->nr_threads ?: DEFAULT_MAX_THREADS;
	return 0;
}

struct cs_etm_backend *cs_etm_choice__new_backend(struct cs_etm_choice *choice,
						  const struct itrace_synth_opts *opts,
						  const struct cs_etm_unit *unit,
						  const struct cs_etm_segments *segments)
{
	const char *obstacle = cs_etm_native__obstacle(unit, segments);

	if (unit->protocol >= CS_ETM_V4) {
		if (!opts->branches && !opts->instructions && !opts->cycles)
			return cs_etm_quick__new(unit, CS_ETM_GLANCE_NONE);
		if (opts->quick)
			return cs_etm_quick__new(unit, opts->quick > 1 ? CS_ETM_GLANCE_SYNCS :
									 CS_ETM_GLANCE_ALL);
	} else if (opts->quick) {
		pr_warning_once("CS ETM Trace: --itrace=q needs ETMv4 or ETE, and has no effect\n");
	}

	if (choice->decoder == CS_ETM_DECODER_OPENCSD)
		return cs_etm_opencsd__new(unit);
	if (!obstacle)
		return cs_etm_native__new(unit);

	if (choice->decoder == CS_ETM_DECODER_NATIVE) {
		pr_err("CS ETM Trace: cs-etm.decoder is native, but the trace has %s\n", obstacle);
		return NULL;
	}

	if (obstacle != choice->last_obstacle)
		pr_debug("CS ETM Trace: Using OpenCSD for CPU %d, since its trace has %s\n",
			 unit->cpu, obstacle);
	choice->last_obstacle = obstacle;
	return cs_etm_opencsd__new(unit);
}
