/* SPDX-License-Identifier: GPL-2.0 */
/* Helpers for tests that take a CPU offline under its events */
#ifndef PERF_EVENTS_HOTPLUG_H
#define PERF_EVENTS_HOTPLUG_H

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

/* The test runs on HOME, and unplugs VICTIM. */
#define HOME	0
#define VICTIM	1

#define VICTIM_DIR	"/sys/devices/system/cpu/cpu1/"
#define PMU_DIR		"/sys/bus/event_source/devices/"
#define RING_PAGES	16

/* What read() gives for an attr from make_attr() */
struct reading {
	__u64 count, enabled, running;
};

static inline int write_file(const char *path, const char *format, ...)
{
	int fd = open(path, O_WRONLY), ret;
	va_list args;

	if (fd < 0)
		return -1;

	va_start(args, format);
	ret = vdprintf(fd, format, args);
	va_end(args);
	close(fd);

	return ret < 0 ? -1 : 0;
}

static inline long read_number(const char *path)
{
	FILE *file = fopen(path, "r");
	long number = -1;

	if (file) {
		if (fscanf(file, "%ld", &number) != 1)
			number = -1;
		fclose(file);
	}

	return number;
}

static inline int set_online(bool online)
{
	return write_file(VICTIM_DIR "online", "%d", online);
}

static inline int cycle(void)
{
	return set_online(false) ?: set_online(true);
}

static inline int move_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	return sched_setaffinity(0, sizeof(set), &set);
}

/* Returns why the tests cannot run, or NULL. */
static inline const char *prepare_hotplug(void)
{
	if (move_to(HOME) || set_online(true))
		return "needs root, and a CPU 1 that can be unplugged";

	return NULL;
}

static long watched;

static inline void probed(void)
{
	__atomic_store_n(&watched, 1, __ATOMIC_RELAXED);
	syscall(SYS_getppid);
}

/* Called through this, so that there is one place to probe */
static void (*call_probed)(void) = probed;

/* Give every kind of event on VICTIM something to count. */
static inline int work(void)
{
	if (move_to(VICTIM))
		return -1;

	for (int i = 0; i < 5; i++) {
		clock_t end = clock() + CLOCKS_PER_SEC / 1000;

		__atomic_load_n(&call_probed, __ATOMIC_RELAXED)();
		while (clock() < end)
			;
		usleep(100);
	}

	return move_to(HOME);
}

static inline struct perf_event_attr make_attr(__u32 type, __u64 config)
{
	return (struct perf_event_attr) {
		.type = type,
		.size = sizeof(struct perf_event_attr),
		.config = config,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
		.allow_dormant = 1,
	};
}

static inline int perf_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group,
			    unsigned long flags)
{
	return syscall(SYS_perf_event_open, attr, pid, cpu, group, flags);
}

static inline int open_victim(struct perf_event_attr *attr, int group)
{
	return perf_open(attr, -1, VICTIM, group, 0);
}

/* Not every core PMU has caps/dormant. */
static inline bool pmu_refuses(struct perf_event_attr *attr)
{
	int fd = open_victim(attr, -1);

	if (fd >= 0)
		close(fd);
	return fd < 0 && errno == EOPNOTSUPP;
}

static inline struct reading take_reading(int fd)
{
	struct reading reading;

	if (read(fd, &reading, sizeof(reading)) != sizeof(reading))
		return (struct reading){};

	return reading;
}

static inline bool counts(int fd)
{
	__u64 before = take_reading(fd).count;

	return !work() && take_reading(fd).count > before;
}

static inline size_t ring_size(void)
{
	return (RING_PAGES + 1) * getpagesize();
}

static inline struct perf_event_mmap_page *map_ring(int fd)
{
	void *ring = mmap(NULL, ring_size(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	return ring == MAP_FAILED ? NULL : ring;
}

static inline __u64 ring_head(struct perf_event_mmap_page *ring)
{
	return __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
}

static inline long syscall_tracepoint(void)
{
	return read_number("/sys/kernel/tracing/events/raw_syscalls/sys_enter/id");
}

#endif
