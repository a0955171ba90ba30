/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_CS_ETM_PREFETCH_H
#define __PERF_CS_ETM_PREFETCH_H

#include <stdbool.h>
#include <sys/types.h>
#include <linux/types.h>

struct cs_etm_fragment;
struct cs_etm_metadata;
struct cs_etm_prefetch;
struct list_head;

struct cs_etm_prefetch *cs_etm_prefetch__new(const struct cs_etm_metadata *metadata,
					     unsigned int nr_workers);
void cs_etm_prefetch__delete(struct cs_etm_prefetch *prefetch);
bool cs_etm_prefetch__request(struct cs_etm_prefetch *prefetch, struct cs_etm_fragment *fragment,
			      const u8 *trace);
ssize_t cs_etm_prefetch__take(struct cs_etm_prefetch *prefetch, struct cs_etm_fragment *fragment,
			      struct list_head *lanes, bool *has_strays);

#endif /* __PERF_CS_ETM_PREFETCH_H */
