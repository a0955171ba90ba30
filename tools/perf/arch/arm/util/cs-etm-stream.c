// SPDX-License-Identifier: GPL-2.0
/*
 * Recording options for cs_etm/stream/.
 */
#include "cs-etm-stream.h"

#include <errno.h>
#include <glob.h>
#include <limits.h>

#include <linux/kernel.h>
#include <linux/list.h>
#include <linux/string.h>

#include <api/fs/fs.h>
#include <internal/lib.h>

#include "../../../util/debug.h"
#include "../../../util/evsel.h"
#include "../../../util/evsel_config.h"
#include "../../../util/pmu.h"
#include "../../../util/record.h"

/* The kernel's range for stream_period */
#define STREAM_PERIOD_MIN_US	100
#define STREAM_PERIOD_MAX_US	1000000

static bool device_exists(const char *pattern, const char *file)
{
	char path[PATH_MAX];
	glob_t found;

	scnprintf(path, sizeof(path), "%s/bus/coresight/devices/%s/%s",
		  sysfs__mountpoint(), pattern, file);
	if (glob(path, 0, NULL, &found))
		return false;

	globfree(&found);
	return true;
}

/* TRBE always streams. Other sinks that can have a directory to show for it. */
static int check_sink(struct evsel *evsel)
{
	struct evsel_config_term *term;

	list_for_each_entry(term, &evsel->config_terms, list) {
		if (term->type != EVSEL__CONFIG_TERM_DRV_CFG)
			continue;

		if (strstarts(term->val.str, "trbe") || device_exists(term->val.str, "stream"))
			return 0;

		pr_err("cs_etm: Cannot stream from sink %s: streaming needs an ETR\n",
		       term->val.str);
		return -EINVAL;
	}

	if (device_exists("trbe*", "") || device_exists("*", "stream"))
		return 0;

	pr_err("cs_etm: Streaming needs an ETR, and this system has none\n");
	return -EINVAL;
}

/*
 * Call once the size of the AUX area is settled. The kernel makes these checks
 * too, but can only answer with an errno, and at mmap only with ENOMEM.
 */
int cs_etm_stream_options(struct evsel *evsel, const struct record_opts *opts)
{
	u64 stream, period;

	if (!perf_pmu__has_format(evsel->pmu, "stream"))
		return 0;

	if (evsel__get_config_val(evsel, "stream", &stream) ||
	    evsel__get_config_val(evsel, "stream_period", &period))
		return -EINVAL;

	if (!stream && !period)
		return 0;

	if (period && (period < STREAM_PERIOD_MIN_US || period > STREAM_PERIOD_MAX_US)) {
		pr_err("cs_etm: stream_period must be from %d to %d microseconds\n",
		       STREAM_PERIOD_MIN_US, STREAM_PERIOD_MAX_US);
		return -EINVAL;
	}

	if (opts->auxtrace_snapshot_mode) {
		pr_err("cs_etm: Cannot stream in snapshot mode (-S), which keeps only the latest trace\n");
		return -EINVAL;
	}

	/* A record can take half the area, so the default of half is too late */
	evsel->core.attr.aux_watermark =
		min_t(u64, (u64)opts->auxtrace_mmap_pages * page_size / 8, UINT_MAX);

	return check_sink(evsel);
}
