// SPDX-License-Identifier: GPL-2.0
/*
 * dormant_stress [CYCLES [SEED]]
 *
 * Unplug a CPU again and again while threads open, change, read, map and close
 * its events. No call may fail, and no count or time may go backwards.
 */
#define _GNU_SOURCE

#include <pthread.h>
#include <stdatomic.h>

#include "hotplug.h"
#include "kselftest.h"

#define NR_THREADS	3
#define NR_SLOTS	6

struct slot {
	int fd;
	bool is_leader, is_sampling;
	struct reading last;
	struct perf_event_mmap_page *ring;
};

static struct perf_event_attr kinds[5];
static int nr_kinds;
static atomic_bool done;
static atomic_long operations;

static void check(bool ok, const char *what)
{
	if (!ok) {
		int err = errno;

		set_online(true);
		ksft_exit_fail_msg("%s: %s\n", what, strerror(err));
	}
}

static void fill(struct slot *slot, const struct slot *other, unsigned int *seed)
{
	struct perf_event_attr attr = kinds[rand_r(seed) % nr_kinds];
	/* One hardware event would move the group, and reset its members' states. */
	bool join = other->fd >= 0 && other->is_leader && attr.type != PERF_TYPE_HARDWARE;

	attr.disabled = rand_r(seed) % 2;
	attr.hotplug = rand_r(seed) % 2;
	attr.sample_period = rand_r(seed) % 2 ? 50000000 : 0;

	*slot = (struct slot) {
		.fd = open_victim(&attr, join ? other->fd : -1),
		.is_leader = !join,
		.is_sampling = attr.sample_period,
	};
	check(slot->fd >= 0, "open");
}

static void check_reading(struct slot *slot)
{
	struct reading now;

	check(read(slot->fd, &now, sizeof(now)) == sizeof(now), "read");
	errno = 0;
	check(now.count >= slot->last.count, "the count went backwards");
	check(now.enabled >= slot->last.enabled, "time_enabled went backwards");
	check(now.running >= slot->last.running, "time_running went backwards");
	slot->last = now;
}

static void toggle_ring(struct slot *slot)
{
	if (slot->ring) {
		check(!munmap(slot->ring, ring_size()), "munmap");
		slot->ring = NULL;
	} else {
		slot->ring = map_ring(slot->fd);
		check(slot->ring, "mmap");
	}
}

static void operate(struct slot *slot, unsigned int *seed)
{
	__u64 period = 10000000 + rand_r(seed) % 10000000;

	switch (rand_r(seed) % 8) {
	case 0:
		check(!ioctl(slot->fd, PERF_EVENT_IOC_ENABLE, rand_r(seed) % 2), "enable");
		break;
	case 1:
		check(!ioctl(slot->fd, PERF_EVENT_IOC_DISABLE, rand_r(seed) % 2), "disable");
		break;
	case 2:
		check(!slot->is_sampling || !ioctl(slot->fd, PERF_EVENT_IOC_PERIOD, &period),
		      "period");
		break;
	case 3:
		toggle_ring(slot);
		break;
	case 4:
		if (slot->ring)
			toggle_ring(slot);
		close(slot->fd);
		slot->fd = -1;
		break;
	default:
		check_reading(slot);
	}
}

static void *run_thread(void *arg)
{
	unsigned int seed = (unsigned long)arg;
	struct perf_event_attr own = kinds[0];
	struct slot slots[NR_SLOTS];

	/* With a pinned event of its own, a task reschedules its CPU's events too. */
	own.pinned = 1;
	check(perf_open(&own, 0, -1, -1, 0) >= 0, "open of a task event");

	for (int i = 0; i < NR_SLOTS; i++)
		slots[i].fd = -1;

	while (!done) {
		struct slot *slot = &slots[rand_r(&seed) % NR_SLOTS];

		if (slot->fd < 0)
			fill(slot, &slots[rand_r(&seed) % NR_SLOTS], &seed);
		else
			operate(slot, &seed);

		/* This fails while the CPU is away. */
		if (++operations % 16 == 0)
			move_to(rand_r(&seed) % 2 ? VICTIM : HOME);
		usleep(rand_r(&seed) % 200);
	}

	return NULL;
}

static void add_kind(__u32 type, __u64 config)
{
	struct perf_event_attr attr = make_attr(type, config);
	int fd;

	attr.allow_dormant = 0;
	fd = open_victim(&attr, -1);
	if (fd < 0)
		return;
	close(fd);

	attr.allow_dormant = 1;
	if (!pmu_refuses(&attr))
		kinds[nr_kinds++] = attr;
}

int main(int argc, char **argv)
{
	int cycles = argc > 1 ? atoi(argv[1]) : 50, seed = argc > 2 ? atoi(argv[2]) : 1;
	const char *obstacle = prepare_hotplug();
	pthread_t threads[NR_THREADS];
	int witness;

	ksft_print_header();
	if (obstacle)
		ksft_exit_skip("%s\n", obstacle);
	ksft_set_plan(1);

	add_kind(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES);
	add_kind(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
	add_kind(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK);
	add_kind(PERF_TYPE_TRACEPOINT, syscall_tracepoint());
	add_kind(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);

	witness = open_victim(&kinds[1], -1);
	check(witness >= 0, "open");

	for (long i = 0; i < NR_THREADS; i++) {
		errno = pthread_create(&threads[i], NULL, run_thread,
				       (void *)(seed * NR_THREADS + i));
		check(!errno, "pthread_create");
	}

	for (int i = 0; i < cycles; i++)
		check(!cycle(), "hotplug");

	done = true;
	for (int i = 0; i < NR_THREADS; i++)
		pthread_join(threads[i], NULL);

	ksft_test_result(counts(witness), "%d cycles, %ld operations\n", cycles, operations);
	ksft_finished();
}
