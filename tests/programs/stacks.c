// SPDX-License-Identifier: GPL-2.0
/*
 * Reaches probe() in many ways, and each time prints its own backtrace, as far as that is in
 * this program. Build it without PIE, and against the shared C library.
 */
#define _GNU_SOURCE
#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))
#define NO_TAIL_CALL __asm__ volatile("")

extern char __executable_start, __etext;
static sigjmp_buf landing;
static int pipe_ends[2];

KEEP void probe(void) { NO_TAIL_CALL; }

KEEP static void show(const char *name)
{
	void *frames[64];
	int nr = backtrace(frames, 64);

	probe();
	printf("%s", name);
	for (int i = 1; i < nr; i++) {
		if ((char *)frames[i] >= &__executable_start && (char *)frames[i] < &__etext)
			printf(" %lx", (unsigned long)frames[i]);
	}
	printf("\n");
	fflush(stdout);
}

KEEP static void below(int depth, void (*function)(void))
{
	if (depth)
		below(depth - 1, function);
	else
		function();
	NO_TAIL_CALL;
}

KEEP static void wear(void)
{
	char *pages = mmap(NULL, 1 << 16, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (int i = 0; i < 16; i++) {
		pages[i * 4096] = 1;
		usleep(100);
		for (volatile int spin = 0; spin < 10000; spin++)
			;
	}
	show("faults-sleeps-and-swaps");
	NO_TAIL_CALL;
}

KEEP static void tail_callee(void) { show("tail-call"); NO_TAIL_CALL; }
KEEP static void tail_caller(void) { tail_callee(); }

KEEP static int compare(const void *a, const void *b)
{
	show("callback-through-a-plt");
	return 0;
}

KEEP static void sort(void)
{
	int two[2] = {};

	qsort(two, 2, sizeof(int), compare);
	NO_TAIL_CALL;
}

KEEP static void handler(int number)
{
	show("in-a-handler");
	if (number == SIGUSR2)
		siglongjmp(landing, 1);
	if (write(pipe_ends[1], "", 1) < 0)
		abort();
}

KEEP static void restarted(void)
{
	char byte;

	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 20000 }, NULL);
	if (read(pipe_ends[0], &byte, 1) == 1)
		show("after-a-restarted-call");
	NO_TAIL_CALL;
}

KEEP static void signalled(void) { raise(SIGUSR1); show("after-a-signal"); NO_TAIL_CALL; }
KEEP static void jump_from_handler(void) { raise(SIGUSR2); NO_TAIL_CALL; }
KEEP static void jump(void) { siglongjmp(landing, 1); }

KEEP static void catch(void (*thrower)(void))
{
	if (!sigsetjmp(landing, 1))
		below(3, thrower);
	show("after-a-longjmp");
	NO_TAIL_CALL;
}

KEEP static void forks(void)
{
	if (!fork()) {
		show("in-a-child");
		_exit(0);
	}
	wait(NULL);
	NO_TAIL_CALL;
}

KEEP static void *thread(void *unused)
{
	show("in-a-thread");
	return NULL;
}

int main(void)
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_RESTART };
	pthread_t other;

	if (pipe(pipe_ends))
		return 1;
	sigaction(SIGALRM, &action, NULL);
	sigaction(SIGUSR1, &action, NULL);
	sigaction(SIGUSR2, &action, NULL);

	below(5, wear);
	below(1, tail_caller);
	below(1, sort);
	below(2, restarted);
	below(2, signalled);
	catch(jump);
	catch(jump_from_handler);
	below(2, forks);
	pthread_create(&other, NULL, thread, NULL);
	pthread_join(other, NULL);
	show("at-the-end");
	return 0;
}
