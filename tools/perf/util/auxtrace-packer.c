// SPDX-License-Identifier: GPL-2.0
/*
 * Compress AUX area trace on a thread of its own. The thread that empties the
 * rings only copies the trace, and writes it when it comes back.
 */
#include "auxtrace-packer.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <linux/list.h>
#include <linux/sizes.h>
#include <linux/zalloc.h>
#include <perf/event.h>

#include "auxtrace-zstd.h"
#include "debug.h"
#include "mutex.h"

/* Beyond this the rings have to wait */
#define MAX_QUEUED_BYTES	SZ_64M

struct job {
	struct list_head list;
	struct perf_record_auxtrace event;
	struct auxtrace_zstd packed;
	int err;
	u8 trace[];
};

struct auxtrace_packer {
	auxtrace_packer_write_t write;
	void *context;
	int level;
	/* Readable when there is something to write */
	int fd;
	pthread_t thread;

	/* Not used by the thread */
	u64 bytes_added, bytes_written, round_end;
	bool round_waits;

	/* For what follows */
	struct mutex lock;
	struct cond changed;
	struct list_head to_pack, to_write;
	bool stop;
};

static void *pack_jobs(void *arg)
{
	struct auxtrace_packer *packer = arg;

	mutex_lock(&packer->lock);
	while (!packer->stop) {
		struct job *job = list_first_entry_or_null(&packer->to_pack, struct job, list);

		if (!job) {
			cond_wait(&packer->changed, &packer->lock);
			continue;
		}

		mutex_unlock(&packer->lock);
		job->err = auxtrace_zstd__pack(&job->packed, job->trace, job->event.size,
					       packer->level);
		mutex_lock(&packer->lock);

		list_move_tail(&job->list, &packer->to_write);
		cond_broadcast(&packer->changed);
		eventfd_write(packer->fd, 1);
	}
	mutex_unlock(&packer->lock);
	return NULL;
}

/* Returns NULL and sets errno on failure. */
struct auxtrace_packer *auxtrace_packer__new(int level, auxtrace_packer_write_t write,
					     void *context)
{
	struct auxtrace_packer *packer = zalloc(sizeof(*packer));
	sigset_t all, old;
	int err;

	if (!packer)
		return NULL;

	packer->write = write;
	packer->context = context;
	packer->level = level;
	mutex_init(&packer->lock);
	cond_init(&packer->changed);
	INIT_LIST_HEAD(&packer->to_pack);
	INIT_LIST_HEAD(&packer->to_write);

	/* Signals have to interrupt the caller's poll() */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	packer->fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	err = packer->fd < 0 ? errno : pthread_create(&packer->thread, NULL, pack_jobs, packer);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	if (!err)
		return packer;

	close(packer->fd);
	free(packer);
	errno = err;
	return NULL;
}

static void free_job(struct job *job)
{
	free(job->packed.data);
	free(job);
}

void auxtrace_packer__delete(struct auxtrace_packer *packer)
{
	struct job *job, *next;

	if (!packer)
		return;

	mutex_lock(&packer->lock);
	packer->stop = true;
	cond_broadcast(&packer->changed);
	mutex_unlock(&packer->lock);
	pthread_join(packer->thread, NULL);

	list_splice(&packer->to_pack, &packer->to_write);
	list_for_each_entry_safe(job, next, &packer->to_write, list)
		free_job(job);

	cond_destroy(&packer->changed);
	mutex_destroy(&packer->lock);
	close(packer->fd);
	free(packer);
}

int auxtrace_packer__fd(const struct auxtrace_packer *packer)
{
	return packer->fd;
}

static int write_job(struct auxtrace_packer *packer, struct job *job)
{
	union perf_event event = { .auxtrace = job->event };

	packer->bytes_written += job->event.size;

	/* It is kept, as it is, if it does not shrink or there was no memory */
	if (job->err || job->packed.size >= job->event.size)
		return packer->write(packer->context, &event, job->trace);

	event.auxtrace.raw_size = job->packed.raw_size;
	event.auxtrace.size = job->packed.size;
	return packer->write(packer->context, &event, job->packed.data);
}

/* Write what is ready, and wait until no more than @limit bytes are left. */
static int write_down_to(struct auxtrace_packer *packer, u64 limit)
{
	for (;;) {
		bool wait = packer->bytes_added - packer->bytes_written > limit;
		struct job *job;
		int err;

		mutex_lock(&packer->lock);
		while (wait && list_empty(&packer->to_write))
			cond_wait(&packer->changed, &packer->lock);
		job = list_first_entry_or_null(&packer->to_write, struct job, list);
		if (job)
			list_del(&job->list);
		mutex_unlock(&packer->lock);

		if (!job)
			return 0;

		err = write_job(packer, job);
		free_job(job);
		if (err || !wait)
			return err;
	}
}

/* The size in @event includes padding, and must be under 2 GiB. */
int auxtrace_packer__add(struct auxtrace_packer *packer, const union perf_event *event,
			 const void *data1, size_t len1, const void *data2, size_t len2)
{
	struct job *job = zalloc(sizeof(*job) + event->auxtrace.size);

	if (!job) {
		pr_err("No memory to compress the trace\n");
		return -ENOMEM;
	}

	job->event = event->auxtrace;
	memcpy(job->trace, data1, len1);
	if (len2)
		memcpy(job->trace + len1, data2, len2);
	packer->bytes_added += job->event.size;

	mutex_lock(&packer->lock);
	list_add_tail(&job->list, &packer->to_pack);
	cond_broadcast(&packer->changed);
	mutex_unlock(&packer->lock);

	return write_down_to(packer, MAX_QUEUED_BYTES);
}

/* Write what is ready or, with @all, everything. @packer may be NULL. */
int auxtrace_packer__write(struct auxtrace_packer *packer, bool all)
{
	eventfd_t nr_ready = 0;
	int err = 0;

	if (!packer)
		return 0;
	if (all)
		return write_down_to(packer, 0);

	eventfd_read(packer->fd, &nr_ready);
	while (!err && nr_ready--)
		err = write_down_to(packer, ULLONG_MAX);
	return err;
}

/*
 * Returns whether a PERF_RECORD_FINISHED_ROUND may be written now. It has to follow
 * the trace of the round after the last one. @packer may be NULL.
 */
bool auxtrace_packer__end_round(struct auxtrace_packer *packer)
{
	if (!packer)
		return true;

	if (!packer->round_waits)
		packer->round_end = packer->bytes_added;
	packer->round_waits = packer->bytes_written < packer->round_end;
	return !packer->round_waits;
}
