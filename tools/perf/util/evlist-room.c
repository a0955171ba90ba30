// SPDX-License-Identifier: GPL-2.0
/* Tell, before they are opened, whether events fit the descriptors and memory. */

#include "evlist-room.h"

#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <api/fs/fs.h>
#include <api/io_dir.h>
#include <internal/lib.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include <perf/threadmap.h>

#include "cap.h"
#include "event.h"
#include "evlist.h"
#include "evsel.h"
#include "evsel_config.h"
#include "perf-sys.h"
#include "record.h"

/* For the output file, pipes and the like, which come after the events */
#define SPARE_FDS 32

/* The mappings that a CPU can have */
enum ring { RING_DATA, RING_OVERWRITE, RING_AUX, RING_SIDE_BAND, NR_RINGS };

/* One kind of them. With -C, the tracking event still has rings on every CPU. */
struct rings {
	struct perf_cpu_map *cpus;
	size_t size;
};

static size_t nr_open_fds(void)
{
	struct io_dir dir;
	size_t nr = 0;

	io_dir__init(&dir, open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
	if (dir.dirfd < 0)
		return 0;

	while (io_dir__readdir(&dir))
		nr++;

	close(dir.dirfd);
	return nr;
}

static bool has_fds(size_t nr, char *reason, size_t size)
{
	struct rlimit limit, wanted;

	nr += nr_open_fds() + SPARE_FDS;
	if (getrlimit(RLIMIT_NOFILE, &limit) || nr <= limit.rlim_max)
		return true;

	/* Only try: a workload is still to inherit the limit. */
	wanted = (struct rlimit){ .rlim_cur = limit.rlim_cur, .rlim_max = nr };
	if (!setrlimit(RLIMIT_NOFILE, &wanted)) {
		setrlimit(RLIMIT_NOFILE, &limit);
		return true;
	}

	scnprintf(reason, size,
		  "with them perf needs %zu file descriptors, and 'ulimit -Hn' is %llu",
		  nr, (unsigned long long)limit.rlim_max);
	return false;
}

static u64 available_memory(void)
{
	unsigned long long kb = UINT64_MAX / SZ_1K;
	char path[PATH_MAX], line[128];
	FILE *meminfo;

	scnprintf(path, sizeof(path), "%s/meminfo", procfs__mountpoint());
	meminfo = fopen(path, "r");
	if (meminfo) {
		while (fgets(line, sizeof(line), meminfo) &&
		       sscanf(line, "MemAvailable: %llu", &kb) != 1)
			;
		fclose(meminfo);
	}

	return kb * SZ_1K;
}

static void *map_dummy_ring(struct perf_cpu cpu, size_t size)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
		.exclude_kernel = 1,
	};
	int fd = sys_perf_event_open(&attr, 0, cpu.cpu, -1, PERF_FLAG_FD_CLOEXEC);
	void *ring;

	if (fd < 0)
		return MAP_FAILED;

	ring = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
	close(fd);
	return ring;
}

/* The user's other sessions share the allowance, so only the kernel can tell. */
static bool maps_all(const struct rings *rings)
{
	struct mapping {
		void *base;
		size_t size;
	} *mappings;
	size_t nr = 0;
	bool ok = true;

	for (int i = 0; i < NR_RINGS; i++)
		nr += perf_cpu_map__nr(rings[i].cpus);

	mappings = calloc(nr, sizeof(*mappings));
	if (!mappings)
		return false;

	nr = 0;
	for (int i = 0; ok && i < NR_RINGS; i++) {
		struct perf_cpu cpu;
		unsigned int idx;

		if (!rings[i].size)
			continue;

		perf_cpu_map__for_each_cpu(cpu, idx, rings[i].cpus) {
			void *base = map_dummy_ring(cpu, rings[i].size);

			ok = base != MAP_FAILED;
			if (!ok)
				break;
			mappings[nr++] = (struct mapping){ base, rings[i].size };
		}
	}

	while (nr--)
		munmap(mappings[nr].base, mappings[nr].size);

	free(mappings);
	return ok;
}

/* Events that differ in this cannot share a ring. */
static bool mixes_directions(struct evlist *evlist, const struct record_opts *opts)
{
	bool seen[2] = {};
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		struct evsel_config_term *term = evsel__get_config_term(evsel, OVERWRITE);

		seen[term ? term->val.overwrite : opts->overwrite] = true;
	}

	return seen[false] && seen[true];
}

/* CAP_PERFMON is not enough. */
bool may_lock_any_amount(void)
{
	return perf_event_paranoid() < 0 || perf_cap__capable(CAP_IPC_LOCK);
}

/* Fill in @rings, and return their total size. */
static u64 plan_rings(struct evlist *evlist, const struct record_opts *opts, struct rings *rings)
{
	struct perf_evlist *core = evlist__core(evlist);
	size_t allowance = evlist__mmap_size(UINT_MAX);
	u64 total = 0;

	for (int i = 0; i < NR_RINGS; i++)
		rings[i] = (struct rings){ .cpus = core->all_cpus };
	if (core->has_user_cpus) {
		rings[RING_AUX].cpus = core->user_requested_cpus;
		rings[RING_SIDE_BAND].cpus = core->user_requested_cpus;
	}

	rings[RING_DATA].size = evlist__mmap_size(opts->mmap_pages);
	if (mixes_directions(evlist, opts))
		rings[RING_OVERWRITE].size = rings[RING_DATA].size;
	if (opts->auxtrace_mmap_pages)
		rings[RING_AUX].size = evlist__mmap_size(opts->auxtrace_mmap_pages);

	/* Beyond their allowance, offline CPUs take from what the side band needs. */
	if (!opts->no_bpf_event &&
	    rings[RING_DATA].size + rings[RING_OVERWRITE].size + rings[RING_AUX].size > allowance)
		rings[RING_SIDE_BAND].size = allowance;

	for (int i = 0; i < NR_RINGS; i++)
		total += (u64)rings[i].size * perf_cpu_map__nr(rings[i].cpus);

	return total;
}

bool evlist__can_lock(struct evlist *evlist, const struct record_opts *opts)
{
	struct rings rings[NR_RINGS];
	u64 total = plan_rings(evlist, opts, rings);
	struct rlimit limit;

	return may_lock_any_amount() || getrlimit(RLIMIT_MEMLOCK, &limit) ||
	       total <= limit.rlim_cur || maps_all(rings);
}

static bool has_memory(struct evlist *evlist, const struct record_opts *opts,
		       char *reason, size_t size)
{
	struct rings rings[NR_RINGS];
	unsigned long long total = plan_rings(evlist, opts, rings);
	const char *lack = NULL;

	/* The rest is for the workload, and for the buffers of a trace sink. */
	if (total > available_memory() / 2)
		lack = "over half of the available memory";
	else if (!evlist__can_lock(evlist, opts))
		lack = "more than this user may lock";

	if (lack)
		scnprintf(reason, size, "with them the buffers take %llu KiB, which is %s",
			  total / SZ_1K, lack);
	return !lack;
}

bool evlist__has_room(struct evlist *evlist, const struct record_opts *opts,
		      char *reason, size_t size)
{
	size_t nr_fds = evlist__nr_event_fds(evlist);

	if (!opts)
		return has_fds(nr_fds, reason, size);

	/* The side band has an event of its own, for the same CPUs and threads. */
	nr_fds += (size_t)perf_cpu_map__nr(evlist__core(evlist)->all_cpus) *
		  (opts->no_bpf_event ? 0 : perf_thread_map__nr(evlist__core(evlist)->threads));

	return has_fds(nr_fds, reason, size) && has_memory(evlist, opts, reason, size);
}
