// SPDX-License-Identifier: GPL-2.0
/*
 * The size of an AUX area that is written all the time, for a user whose locked
 * memory is limited.
 *
 * A user has perf_event_mlock_kb for each CPU, and each process has RLIMIT_MEMLOCK
 * on top of that. Large rings use up the first part. So take them only if they, or
 * another perf record's default rings, fit in the second part alone.
 */
#include "auxtrace-ring.h"

#include <limits.h>
#include <sys/resource.h>

#include <internal/lib.h>
#include <linux/kernel.h>
#include <perf/threadmap.h>

#include "cpumap.h"
#include "event.h"
#include "evlist.h"
#include "record.h"

/* The default for root */
#define LARGEST_AUX_SIZE	(4 << 20)
#define DEFAULT_AUX_SIZE	(128 << 10)
#define DEFAULT_DATA_SIZE	(256 << 10)

/* Call before the PMU's own defaults are applied. */
void auxtrace_ring__enlarge_default(struct evlist *evlist, struct record_opts *opts)
{
	u64 nr_cpus = cpu__max_present_cpu().cpu, nr_rings = nr_cpus;
	u64 data_size = DEFAULT_DATA_SIZE;
	struct rlimit limit;

	if (opts->auxtrace_mmap_pages || perf_event_paranoid_check(-1) ||
	    getrlimit(RLIMIT_MEMLOCK, &limit))
		return;

	if (opts->target.per_thread)
		nr_rings = perf_thread_map__nr(evlist__core(evlist)->threads);
	if (opts->mmap_pages != UINT_MAX)
		data_size = (u64)opts->mmap_pages * page_size;

	if (nr_cpus * (perf_event_mlock_kb_in_pages() + 1) * page_size > limit.rlim_cur)
		return;

	for (u64 size = LARGEST_AUX_SIZE; size > DEFAULT_AUX_SIZE; size /= 2) {
		if (nr_rings * (size + data_size + page_size) <= limit.rlim_cur) {
			opts->auxtrace_mmap_pages = size / page_size;
			opts->mmap_pages = data_size / page_size;
			return;
		}
	}
}
