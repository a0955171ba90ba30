// SPDX-License-Identifier: GPL-2.0
/*
 * What is kept about each traced thread as it moves between CPUs and fragments.
 * A task lives until the decode ends, so pointers to it stay good.
 */
#include "cs-etm-task.h"

#include <errno.h>
#include <stdlib.h>

#include <linux/bits.h>
#include <linux/zalloc.h>

#include "intlist.h"
#include "machine.h"
#include "thread.h"

/* No thread's ID has these bits */
#define KEY_IDLE	BIT(30)
#define KEY_GUEST	BIT(29)
#define KEY_UNKNOWN	BIT(28)

int cs_etm_tasks__init(struct cs_etm_tasks *tasks)
{
	tasks->by_id = intlist__new(NULL);
	return tasks->by_id ? 0 : -ENOMEM;
}

void cs_etm_tasks__exit(struct cs_etm_tasks *tasks)
{
	while (tasks->by_id && !intlist__empty(tasks->by_id)) {
		struct int_node *node = intlist__first(tasks->by_id);
		struct cs_etm_task *task = node->priv;

		if (task) {
			thread__put(task->thread);
			cs_etm_blocks__clear(&task->blocks);
			cs_etm_sums__clear(&task->sums);
		}
		free(task);
		intlist__remove(tasks->by_id, node);
	}

	intlist__delete(tasks->by_id);
	tasks->by_id = NULL;
}

/* The task of a host's thread, which may have no struct thread yet. NULL is no memory. */
struct cs_etm_task *cs_etm_tasks__slot(struct cs_etm_tasks *tasks, pid_t tid)
{
	struct int_node *node = intlist__findnew(tasks->by_id, (u32)tid);
	struct cs_etm_task *task;

	if (!node || node->priv)
		return node ? node->priv : NULL;

	task = zalloc(sizeof(*task));
	if (task)
		INIT_LIST_HEAD(&task->cached);

	node->priv = task;
	return task;
}

/* The task, with its thread. Those that no record has named share one. */
struct cs_etm_task *cs_etm_tasks__find(struct cs_etm_tasks *tasks, struct machine *machine,
				       pid_t tid, int cpu)
{
	struct thread *thread = NULL;
	struct cs_etm_task *task;
	u32 key = tid;

	if (tid > 0 && key < KEY_UNKNOWN)
		thread = machine__find_thread(machine, -1, tid);

	/* A guest's trace is of its kernel alone, whose threads are not told apart */
	if (!tid || (!thread && !machine__is_host(machine))) {
		thread = machine__idle_thread(machine);
		key = KEY_IDLE | cpu;
	} else if (!thread) {
		thread = machine__findnew_thread(machine, -1, -1);
		key = KEY_UNKNOWN;
	}

	if (!machine__is_host(machine))
		key |= KEY_GUEST;

	task = thread ? cs_etm_tasks__slot(tasks, key) : NULL;
	if (task && !RC_CHK_EQUAL(task->thread, thread)) {
		thread__put(task->thread);
		task->thread = thread__get(thread);
		task->has_stack = false;
	}

	thread__put(thread);
	return task;
}
