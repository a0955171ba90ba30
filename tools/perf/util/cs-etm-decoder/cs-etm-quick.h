/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_CS_ETM_QUICK_H
#define __PERF_CS_ETM_QUICK_H

#include "cs-etm-backend.h"

/* Which addresses the client is told of */
enum cs_etm_glance {
	CS_ETM_GLANCE_NONE,
	CS_ETM_GLANCE_ALL,
	/* The first after each sync */
	CS_ETM_GLANCE_SYNCS,
};

struct cs_etm_backend *cs_etm_quick__new(const struct cs_etm_unit *unit, enum cs_etm_glance glance);

#endif /* __PERF_CS_ETM_QUICK_H */
