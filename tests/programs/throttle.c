// SPDX-License-Identifier: GPL-2.0
/*
 * throttle BYTES-A-SECOND: copy input to output, as a slow link would. Time in
 * which there is no input cannot be made up for later.
 */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define NSEC_PER_SEC 1000000000LL

static long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

int main(int argc, char **argv)
{
	long long rate = atoll(argv[1]), free_at = 0;
	static char buffer[1 << 16];
	ssize_t size;

	while ((size = read(0, buffer, sizeof(buffer))) > 0) {
		/* Waking late is not the link's doing */
		long long earliest = now() - NSEC_PER_SEC / 500;
		struct timespec until;

		free_at = (free_at > earliest ? free_at : earliest) + size * NSEC_PER_SEC / rate;
		if (write(1, buffer, size) != size)
			return 1;

		until = (struct timespec){ free_at / NSEC_PER_SEC, free_at % NSEC_PER_SEC };
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
	}

	return size < 0;
}
