// SPDX-License-Identifier: GPL-2.0
/* Dormant events that compete for the core PMU's counters */
#define _GNU_SOURCE

#include <glob.h>

#include "hotplug.h"
#include "kselftest_harness.h"

/* More than any PMU has */
#define TOO_MANY 40

FIXTURE(counters) {
	struct perf_event_attr cycles;
	int fds[TOO_MANY];
};

static void set_mux_interval(int ms)
{
	glob_t files;

	if (glob(PMU_DIR "*/perf_event_mux_interval_ms", 0, NULL, &files))
		return;

	for (size_t i = 0; i < files.gl_pathc; i++)
		write_file(files.gl_pathv[i], "%d", ms);
	globfree(&files);
}

static long usual_interval;

FIXTURE_SETUP(counters)
{
	const char *obstacle = prepare_hotplug();
	int fd;

	if (obstacle)
		SKIP(return, "%s", obstacle);

	self->cycles = make_attr(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
	self->cycles.allow_dormant = 0;
	fd = open_victim(&self->cycles, -1);
	if (fd < 0)
		SKIP(return, "needs a core PMU");
	close(fd);
	self->cycles.allow_dormant = 1;
	if (pmu_refuses(&self->cycles))
		SKIP(return, "needs a core PMU with caps/dormant");
}

FIXTURE_TEARDOWN_PARENT(counters)
{
	set_online(true);
	set_mux_interval(usual_interval);
}

static int count_in_error(const int *fds)
{
	struct reading reading;
	int nr = 0;

	for (int i = 0; i < TOO_MANY; i++)
		nr += read(fds[i], &reading, sizeof(reading)) == 0;

	return nr;
}

/* As many fit as on a CPU that was online, and so with its watchdog if there is one. */
TEST_F(counters, pinned)
{
	int in_error[2];

	self->cycles.pinned = 1;

	for (int offline = 0; offline <= 1; offline++) {
		ASSERT_EQ(set_online(!offline), 0);
		for (int i = 0; i < TOO_MANY; i++) {
			self->fds[i] = open_victim(&self->cycles, -1);
			ASSERT_GE(self->fds[i], 0);
		}
		if (offline)
			ASSERT_EQ(count_in_error(self->fds), 0);

		ASSERT_EQ(set_online(true), 0);
		in_error[offline] = count_in_error(self->fds);
		ASSERT_EQ(cycle(), 0);
		ASSERT_EQ(count_in_error(self->fds), in_error[offline]);
		ASSERT_TRUE(counts(self->fds[0]));

		for (int i = 0; i < TOO_MANY; i++)
			close(self->fds[i]);
	}

	ASSERT_GT(in_error[0], 0);
	ASSERT_EQ(in_error[1], in_error[0]);
}

TEST_F(counters, multiplexing_resumes)
{
	/* The timer is still pending, on another CPU, when this one comes back. */
	set_mux_interval(2000);
	for (int i = 0; i < TOO_MANY; i++) {
		self->fds[i] = open_victim(&self->cycles, -1);
		ASSERT_GE(self->fds[i], 0);
	}
	usleep(20000);

	ASSERT_EQ(set_online(false), 0);
	set_mux_interval(1);
	ASSERT_EQ(set_online(true), 0);

	for (int tries = 0; !take_reading(self->fds[TOO_MANY - 1]).running; tries++) {
		ASSERT_LT(tries, 100);
		usleep(10000);
	}
}

TEST_F(counters, software_group_moves)
{
	struct perf_event_attr clock = make_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
	struct perf_event_mmap_page *ring;
	int leader, sibling;

	ASSERT_EQ(set_online(false), 0);
	leader = open_victim(&clock, -1);
	sibling = open_victim(&self->cycles, leader);
	ASSERT_GE(sibling, 0);
	ring = map_ring(sibling);
	ASSERT_NE(ring, NULL);
	ASSERT_EQ(set_online(true) ?: cycle(), 0);
	ASSERT_TRUE(counts(leader));
	ASSERT_TRUE(counts(sibling));

	ASSERT_EQ(set_online(false), 0);
	ASSERT_EQ(ring->index, 0);
}

int main(int argc, char **argv)
{
	usual_interval = read_number(PMU_DIR "software/perf_event_mux_interval_ms");
	return test_harness_run(argc, argv);
}
