// SPDX-License-Identifier: GPL-2.0
/*
 * Recording options for cs_etm/stream/.
 */
#include "cs-etm-stream.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include <linux/kernel.h>
#include <linux/string.h>

#include <api/fs/fs.h>
#include <internal/lib.h>

#include "../../../util/auxtrace-ring.h"
#include "../../../util/config.h"
#include "../../../util/debug.h"
#include "../../../util/evsel.h"
#include "../../../util/pmu.h"
#include "../../../util/record.h"
#include "cs-etm-plan.h"

/* The kernel's range for stream_period */
#define STREAM_PERIOD_MIN_US	100
#define STREAM_PERIOD_MAX_US	1000000

static void device_path(char *path, const char *device, const char *file)
{
	scnprintf(path, PATH_MAX, "%s/bus/coresight/devices/%s/%s", sysfs__mountpoint(),
		  device, file);
}

static bool is_streaming_etr(const struct cs_etm_sink *sink)
{
	char path[PATH_MAX];

	device_path(path, sink->name, "stream");
	return !access(path, F_OK);
}

/* There is only one reserved region */
static bool has_single_buffer(const struct cs_etm_sink *sink)
{
	char path[PATH_MAX];
	bool single;
	size_t size;
	char *mode;

	device_path(path, sink->name, "buf_mode_preferred");
	if (filename__read_str(path, &mode, &size))
		return false;

	single = strstarts(mode, "resrv");
	free(mode);
	return single;
}

/* The kernel's default is TRBE, and failing that an ETR. NULL if it is neither. */
static const struct cs_etm_sink *streaming_sink(const struct cs_etm_plan *plan, int cpu)
{
	const struct cs_etm_sink *etr = NULL;

	for (size_t i = 0; i < plan->topology.nr; i++) {
		const struct cs_etm_sink *sink = &plan->topology.sinks[i];

		if (!test_bit(cpu, sink->cpus.bits) || (plan->sink && plan->sink != sink))
			continue;
		if (cs_etm_sink__is_trbe(sink))
			return sink;
		if (!etr && is_streaming_etr(sink))
			etr = sink;
	}

	return etr;
}

const char *cs_etm_stream_explain_missing_term(const char *term)
{
	if (strcmp(term, "stream") && strcmp(term, "stream_period"))
		return NULL;

	return "streaming needs a kernel with CONFIG_CORESIGHT_TMC_ETR_STREAM";
}

bool cs_etm_streams(struct evsel *evsel)
{
	u64 stream = 0, period = 0;

	if (perf_pmu__has_format(evsel->pmu, "stream")) {
		evsel__get_config_val(evsel, "stream", &stream);
		evsel__get_config_val(evsel, "stream_period", &period);
	}

	return stream || period;
}

/* Returns NULL if nothing is known to be in the way. */
const char *cs_etm_stream_obstacle(struct evsel *evsel, const struct cs_etm_plan *plan,
				   const struct record_opts *opts)
{
	int cpu;

	if (!perf_pmu__has_format(evsel->pmu, "stream"))
		return "the kernel lacks CONFIG_CORESIGHT_TMC_ETR_STREAM";

	if (opts->auxtrace_snapshot_mode)
		return "snapshot mode (-S) keeps only the latest trace";

	for_each_set_bit(cpu, plan->traced.bits, MAX_NR_CPUS) {
		const struct cs_etm_sink *sink = streaming_sink(plan, cpu);
		char etmv3_file[64];

		if (!sink)
			return plan->sink ?
			       "streaming needs an ETR or a TRBE, and this sink is neither" :
			       "streaming needs an ETR or a TRBE, and a CPU has neither";

		if (has_single_buffer(sink))
			return "the ETR's buf_mode_preferred is resrv";

		scnprintf(etmv3_file, sizeof(etmv3_file), "cpu%d/mgmt/etmccer", cpu);
		if (perf_pmu__file_exists(evsel->pmu, etmv3_file))
			return "ETMv3 and PTM cannot be paused";
	}

	return NULL;
}

/*
 * Call before the AUX area gets its default size. The kernel makes these checks
 * too, but can only answer with an errno.
 */
int cs_etm_stream_options(struct evsel *evsel, const struct cs_etm_plan *plan,
			  struct record_opts *opts)
{
	const char *obstacle = cs_etm_stream_obstacle(evsel, plan, opts);
	const char *configured = perf_config_get("cs-etm.stream");
	u64 period;

	if (configured && perf_config_bool("cs-etm.stream", configured)) {
		if (obstacle)
			pr_debug("cs_etm: Not streaming: %s\n", obstacle);
		else
			evsel__set_config_if_unset(evsel, "stream", 1);
	}

	if (opts->lossless && !obstacle)
		evsel__set_config_if_unset(evsel, "stream", 1);

	if (opts->lossless && !cs_etm_streams(evsel)) {
		pr_err("cs_etm: Cannot use --lossless: %s\n", obstacle ?: "it needs stream=1");
		return -EINVAL;
	}

	if (!cs_etm_streams(evsel))
		return 0;

	if (evsel__get_config_val(evsel, "stream_period", &period))
		return -EINVAL;

	if (period && (period < STREAM_PERIOD_MIN_US || period > STREAM_PERIOD_MAX_US)) {
		pr_err("cs_etm: stream_period must be from %d to %d microseconds\n",
		       STREAM_PERIOD_MIN_US, STREAM_PERIOD_MAX_US);
		return -EINVAL;
	}

	if (obstacle) {
		pr_err("cs_etm: Cannot stream: %s\n", obstacle);
		return -EINVAL;
	}

	auxtrace_ring__enlarge_default(evsel->evlist, opts);
	return 0;
}

/* A record can take half the area, so the default of half is too late. */
void cs_etm_stream_set_watermark(struct evsel *evsel, const struct record_opts *opts)
{
	if (cs_etm_streams(evsel))
		evsel->core.attr.aux_watermark =
			min_t(u64, (u64)opts->auxtrace_mmap_pages * page_size / 8, UINT_MAX);
}
