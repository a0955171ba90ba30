/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An idle state that takes a CPU's power away
 *
 *   running | CPU_SUSPEND | off | wake request | off, for the exit time | reset
 *
 * The generic timers are always on, as the machine's device tree says.
 */

#include "qemu/osdep.h"
#include "qemu/timer.h"
#include "cpu.h"
#include "internals.h"
#include "power-down.h"
#include "trace.h"
#include "trace-unit.h"

typedef struct ARMPowerDown {
    bool wake_request;
    uint64_t entry;
    uint64_t context_id;
    QEMUTimer exit_timer;
} ARMPowerDown;

static void reset_all_but_timers(ARMCPU *cpu)
{
    CPUARMState *env = &cpu->env;
    ARMGenericTimer timers[NUM_GTIMERS];
    uint64_t expiries[NUM_GTIMERS];

    for (int i = 0; i < NUM_GTIMERS; i++) {
        timers[i] = env->cp15.c14_timer[i];
        expiries[i] = timer_expire_time_ns(cpu->gt_timer[i]);
    }
    cpu_reset(CPU(cpu));
    for (int i = 0; i < NUM_GTIMERS; i++) {
        env->cp15.c14_timer[i] = timers[i];
        if (expiries[i] != -1) {
            timer_mod_ns(cpu->gt_timer[i], expiries[i]);
        }
    }
}

static void power_up(CPUState *cs, run_on_cpu_data unused)
{
    ARMCPU *cpu = ARM_CPU(cs);
    CPUARMState *env = &cpu->env;

    /* The machine has been reset since */
    if (!cpu->powered_down) {
        return;
    }

    trace_arm_power_up(cs->cpu_index);
    reset_all_but_timers(cpu);
    arm_emulate_firmware_reset(cs, arm_feature(env, ARM_FEATURE_EL2) ? 2 : 1);
    env->xregs[0] = cpu->power_down->context_id;
    arm_rebuild_hflags(env);
    cpu_set_pc(cs, cpu->power_down->entry);
    cpu->power_state = PSCI_ON;
    cs->halted = 0;
}

static void exit_time_over(void *cpu)
{
    async_run_on_cpu(cpu, power_up, RUN_ON_CPU_NULL);
}

static ARMPowerDown *state_of(ARMCPU *cpu)
{
    if (!cpu->power_down) {
        cpu->power_down = g_new0(ARMPowerDown, 1);
        timer_init_us(&cpu->power_down->exit_timer, QEMU_CLOCK_VIRTUAL,
                      exit_time_over, cpu);
    }
    return cpu->power_down;
}

void arm_power_down(ARMCPU *cpu, uint64_t entry, uint64_t context_id)
{
    ARMPowerDown *state = state_of(cpu);

    if (state->wake_request) {
        return;
    }

    trace_arm_power_down(CPU(cpu)->cpu_index);
    state->entry = entry;
    state->context_id = context_id;
    cpu->powered_down = true;
    if (cpu->trace_unit) {
        cpu->trace_unit->power_down(cpu->trace_unit);
    }
}

void arm_wake_request(ARMCPU *cpu, bool level)
{
    ARMPowerDown *state;

    if (!cpu->idle_exit_us) {
        return;
    }

    /* Once the CPU is down, the first request is latched */
    state = state_of(cpu);
    if (cpu->powered_down && state->wake_request) {
        return;
    }

    state->wake_request = level;
    if (cpu->powered_down && level) {
        timer_mod(&state->exit_timer,
                  qemu_clock_get_us(QEMU_CLOCK_VIRTUAL) + cpu->idle_exit_us);
    }
}

void arm_power_down_reset(ARMCPU *cpu)
{
    cpu->powered_down = false;
    if (cpu->power_down) {
        timer_del(&cpu->power_down->exit_timer);
    }
}
