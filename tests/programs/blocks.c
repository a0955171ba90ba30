// SPDX-License-Identifier: GPL-2.0
/*
 * A workload whose trace shows where its holes are. Each thread runs numbered
 * blocks of calls: begin, the number in binary, and padding. No function is
 * called twice running, so a branch that perf shows twice does no harm.
 *
 * The arguments are steps:
 *
 *	run:N		N blocks
 *	threads:N	N blocks, in this thread and in each of two new ones
 *	cpu:N		move there
 *	sleep:N		for N milliseconds
 *	signal:N	to the parent
 *	/FILE=TEXT	write a line
 *
 * Each thread prints its ID and how many blocks it ran.
 */
#define _GNU_SOURCE
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NUMBER_BITS	12
#define PADDING		200

#define MARK(name) __attribute__((noipa)) void mark_##name(void) {}
MARK(begin) MARK(zero) MARK(one) MARK(tick) MARK(tock)

/* Indirect calls make more trace */
static void (*volatile tick)(void) = mark_tick, (*volatile tock)(void) = mark_tock;
static __thread int nr_blocks;

static void run(int count)
{
	for (; count; count--, nr_blocks++) {
		mark_begin();
		for (int bit = NUMBER_BITS - 1; bit >= 0; bit--) {
			(nr_blocks >> bit & 1 ? mark_one : mark_zero)();
			tick();
		}
		for (int i = 0; i < PADDING; i++) {
			tock();
			tick();
		}
	}
}

static void report(void)
{
	printf("%d %d\n", gettid(), nr_blocks);
}

static void *run_thread(void *count)
{
	cpu_set_t anywhere;

	memset(&anywhere, 0xff, sizeof(anywhere));
	sched_setaffinity(0, sizeof(anywhere), &anywhere);
	run(*(int *)count);
	report();
	return NULL;
}

static void run_threads(int count)
{
	pthread_t threads[2];

	for (int i = 0; i < 2; i++) {
		if (pthread_create(&threads[i], NULL, run_thread, &count))
			errx(1, "cannot create a thread");
	}
	run(count);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
}

static void move_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "CPU %d", cpu);
}

static void write_line(char *step)
{
	const char *path = strsep(&step, "=");
	FILE *file = fopen(path, "w");

	if (!file || fprintf(file, "%s\n", step) < 0 || fclose(file))
		err(1, "%s", path);
}

int main(int argc, char **argv)
{
	for (char **step = argv + 1; *step; step++) {
		int n;

		if (sscanf(*step, "run:%d", &n) == 1)
			run(n);
		else if (sscanf(*step, "threads:%d", &n) == 1)
			run_threads(n);
		else if (sscanf(*step, "cpu:%d", &n) == 1)
			move_to(n);
		else if (sscanf(*step, "sleep:%d", &n) == 1)
			usleep(1000 * n);
		else if (sscanf(*step, "signal:%d", &n) == 1)
			kill(getppid(), n);
		else if (**step == '/' && strchr(*step, '='))
			write_line(*step);
		else
			errx(1, "unknown step: %s", *step);
	}

	report();
	return 0;
}
