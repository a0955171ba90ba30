// SPDX-License-Identifier: GPL-2.0
/*
 * Workers that take fragments as far as they can go without the program's code:
 * out of the file, out of their frames, and into segments. The result is the same
 * whoever does that, so the output does not depend on the number of workers.
 *
 * A worker reads only the fragment, its trace and the metadata, none of which
 * change once a file has been read.
 */
#include "cs-etm-prefetch.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include <linux/list.h>
#include <linux/zalloc.h>

#include "cs-etm-input.h"
#include "cs-etm-lane.h"
#include "mutex.h"

#define MAX_BYTES_AHEAD	(16 << 20)

enum job_state {
	JOB_WAITING,
	JOB_RUNNING,
	JOB_DONE,
};

/* It is in the list of those that wait, or else in that of the others. */
struct cs_etm_job {
	struct list_head list;
	enum job_state state;
	const struct cs_etm_fragment *fragment;
	const u8 *trace;
	struct list_head lanes;
	ssize_t used;
	bool has_strays;
};

struct cs_etm_prefetch {
	const struct cs_etm_metadata *metadata;
	/* For the lists, the jobs' states and stopping */
	struct mutex lock;
	struct cond has_work, has_result;
	struct list_head waiting, others;
	bool stopping;
	/* These are the main thread's alone */
	u64 bytes_ahead;
	unsigned int nr_workers;
	pthread_t workers[];
};

static struct cs_etm_job *first_waiting(struct cs_etm_prefetch *prefetch)
{
	return list_first_entry(&prefetch->waiting, struct cs_etm_job, list);
}

static void run_job(struct cs_etm_prefetch *prefetch, struct cs_etm_job *job)
	EXCLUSIVE_LOCKS_REQUIRED(prefetch->lock)
{
	job->state = JOB_RUNNING;
	list_move_tail(&job->list, &prefetch->others);

	mutex_unlock(&prefetch->lock);
	job->used = cs_etm_lanes__split(&job->lanes, job->fragment, job->trace, job->fragment->size,
					prefetch->metadata, &job->has_strays);
	mutex_lock(&prefetch->lock);

	job->state = JOB_DONE;
	cond_signal(&prefetch->has_result);
}

static void *work(void *data)
{
	struct cs_etm_prefetch *prefetch = data;

	mutex_lock(&prefetch->lock);
	while (!prefetch->stopping) {
		if (list_empty(&prefetch->waiting))
			cond_wait(&prefetch->has_work, &prefetch->lock);
		else
			run_job(prefetch, first_waiting(prefetch));
	}
	mutex_unlock(&prefetch->lock);

	return NULL;
}

/* It does with fewer workers, or with none, if it cannot have that many. */
struct cs_etm_prefetch *cs_etm_prefetch__new(const struct cs_etm_metadata *metadata,
					     unsigned int nr_workers)
{
	struct cs_etm_prefetch *prefetch;
	sigset_t all, old;

	prefetch = zalloc(sizeof(*prefetch) + nr_workers * sizeof(pthread_t));
	if (!prefetch)
		return NULL;

	prefetch->metadata = metadata;
	mutex_init(&prefetch->lock);
	cond_init(&prefetch->has_work);
	cond_init(&prefetch->has_result);
	INIT_LIST_HEAD(&prefetch->waiting);
	INIT_LIST_HEAD(&prefetch->others);

	/* Ctrl-C is for the main thread */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &old);
	while (prefetch->nr_workers < nr_workers &&
	       !pthread_create(&prefetch->workers[prefetch->nr_workers], NULL, work, prefetch))
		prefetch->nr_workers++;
	pthread_sigmask(SIG_SETMASK, &old, NULL);

	return prefetch;
}

/* Call before the fragments are freed. */
void cs_etm_prefetch__delete(struct cs_etm_prefetch *prefetch)
{
	struct cs_etm_job *job, *next;

	if (!prefetch)
		return;

	mutex_lock(&prefetch->lock);
	prefetch->stopping = true;
	cond_broadcast(&prefetch->has_work);
	mutex_unlock(&prefetch->lock);

	for (unsigned int i = 0; i < prefetch->nr_workers; i++)
		pthread_join(prefetch->workers[i], NULL);

	list_splice(&prefetch->waiting, &prefetch->others);
	list_for_each_entry_safe(job, next, &prefetch->others, list) {
		struct cs_etm_lane *lane, *next_lane;

		list_for_each_entry_safe(lane, next_lane, &job->lanes, list)
			cs_etm_lane__delete(lane);
		free(job);
	}

	cond_destroy(&prefetch->has_result);
	cond_destroy(&prefetch->has_work);
	mutex_destroy(&prefetch->lock);
	free(prefetch);
}

/* Returns false if enough has been asked for. Otherwise the result must be taken. */
bool cs_etm_prefetch__request(struct cs_etm_prefetch *prefetch, struct cs_etm_fragment *fragment,
			      const u8 *trace)
{
	struct cs_etm_job *job;

	if (prefetch->bytes_ahead + fragment->size > MAX_BYTES_AHEAD)
		return false;

	job = zalloc(sizeof(*job));
	if (!job)
		return false;

	job->fragment = fragment;
	job->trace = trace;
	INIT_LIST_HEAD(&job->lanes);
	fragment->job = job;
	prefetch->bytes_ahead += fragment->size;

	mutex_lock(&prefetch->lock);
	list_add_tail(&job->list, &prefetch->waiting);
	cond_signal(&prefetch->has_work);
	mutex_unlock(&prefetch->lock);
	return true;
}

/* The outcome of cs_etm_lanes__split() for a fragment that has a job */
ssize_t cs_etm_prefetch__take(struct cs_etm_prefetch *prefetch, struct cs_etm_fragment *fragment,
			      struct list_head *lanes, bool *has_strays)
{
	struct cs_etm_job *job = fragment->job;
	ssize_t used;

	mutex_lock(&prefetch->lock);
	while (job->state != JOB_DONE) {
		/* Rather than wait for a worker, be one */
		if (job->state == JOB_WAITING)
			run_job(prefetch, job);
		else if (!list_empty(&prefetch->waiting))
			run_job(prefetch, first_waiting(prefetch));
		else
			cond_wait(&prefetch->has_result, &prefetch->lock);
	}
	list_del(&job->list);
	mutex_unlock(&prefetch->lock);

	list_splice_tail(&job->lanes, lanes);
	*has_strays = job->has_strays;
	used = job->used;

	prefetch->bytes_ahead -= fragment->size;
	fragment->job = NULL;
	free(job);
	return used;
}
