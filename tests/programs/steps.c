// SPDX-License-Identifier: GPL-2.0
/*
 * steps N [leaderless]: calls step() N times, each time past a branch that is never taken. It
 * prints CLOCK_MONOTONIC before and after, which it reads through the vDSO, as it does
 * getrandom(). If leaderless, a second thread does that over and over, and the first exits.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

/* On a page without its caller, so that the first call can be made to fault at its target */
__attribute__((noipa, section("step_text"), aligned(4096))) long step(long x)
{
	__asm__ volatile("cmp %0, %0; b.ne .+8; nop" :: "r"(x) : "cc");
	return x + 1;
}

static void print_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	printf("%ld.%09ld\n", now.tv_sec, now.tv_nsec);
	fflush(stdout);
}

static void *run(void *calls)
{
	char bytes[16];

	if (getrandom(bytes, sizeof(bytes), 0) < 0)
		abort();

	print_time();
	if (madvise((void *)step, 4096, MADV_DONTNEED))
		abort();
	for (long i = 0; i < (long)calls;)
		i = step(i);
	print_time();
	return NULL;
}

static void *run_for_ever(void *calls)
{
	while (!run(calls))
		usleep(10000);
	return NULL;
}

int main(int argc, char **argv)
{
	void *calls = (void *)atol(argv[1]);
	pthread_t thread;

	if (argc > 2 && !pthread_create(&thread, NULL, run_for_ever, calls))
		pthread_exit(NULL);
	return !!run(calls);
}
