/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_CS_ETM_DUMP_H
#define __PERF_CS_ETM_DUMP_H

#include "cs-etm-input.h"

/* Takes the fragments in place of the merge, for --dump-raw-trace */
struct cs_etm_dump {
	struct cs_etm_consumer consumer;
	struct perf_session *session;
	const struct cs_etm_metadata *metadata;
	struct list_head fragments;
	bool sorted;
};

void cs_etm_dump__init(struct cs_etm_dump *dump, struct perf_session *session,
		       const struct cs_etm_metadata *metadata);
void cs_etm_dump__print(struct cs_etm_dump *dump, u64 file_offset);
void cs_etm_dump__exit(struct cs_etm_dump *dump);

#endif /* __PERF_CS_ETM_DUMP_H */
