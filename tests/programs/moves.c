// SPDX-License-Identifier: GPL-2.0
/* moves CPU N: moves itself to that CPU, and calls step() N times there. */
#define _GNU_SOURCE
#include <sched.h>
#include <stdlib.h>

__attribute__((noipa)) long step(long x)
{
	return x + 1;
}

int main(int argc, char **argv)
{
	long calls = atol(argv[2]);
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(atoi(argv[1]), &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		return 1;

	for (long i = 0; i < calls;)
		i = step(i);
	return 0;
}
