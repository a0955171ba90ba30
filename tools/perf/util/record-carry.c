// SPDX-License-Identifier: GPL-2.0
/*
 * Trace means nothing without records that the kernel sends only once: trace IDs,
 * and the maps of each task, which may be gone from /proc by now. With
 * --switch-output they are kept, and written again at the start of each file.
 */
#include "record-carry.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <linux/list.h>
#include <linux/zalloc.h>

#include "event.h"
#include "intlist.h"

struct carried {
	struct list_head list;
	int ring;
	/* It has been written to one new file already */
	bool old;
	u64 event[];
};

struct record_carry {
	struct list_head records;
	/* For each ring, the record that tells who is running */
	struct list_head running;
	bool out_of_memory;
};

struct record_carry *record_carry__new(void)
{
	struct record_carry *carry = zalloc(sizeof(*carry));

	if (carry) {
		INIT_LIST_HEAD(&carry->records);
		INIT_LIST_HEAD(&carry->running);
	}

	return carry;
}

static void drop(struct carried *record)
{
	list_del(&record->list);
	free(record);
}

void record_carry__delete(struct record_carry *carry)
{
	if (!carry)
		return;

	list_splice_init(&carry->running, &carry->records);
	while (!list_empty(&carry->records))
		drop(list_first_entry(&carry->records, struct carried, list));
	free(carry);
}

/* Call for each record of the kernel's, as it is read from @ring. */
void record_carry__notice(struct record_carry *carry, const union perf_event *event, int ring)
{
	struct list_head *list = &carry->records;
	struct carried *record;

	switch (event->header.type) {
	case PERF_RECORD_ITRACE_START:
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		list = &carry->running;
		list_for_each_entry(record, list, list) {
			if (record->ring == ring) {
				drop(record);
				break;
			}
		}
		break;
	case PERF_RECORD_AUX_OUTPUT_HW_ID:
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_KSYMBOL:
	case PERF_RECORD_TEXT_POKE:
		break;
	default:
		return;
	}

	record = zalloc(sizeof(*record) + event->header.size);
	if (!record) {
		carry->out_of_memory = true;
		return;
	}

	record->ring = ring;
	memcpy(record->event, event, event->header.size);
	list_add_tail(&record->list, list);
}

/* The thread or process that a record is about, or -1 */
static pid_t owner(const union perf_event *event)
{
	switch (event->header.type) {
	case PERF_RECORD_COMM:
		return event->comm.tid;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return event->fork.tid;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return event->mmap.pid;
	default:
		return -1;
	}
}

static bool keep(struct intlist *gone, pid_t tid)
{
	struct int_node *node = intlist__find(gone, tid);

	if (node)
		intlist__remove(gone, node);
	return node;
}

/* Forget the tasks that exited a whole file ago, unless another has its maps from them. */
static int prune(struct record_carry *carry)
{
	struct intlist *gone = intlist__new(NULL);
	struct carried *record, *next;
	bool changed = true;

	if (!gone)
		return -ENOMEM;

	list_for_each_entry(record, &carry->records, list) {
		struct perf_record_fork *end = (void *)record->event, *other;
		struct int_node *node;

		if (end->header.type != PERF_RECORD_EXIT || !record->old)
			continue;

		node = intlist__findnew(gone, end->tid);
		other = node ? node->priv : NULL;
		if (node && (!other || other->time < end->time))
			node->priv = end;
	}

	/* An ID that is in use again. The list is not in order of time. */
	list_for_each_entry(record, &carry->records, list) {
		const struct perf_record_fork *fork = (void *)record->event, *end;
		struct int_node *node;

		if (fork->header.type != PERF_RECORD_FORK)
			continue;

		node = intlist__find(gone, fork->tid);
		end = node ? node->priv : NULL;
		if (end && fork->time > end->time)
			keep(gone, fork->tid);
	}

	while (changed) {
		changed = false;
		list_for_each_entry_reverse(record, &carry->records, list) {
			const struct perf_record_fork *fork = (void *)record->event;

			if (fork->header.type != PERF_RECORD_FORK ||
			    intlist__has_entry(gone, fork->tid))
				continue;

			changed |= keep(gone, fork->pid);
			changed |= keep(gone, fork->ppid);
		}
	}

	list_for_each_entry_safe(record, next, &carry->records, list) {
		if (intlist__has_entry(gone, owner((void *)record->event)))
			drop(record);
	}

	while (!intlist__empty(gone))
		intlist__remove(gone, intlist__first(gone));
	intlist__delete(gone);
	return 0;
}

static int write_list(struct list_head *list, const struct perf_tool *tool,
		      perf_event__handler_t process)
{
	struct carried *record;

	list_for_each_entry(record, list, list) {
		int err = process(tool, (void *)record->event, NULL, NULL);

		if (err)
			return err;
		record->old = true;
	}

	return 0;
}

/* Call at the start of each file but the first. */
int record_carry__write(struct record_carry *carry, const struct perf_tool *tool,
			perf_event__handler_t process)
{
	if (!carry)
		return 0;
	if (carry->out_of_memory)
		return -ENOMEM;

	return prune(carry) ?: write_list(&carry->records, tool, process) ?:
	       write_list(&carry->running, tool, process);
}
