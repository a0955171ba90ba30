// SPDX-License-Identifier: GPL-2.0
/*
 * List the packets of each fragment under the PERF_RECORD_AUXTRACE that holds it.
 */
#include "cs-etm-dump.h"

#include <linux/kernel.h>
#include <linux/list_sort.h>

#include "cs-etm-decoder/cs-etm-opencsd.h"
#include "cs-etm-metadata.h"

static int add_fragment(struct cs_etm_consumer *consumer, struct cs_etm_fragment *fragment)
{
	struct cs_etm_dump *dump = container_of(consumer, struct cs_etm_dump, consumer);

	list_add_tail(&fragment->list, &dump->fragments);
	dump->sorted = false;
	return 0;
}

/* The AUX records show their flags. */
static int ignore_gap(struct cs_etm_consumer *consumer __maybe_unused,
		      const struct cs_etm_gap *gap __maybe_unused)
{
	return 0;
}

void cs_etm_dump__init(struct cs_etm_dump *dump, struct perf_session *session,
		       const struct cs_etm_metadata *metadata)
{
	dump->consumer = (struct cs_etm_consumer){ .fragment = add_fragment, .gap = ignore_gap };
	dump->session = session;
	dump->metadata = metadata;
	INIT_LIST_HEAD(&dump->fragments);
}

static void print_fragment(struct cs_etm_dump *dump, struct cs_etm_fragment *fragment)
{
	const struct cs_etm_unit *units[CS_ETM_NR_TRACE_IDS] = {};
	const u8 *trace = cs_etm_fragment__get_data(fragment, dump->session);
	const struct cs_etm_metadata *metadata = dump->metadata;

	if (fragment->formatted) {
		for (int id = 1; id < CS_ETM_NR_TRACE_IDS; id++)
			units[id] = cs_etm_metadata__source(metadata, fragment->cpu, id);
	} else {
		units[0] = cs_etm_metadata__unit(metadata, fragment->cpu) ?: metadata->first;
	}

	if (trace)
		cs_etm_opencsd__list_packets(units, fragment->formatted, trace, fragment->size,
					     fragment->aux_offset, fragment->ring);
}

static int compare_fragments(void *priv __maybe_unused, const struct list_head *a,
			     const struct list_head *b)
{
	return list_entry(a, struct cs_etm_fragment, list)->file_offset >
	       list_entry(b, struct cs_etm_fragment, list)->file_offset;
}

/* Print the fragments that start before @file_offset, and all that came through a pipe. */
void cs_etm_dump__print(struct cs_etm_dump *dump, u64 file_offset)
{
	struct cs_etm_fragment *fragment, *next;

	if (!dump->sorted)
		list_sort(NULL, &dump->fragments, compare_fragments);
	dump->sorted = true;

	list_for_each_entry_safe(fragment, next, &dump->fragments, list) {
		if (fragment->file_offset >= file_offset)
			break;

		print_fragment(dump, fragment);
		list_del(&fragment->list);
		cs_etm_fragment__free(fragment);
	}
}

void cs_etm_dump__exit(struct cs_etm_dump *dump)
{
	struct cs_etm_fragment *fragment, *next;

	list_for_each_entry_safe(fragment, next, &dump->fragments, list)
		cs_etm_fragment__free(fragment);
	INIT_LIST_HEAD(&dump->fragments);
}
