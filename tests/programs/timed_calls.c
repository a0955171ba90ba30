// SPDX-License-Identifier: GPL-2.0
/*
 * Two threads and a child process make calls of many lengths, and time them by their own clock.
 * Each line is a thread's ID, and the nanoseconds just before and after a call of timed().
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))
#define NO_TAIL_CALL __asm__ volatile("")

KEEP static void spin(int rounds)
{
	while (rounds--)
		NO_TAIL_CALL;
}

KEEP static void escape(jmp_buf landing)
{
	longjmp(landing, 1);
}

KEEP static void timed(int size)
{
	jmp_buf landing;

	if (!setjmp(landing))
		escape(landing);
	spin(size * size * 2000);
	if (size == 3)
		usleep(3000);
	NO_TAIL_CALL;
}

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000L + time.tv_nsec;
}

KEEP static void *run(void *name)
{
	prctl(PR_SET_NAME, name);
	for (int size = 1; size <= 8; size++) {
		long start = now(), end;

		timed(size);
		end = now();
		dprintf(STDOUT_FILENO, "%d %ld %ld\n", gettid(), start, end);
	}
	return NULL;
}

int main(void)
{
	pthread_t thread;

	if (!fork()) {
		run("child");
		_exit(0);
	}
	pthread_create(&thread, NULL, run, "a \"b\"\\\té12€€");
	run("main");
	pthread_join(thread, NULL);
	return wait(NULL) < 0;
}
