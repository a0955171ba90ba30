/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_CS_ETM_UNIT_H
#define __PERF_CS_ETM_UNIT_H

#include <stdbool.h>
#include <linux/types.h>

enum cs_etm_protocol {
	CS_ETM_V3,
	CS_ETM_PTM,
	CS_ETM_V4,
	CS_ETM_ETE,
};

/* Which part of a context packet is the thread's ID */
enum cs_etm_tid_source {
	CS_ETM_TID_ABSENT,
	CS_ETM_TID_IN_CID,
	CS_ETM_TID_IN_VMID,
};

/**
 * struct cs_etm_unit - One CPU's trace unit, as it was programmed.
 * @config: TRCCONFIGR, or ETMCR before ETMv4.
 * @default_id: Its trace ID, unless the kernel announces one.
 * @virtual_time: Its timestamps are the CPU's virtual counter.
 */
struct cs_etm_unit {
	int cpu;
	enum cs_etm_protocol protocol;
	enum cs_etm_tid_source tid_source;
	u32 config;
	u32 idr0, idr1, idr2, idr8, devarch;
	u8 default_id;
	bool has_timestamps;
	bool virtual_time;
};

/* 0x43 is ETMv4.3, and ETE starts at 0x50. ETE has it in TRCDEVARCH and not in TRCIDR1. */
static inline u8 cs_etm_unit__version(const struct cs_etm_unit *unit)
{
	if (unit->protocol == CS_ETM_ETE)
		return (unit->devarch >> 12 & 0xf) << 4 | (unit->devarch >> 16 & 0xf);

	return unit->idr1 >> 4 & 0xff;
}

#endif /* __PERF_CS_ETM_UNIT_H */
