/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_CS_ETM_NATIVE_H
#define __PERF_CS_ETM_NATIVE_H

#include "cs-etm-backend.h"

struct cs_etm_segments;

const char *cs_etm_native__obstacle(const struct cs_etm_unit *unit,
				    const struct cs_etm_segments *segments);
bool cs_etm_native__waits_are_waypoints(const struct cs_etm_unit *unit);
struct cs_etm_backend *cs_etm_native__new(const struct cs_etm_unit *unit);

#endif /* __PERF_CS_ETM_NATIVE_H */
