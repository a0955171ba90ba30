/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The ETMv4 counters and sequencer, and the events that are made of them
 */

#ifndef HW_CORESIGHT_ETM4_RESOURCES_H
#define HW_CORESIGHT_ETM4_RESOURCES_H

#include "etm4-regs.h"

typedef struct ETM4Resources {
    /* The unit's registers, which hold still while it is enabled */
    const uint32_t *regs;
    uint16_t counters[ETM4_NUM_COUNTERS];
    unsigned state;
} ETM4Resources;

void etm4_resources_load(ETM4Resources *r, const uint32_t *regs);
void etm4_resources_store(const ETM4Resources *r, uint32_t *regs);

bool etm4_event_is_active(const ETM4Resources *r, uint8_t event);
void etm4_resources_run(ETM4Resources *r, uint64_t cycles);

#endif
