/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * FEAT_TRBE: a CPU's own trace buffer, in virtual memory
 */

#ifndef TARGET_ARM_TRBE_H
#define TARGET_ARM_TRBE_H

#include "cpu.h"

void define_trbe_regs(ARMCPU *cpu);
void arm_trbe_reset(ARMCPU *cpu);

/* On the CPU's thread, with the BQL. Returns false if it is disabled. */
bool arm_trbe_write(ARMCPU *cpu, const uint8_t *data, size_t len);

#endif
