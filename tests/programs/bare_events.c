// SPDX-License-Identifier: GPL-2.0
/*
 * bare_events WORKERS ITERATIONS TID...: only the system calls that perf's evlist-open-close
 * needs for eight software events, step by step, on so many threads. Prints the mean seconds.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define NR_EVENTS	8
#define RING_SIZE	(129 * 4096)

enum step { OPEN, REDIRECT, ENABLE, DISABLE, CLOSE };

static int nr_workers, nr_tasks, nr_cpus, *tids, *fds;
static enum step step;

static int *fd_of(int task, int event, int cpu)
{
	return &fds[(task * NR_EVENTS + event) * nr_cpus + cpu];
}

static int call(int task, int event, int cpu)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE, .size = sizeof(attr), .config = event,
		.freq = 1, .sample_freq = 4000, .disabled = 1, .inherit = 1, .sample_id_all = 1,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_ID,
	};
	int *fd = fd_of(task, event, cpu), output = *fd_of(0, 0, cpu);
	__u64 id;

	switch (step) {
	case OPEN:
		*fd = syscall(SYS_perf_event_open, &attr, tids[task], cpu, -1, 0);
		return *fd;
	case REDIRECT:
		if (*fd != output && ioctl(*fd, PERF_EVENT_IOC_SET_OUTPUT, output))
			return -1;
		return ioctl(*fd, PERF_EVENT_IOC_ID, &id);
	case ENABLE:
		return ioctl(*fd, PERF_EVENT_IOC_ENABLE, 0);
	case DISABLE:
		return ioctl(*fd, PERF_EVENT_IOC_DISABLE, 0);
	default:
		return close(*fd);
	}
}

static void *work(void *worker)
{
	int end = ((long)worker + 1) * nr_tasks / nr_workers;

	for (int task = (long)worker * nr_tasks / nr_workers; task < end; task++) {
		for (int i = 0; i < NR_EVENTS * nr_cpus; i++) {
			if (call(task, i / nr_cpus, i % nr_cpus) < 0)
				err(1, "step %d", step);
		}
	}
	return NULL;
}

static void run(enum step next)
{
	pthread_t threads[nr_workers];

	step = next;
	for (long i = 0; i < nr_workers; i++)
		pthread_create(&threads[i], NULL, work, (void *)i);
	for (int i = 0; i < nr_workers; i++)
		pthread_join(threads[i], NULL);
}

static void open_and_close(void)
{
	void *rings[nr_cpus];

	run(OPEN);
	for (int cpu = 0; cpu < nr_cpus; cpu++)
		rings[cpu] = mmap(NULL, RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED,
				  *fd_of(0, 0, cpu), 0);
	run(REDIRECT);
	run(ENABLE);
	run(DISABLE);
	for (int cpu = 0; cpu < nr_cpus; cpu++)
		munmap(rings[cpu], RING_SIZE);
	run(CLOSE);
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
	int iterations = atoi(argv[2]), nr_fds;
	struct rlimit limit;
	double start;

	nr_workers = atoi(argv[1]);
	nr_tasks = argc - 3;
	nr_cpus = sysconf(_SC_NPROCESSORS_ONLN);
	nr_fds = nr_tasks * NR_EVENTS * nr_cpus;
	tids = calloc(nr_tasks, sizeof(*tids));
	fds = calloc(nr_fds, sizeof(*fds));
	for (int i = 0; i < nr_tasks; i++)
		tids[i] = atoi(argv[3 + i]);

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);

	start = now();
	/* Once there are threads, the table of descriptors waits for RCU each time it grows. */
	close(fcntl(STDOUT_FILENO, F_DUPFD, nr_fds + 16));
	for (int i = 0; i < iterations; i++)
		open_and_close();
	printf("%f\n", (now() - start) / iterations);
	return 0;
}
