/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_CS_ETM_OPENCSD_H
#define __PERF_CS_ETM_OPENCSD_H

#include "cs-etm-backend.h"
#include "cs-etm-frames.h"

struct cs_etm_backend *cs_etm_opencsd__new(const struct cs_etm_unit *unit);

void cs_etm_opencsd__list_packets(const struct cs_etm_unit *const units[CS_ETM_NR_TRACE_IDS],
				  bool formatted, const u8 *trace, size_t size, u64 aux_offset,
				  unsigned int ring);

#endif /* __PERF_CS_ETM_OPENCSD_H */
