/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An idle state that takes a CPU's power away. All of this needs the BQL.
 */

#ifndef TARGET_ARM_POWER_DOWN_H
#define TARGET_ARM_POWER_DOWN_H

#include "target/arm/cpu-qom.h"

/* In the power_state argument of PSCI's CPU_SUSPEND */
#define ARM_PSCI_STATE_POWER_DOWN 0x10000

/*
 * Power the calling CPU down, until it starts again at @entry. Does nothing if
 * an interrupt is waiting.
 */
void arm_power_down(ARMCPU *cpu, uint64_t entry, uint64_t context_id);

/* From the GIC: whether it has an interrupt for @cpu, even one that is masked */
void arm_wake_request(ARMCPU *cpu, bool level);

void arm_power_down_reset(ARMCPU *cpu);

#endif
