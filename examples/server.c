// SPDX-License-Identifier: GPL-2.0
/*
 * The program of docs/recipes.md. Two threads each serve 1,000 requests.
 *
 * One request is slow, since it has to grow a table. The threads' counters share a cache line.
 * With the argument "crash", another request meets a null pointer.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEEP __attribute__((noinline))

#define NR_THREADS	2
#define NR_REQUESTS	1000

struct table {
	unsigned int *keys;
	size_t nr, room;
};

static struct table tables[NR_THREADS];
static volatile long bytes_served[NR_THREADS];
static int crashing_request = -1;

KEEP unsigned int parse(const char *text, long thread)
{
	unsigned int key = 0;

	while (*text) {
		key = key * 31 + *text++;
		bytes_served[thread]++;
	}
	return key;
}

static int compare(const void *a, const void *b)
{
	unsigned int first = *(const unsigned int *)a, second = *(const unsigned int *)b;

	return (first > second) - (first < second);
}

KEEP void grow(struct table *table)
{
	table->room *= 2;
	table->keys = realloc(table->keys, table->room * sizeof(*table->keys));
	qsort(table->keys, table->nr, sizeof(*table->keys), compare);
}

KEEP void remember(struct table *table, unsigned int key)
{
	if (table->nr == table->room)
		grow(table);
	table->keys[table->nr++] = key;
}

KEEP int handle_request(long thread, int number)
{
	struct table *table = thread && number == crashing_request ? NULL : &tables[thread];
	char text[32];

	snprintf(text, sizeof(text), "GET /item/%d", number);
	remember(table, parse(text, thread));
	return 200;
}

static void *serve(void *thread)
{
	long failures = 0;

	for (int number = 0; number < NR_REQUESTS; number++)
		failures += handle_request((long)thread, number) != 200;
	return (void *)failures;
}

int main(int argc, char **argv)
{
	pthread_t threads[NR_THREADS];

	if (argc > 1 && !strcmp(argv[1], "crash"))
		crashing_request = 500;

	for (long i = 0; i < NR_THREADS; i++) {
		tables[i].room = i ? 700 : NR_REQUESTS;
		tables[i].keys = calloc(tables[i].room, sizeof(*tables[i].keys));
		pthread_create(&threads[i], NULL, serve, (void *)i);
	}
	for (int i = 0; i < NR_THREADS; i++)
		pthread_join(threads[i], NULL);

	printf("Served %ld bytes\n", bytes_served[0] + bytes_served[1]);
	return 0;
}
