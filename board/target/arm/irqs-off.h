/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How long a CPU keeps interrupts masked, for the trace point arm_irqs_off
 */

#ifndef TARGET_ARM_IRQS_OFF_H
#define TARGET_ARM_IRQS_OFF_H

/* Call on the CPU's thread, after anything that may have changed PSTATE.I */
#ifdef CONFIG_USER_ONLY
static inline void arm_irqs_off_update(CPUARMState *env)
{
}
#else
void arm_irqs_off_update(CPUARMState *env);
#endif

#endif
