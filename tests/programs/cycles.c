// SPDX-License-Identifier: GPL-2.0
/*
 * cycles N: unplugs CPU 1 N times. After each return it goes there, takes a step, and stores to
 * a byte that stands for that cycle. A second thread takes steps all the while, on CPU 1 whenever
 * it may. A step is one call of step() and one getppid(). Prints the steps and the bytes' address.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static atomic_long steps;
static atomic_bool done;

static __attribute__((noipa)) long step(void)
{
	return getppid() + steps++;
}

/* Nothing but stores, for longer than two sampling periods */
static void mark(char *byte)
{
#ifdef __aarch64__
	__asm__ volatile(".rept 1100; strb wzr, %0; .endr" : "=Q"(*byte));
#endif
}

static int move_to(int cpu)
{
	cpu_set_t set = {};

	CPU_SET(cpu, &set);
	return sched_setaffinity(0, sizeof(set), &set);
}

static void *ride(void *unused)
{
	while (!done) {
		move_to(1);
		step();
		usleep(3000);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	int online = open("/sys/devices/system/cpu/cpu1/online", O_WRONLY), cycles = atoi(argv[1]);
	char *bytes = calloc(cycles, 1);
	pthread_t rider;

	if (pthread_create(&rider, NULL, ride, NULL))
		errx(1, "no thread");

	for (int i = 0; i < cycles; i++) {
		if (move_to(0) || write(online, "0", 1) < 0 || write(online, "1", 1) < 0 ||
		    move_to(1))
			err(1, "cycle %d", i);

		/* A page fault would come between the stores. */
		bytes[i] = 1;
		step();
		mark(&bytes[i]);
	}

	done = 1;
	pthread_join(rider, NULL);
	printf("%ld %p\n", (long)steps, bytes);
	return 0;
}
