// SPDX-License-Identifier: GPL-2.0
/*
 * The corpus's program, which needs no C library and no vDSO. It takes each kind of branch, a
 * signal and a fault, forks, and then becomes its own second build, at the same address.
 *
 * In all, first_step() or second_step() is called STEPS times by each of: the parent, the
 * child, and the second build.
 */
#include <asm/signal.h>
#include <asm/unistd.h>

#define STEPS 701
#define KEEP __attribute__((noipa))

static long call_kernel(long number, long a, long b, long c, long d)
{
	register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b;
	register long x2 __asm__("x2") = c, x3 __asm__("x3") = d;

	__asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
	return x0;
}

static volatile char untouched[1 << 16];

#ifdef SECOND
#define step second_step
KEEP static int shift_the_code(int x) { return x % 7 ? x / 5 : x * 3; }
#else
#define step first_step
#define shift_the_code(x) (x)
#endif

KEEP static int step(int x) { return x * 5 + 1; }
KEEP static int odd(int x) { return step(x); }
KEEP static int even(int x) { return step(x) ^ 1; }
KEEP static int descend(int depth, int x) { return depth ? descend(depth - 1, x) + x : odd(x); }

KEEP static void walk(void)
{
	static int (*volatile const ways[])(int) = { even, odd };
	long nap[] = { 0, 200000 };

	for (int i = 0; i < STEPS; i++) {
		if (i % 100 == 99)
			call_kernel(__NR_nanosleep, (long)nap, 0, 0, 0);
		untouched[i * 64] = i % 3 ? ways[i & 1](shift_the_code(i)) : descend(i & 3, i);
	}
}

KEEP static void handler(int number) { untouched[0] = number; }

void restorer(void);
__asm__(".type restorer, %function; restorer: mov x8, 139; svc 0; .size restorer, 8");

KEEP static void take_signal(void)
{
	long action[] = { (long)handler, SA_RESTORER, (long)restorer, 0 };

	call_kernel(__NR_rt_sigaction, SIGUSR1, (long)action, 0, 8);
	call_kernel(__NR_kill, call_kernel(__NR_getpid, 0, 0, 0, 0), SIGUSR1, 0, 0);
}

void _start(void)
{
	take_signal();
#ifndef SECOND
	const char *arguments[] = { "/share/tour2", 0 };
	long child = call_kernel(__NR_clone, SIGCHLD, 0, 0, 0);

	walk();
	if (child) {
		call_kernel(__NR_wait4, child, 0, 0, 0);
		call_kernel(__NR_execve, (long)arguments[0], (long)arguments, 0, 0);
	}
#else
	walk();
#endif
	call_kernel(__NR_exit, 0, 0, 0, 0);
}
