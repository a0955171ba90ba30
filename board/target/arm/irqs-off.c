/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How long a CPU keeps interrupts masked, for the trace point arm_irqs_off
 *
 * Under icount all CPUs share one clock, so the guest cannot tell how much of
 * such a time was its own. This counts the CPU's own instructions, to within a
 * translation block.
 */

#include "qemu/osdep.h"
#include "cpu.h"
#include "system/cpu-timers.h"
#include "irqs-off.h"
#include "trace.h"

#define SHORTEST_REPORTED 5000

void arm_irqs_off_update(CPUARMState *env)
{
    ARMCPU *cpu = env_archcpu(env);
    bool masked = env->daif & PSTATE_I;
    int64_t now;

    if (!trace_event_get_state_backends(TRACE_ARM_IRQS_OFF) ||
        !icount_enabled() || masked == !!cpu->irqs_off_since) {
        return;
    }

    now = icount_get_own(CPU(cpu));
    if (!masked && now - cpu->irqs_off_since >= SHORTEST_REPORTED) {
        trace_arm_irqs_off(CPU(cpu)->cpu_index, now - cpu->irqs_off_since,
                           env->xregs[30]);
    }
    cpu->irqs_off_since = masked ? now : 0;
}
