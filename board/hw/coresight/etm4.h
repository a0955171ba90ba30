/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The ETMv4 device, on which ETE builds
 */

#ifndef HW_CORESIGHT_ETM4_H
#define HW_CORESIGHT_ETM4_H

#include "hw/coresight/coresight.h"
#include "etm4-regs.h"
#include "etm4-trace.h"

OBJECT_DECLARE_TYPE(CoreSightETM4, CoreSightETM4Class, CORESIGHT_ETM4)

struct CoreSightETM4 {
    CoreSightDevice parent_obj;

    uint8_t minor_version;
    bool branch_broadcast;
    bool return_stack;
    bool loses_context;
    uint32_t drain_us;
    uint32_t stuck_stop_period;

    /* The BQL protects these. Only the CPU's thread starts and stops @trace. */
    uint32_t regs[ETM4_NUM_REGS];
    bool os_locked;
    bool was_powered_down;
    uint32_t num_stops;
    /* When it will be idle, in virtual nanoseconds; 0 unless it is draining */
    int64_t idle_at;
    bool stuck;

    ETM4Trace trace;
};

struct CoreSightETM4Class {
    CoreSightDeviceClass parent_class;

    DeviceRealize parent_realize;
};

bool etm4_read(CoreSightDevice *dev, hwaddr offset, uint32_t *value);
bool etm4_write(CoreSightDevice *dev, hwaddr offset, uint32_t value);
void etm4_reset(CoreSightDevice *dev);

#endif
