/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The CPUs' data cache, as far as it matters to a device that is not coherent
 */

#ifndef TARGET_ARM_DCACHE_H
#define TARGET_ARM_DCACHE_H

#include "exec/hwaddr.h"
#include "target/arm/cpu-qom.h"

typedef enum ARMDMAResult {
    ARM_DMA_OK,
    /* It was done, but a CPU has written there and not cleaned the line */
    ARM_DMA_DIRTY,
    ARM_DMA_FAULT,
} ARMDMAResult;

/* Make @cpu's maintenance to the point of coherency count. Before it runs. */
void arm_dcache_attach(ARMCPU *cpu);

/* Read or write the RAM that is behind the cache */
ARMDMAResult arm_dcache_bypass(AddressSpace *as, hwaddr addr, uint8_t *data,
                               size_t len, bool is_write);

#endif
