/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * FEAT_TRBE: a CPU's own trace buffer, in virtual memory (Arm DDI 0487)
 *
 * Trace that arrives while collection is stopped is discarded, and the trace
 * unit is not told. So what follows a restart begins in mid-stream, unless
 * software restarts the trace unit too.
 *
 * Not modelled: Secure state and EL3's controls, physical addresses, external
 * mode, stage 2 faults, external aborts, and triggers from the trace unit.
 * Software can still start the trigger counter, by setting TRBSR_EL1.TRG.
 */

#include "qemu/osdep.h"
#include "qemu/log.h"
#include "cpu.h"
#include "cpregs.h"
#include "internals.h"
#include "late-irq.h"
#include "trace.h"
#include "trbe.h"

FIELD(TRBLIMITR, E, 0, 1)
FIELD(TRBLIMITR, FM, 1, 2)
FIELD(TRBLIMITR, TM, 3, 2)
FIELD(TRBSR, MSS, 0, 16)
FIELD(TRBSR, S, 17, 1)
FIELD(TRBSR, WRAP, 20, 1)
FIELD(TRBSR, TRG, 21, 1)
FIELD(TRBSR, IRQ, 22, 1)
FIELD(TRBSR, EC, 26, 6)
FIELD(TRBIDR, P, 4, 1)
FIELD(TRBIDR, F, 5, 1)

enum { FM_FILL, FM_WRAP, FM_CIRCULAR = 3 };
enum { TM_STOP, TM_IRQ, TM_IGNORE = 3 };
enum { BSC_FILLED = 1, BSC_TRIGGERED };

#define EC_BUFFER 0
#define EC_STAGE1_FAULT 0x24
#define FSC_ALIGNMENT 0x21

#define ALIGN_LOG2 6
#define GRANULE 0x1000

#define MDCR_E2TB(mdcr) extract64(mdcr, 24, 2)

/* What is in a register whose value at reset is UNKNOWN */
#define JUNK 0xdeadbeefdeadb000ULL

static bool is_enabled(CPUARMState *env)
{
    return env->trbe.limitr & R_TRBLIMITR_E_MASK;
}

static int owner(CPUARMState *env)
{
    return arm_is_el2_enabled(env) && !MDCR_E2TB(env->cp15.mdcr_el2) ? 2 : 1;
}

static uint64_t base(CPUARMState *env)
{
    return QEMU_ALIGN_DOWN(env->trbe.baser, GRANULE);
}

static uint64_t limit(CPUARMState *env)
{
    return QEMU_ALIGN_DOWN(env->trbe.limitr, GRANULE);
}

static void set_status(CPUARMState *env, uint64_t status)
{
    ARMCPU *cpu = env_archcpu(env);

    env->trbe.sr = status;
    trace_arm_trbe_status(CPU(cpu)->cpu_index, status, env->trbe.ptr);
    arm_late_irq_set(cpu->trbe_line, status & R_TRBSR_IRQ_MASK);
}

static void stop(CPUARMState *env, int class, int syndrome)
{
    uint64_t status = env->trbe.sr | R_TRBSR_S_MASK | R_TRBSR_IRQ_MASK;

    status = FIELD_DP64(status, TRBSR, EC, class);
    set_status(env, FIELD_DP64(status, TRBSR, MSS, syndrome));
}

static void reach_limit(CPUARMState *env)
{
    int mode = FIELD_EX64(env->trbe.limitr, TRBLIMITR, FM);

    env->trbe.ptr = base(env);
    env->trbe.sr |= R_TRBSR_WRAP_MASK;
    if (mode == FM_FILL) {
        stop(env, EC_BUFFER, BSC_FILLED);
    } else if (mode == FM_WRAP) {
        set_status(env, env->trbe.sr | R_TRBSR_IRQ_MASK);
    }
}

static void trigger(CPUARMState *env)
{
    int mode = FIELD_EX64(env->trbe.limitr, TRBLIMITR, TM);

    if (mode == TM_STOP && !(env->trbe.sr & R_TRBSR_S_MASK)) {
        stop(env, EC_BUFFER, BSC_TRIGGERED);
    } else if (mode == TM_IRQ) {
        set_status(env, env->trbe.sr | R_TRBSR_IRQ_MASK);
    }
}

/* Store bytes that are within one granule, or stop with a fault */
static bool store(CPUARMState *env, const uint8_t *data, size_t len)
{
    ARMMMUIdx regime = ARMMMUIdx_E10_1;
    GetPhysAddrResult result = {};
    ARMMMUFaultInfo fault = {};

    if (owner(env) == 2) {
        regime = arm_hcr_el2_eff(env) & HCR_E2H ? ARMMMUIdx_E20_2
                                                : ARMMMUIdx_E2;
    }
    if (get_phys_addr(env, env->trbe.ptr, MMU_DATA_STORE, 0, regime, &result,
                      &fault)) {
        qemu_log_mask(LOG_GUEST_ERROR, "TRBE: TRBPTR 0x%" PRIx64
                      " is not mapped\n", env->trbe.ptr);
        stop(env, EC_STAGE1_FAULT, extract32(arm_fi_to_lfsc(&fault), 0, 6));
        return false;
    }

    if (address_space_write(arm_addressspace(env_cpu(env), result.f.attrs),
                            result.f.phys_addr, result.f.attrs, data, len)) {
        qemu_log_mask(LOG_GUEST_ERROR, "TRBE: no memory behind TRBPTR 0x%"
                      PRIx64 "\n", env->trbe.ptr);
    }
    return true;
}

bool arm_trbe_write(ARMCPU *cpu, const uint8_t *data, size_t len)
{
    CPUARMState *env = &cpu->env;

    if (!is_enabled(env)) {
        return false;
    }

    while (len && !(env->trbe.sr & R_TRBSR_S_MASK)) {
        bool counting = env->trbe.sr & R_TRBSR_TRG_MASK && env->trbe.trg;
        size_t n = MIN(len, GRANULE - env->trbe.ptr % GRANULE);

        n = counting ? MIN(n, env->trbe.trg) : n;
        if (!store(env, data, n)) {
            break;
        }
        data += n;
        len -= n;
        env->trbe.ptr += n;

        if (env->trbe.ptr == limit(env)) {
            reach_limit(env);
        }
        if (counting) {
            env->trbe.trg -= n;
            if (!env->trbe.trg) {
                trigger(env);
            }
        }
    }

    cpu->trbe_restart_ptr = env->trbe.ptr;
    return true;
}

void arm_trbe_reset(ARMCPU *cpu)
{
    CPUARMState *env = &cpu->env;

    env->trbe.limitr = env->trbe.baser = env->trbe.ptr = JUNK;
    env->trbe.trg = (uint32_t)JUNK;
    env->trbe.sr = R_TRBSR_S_MASK | R_TRBSR_TRG_MASK;
    arm_late_irq_set(cpu->trbe_line, false);
}

static CPAccessResult trbe_access(CPUARMState *env, const ARMCPRegInfo *ri,
                                  bool isread)
{
    return arm_current_el(env) == 1 && arm_is_el2_enabled(env) &&
           MDCR_E2TB(env->cp15.mdcr_el2) != 3 ? CP_ACCESS_TRAP_EL2
                                              : CP_ACCESS_OK;
}

/* While it is enabled, the unit may ignore any write but one that disables it */
static bool may_write(CPUARMState *env, const ARMCPRegInfo *ri, uint64_t value)
{
    trace_arm_trbe_write(env_cpu(env)->cpu_index, ri->name, value);
    if (is_enabled(env)) {
        qemu_log_mask(LOG_GUEST_ERROR, "TRBE: write to %s while enabled\n",
                      ri->name);
    }
    return !is_enabled(env);
}

static void config_write(CPUARMState *env, const ARMCPRegInfo *ri,
                         uint64_t value)
{
    if (may_write(env, ri, value)) {
        raw_write(env, ri, value);
    }
}

static void trbtrg_write(CPUARMState *env, const ARMCPRegInfo *ri,
                         uint64_t value)
{
    config_write(env, ri, QEMU_ALIGN_DOWN((uint32_t)value, BIT(ALIGN_LOG2)));
}

static void trbsr_write(CPUARMState *env, const ARMCPRegInfo *ri,
                        uint64_t value)
{
    if (may_write(env, ri, value)) {
        set_status(env, value);
    }
}

static void trblimitr_write(CPUARMState *env, const ARMCPRegInfo *ri,
                            uint64_t value)
{
    uint64_t ptr = env->trbe.ptr;

    if (!(value & R_TRBLIMITR_E_MASK)) {
        env->trbe.limitr &= ~R_TRBLIMITR_E_MASK;
    }
    config_write(env, ri, value);

    if (is_enabled(env) &&
        (ptr < base(env) || ptr >= limit(env) ||
         (ptr % BIT(ALIGN_LOG2) && ptr != env_archcpu(env)->trbe_restart_ptr))) {
        qemu_log_mask(LOG_GUEST_ERROR, "TRBE: TRBPTR 0x%" PRIx64 " is "
                      "misaligned or outside the buffer\n", ptr);
        stop(env, EC_STAGE1_FAULT, FSC_ALIGNMENT);
    }
}

static uint64_t trbidr_read(CPUARMState *env, const ARMCPRegInfo *ri)
{
    return ALIGN_LOG2 | R_TRBIDR_F_MASK |
           (arm_current_el(env) < owner(env) ? R_TRBIDR_P_MASK : 0);
}

#define TRBE_ENCODING(NAME, OPC2) \
    .name = NAME, .state = ARM_CP_STATE_AA64, \
    .opc0 = 3, .opc1 = 0, .crn = 9, .crm = 11, .opc2 = OPC2
#define TRBE_REG(NAME, OPC2, FIELD, WRITE) { \
    TRBE_ENCODING(NAME, OPC2), .access = PL1_RW, .accessfn = trbe_access, \
    .type = ARM_CP_IO, .fieldoffset = offsetof(CPUARMState, trbe.FIELD), \
    .writefn = WRITE, .raw_writefn = raw_write, .resetfn = arm_cp_reset_ignore }

static const ARMCPRegInfo trbe_reginfo[] = {
    TRBE_REG("TRBLIMITR_EL1", 0, limitr, trblimitr_write),
    TRBE_REG("TRBPTR_EL1", 1, ptr, config_write),
    TRBE_REG("TRBBASER_EL1", 2, baser, config_write),
    TRBE_REG("TRBSR_EL1", 3, sr, trbsr_write),
    TRBE_REG("TRBMAR_EL1", 4, mar, config_write),
    TRBE_REG("TRBTRG_EL1", 6, trg, trbtrg_write),
    { TRBE_ENCODING("TRBIDR_EL1", 7),
      .access = PL1_R, .type = ARM_CP_NO_RAW, .readfn = trbidr_read },
};

void define_trbe_regs(ARMCPU *cpu)
{
    cpu->trbe_line = arm_late_irq_new(&cpu->trbe_interrupt,
                                      cpu->buffer_irq_delay_us);
    define_arm_cp_regs(cpu, trbe_reginfo);
}
