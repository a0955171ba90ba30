/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What an AArch64 CPU tells its trace unit, the FEAT_TRF controls over it,
 * and the system registers through which FEAT_ETE reaches it
 *
 * There is no external debugger, so self-hosted trace is always in force.
 */

#include "qemu/osdep.h"
#include "cpu.h"
#include "cpregs.h"
#include "cpu-features.h"
#include "internals.h"
#include "qapi/error.h"
#include "system/tcg.h"
#include "trace-unit.h"
#include "trbe.h"

/* TRFCR_EL1 and TRFCR_EL2 share a layout, but only the latter has CX */
FIELD(TRFCR, E0TRE, 0, 1)
FIELD(TRFCR, EXTRE, 1, 1)
FIELD(TRFCR, CX, 3, 1)
FIELD(TRFCR, TS, 5, 2)

#define TRFCR_TS_VIRTUAL 1

bool arm_trace_attach(ARMTraceUnit *unit, Error **errp)
{
    ARMCPU *cpu = unit->cpu;

    if (!tcg_enabled()) {
        error_setg(errp, "a trace unit needs the TCG accelerator");
        return false;
    }
    if (!arm_feature(&cpu->env, ARM_FEATURE_AARCH64)) {
        error_setg(errp, "a trace unit needs an AArch64 CPU");
        return false;
    }
    if (cpu->trace_unit) {
        error_setg(errp, "the CPU already has a trace unit");
        return false;
    }
    cpu->trace_unit = unit;
    return true;
}

void arm_trace_watch(ARMTraceUnit *unit, bool watch)
{
    if (tcg_enabled() && unit->watching != watch) {
        unit->watching = watch;
        arm_rebuild_hflags(&unit->cpu->env);
    }
}

void arm_trace_break_chain(ARMTraceUnit *unit)
{
    cpu_interrupt(CPU(unit->cpu), CPU_INTERRUPT_EXITTB);
}

static bool trfcr_allows_trace(CPUARMState *env, int el)
{
    if (el == 0) {
        int owner = arm_hcr_el2_eff(env) & HCR_TGE ? 2 : 1;

        return env->cp15.trfcr_el[owner] & R_TRFCR_E0TRE_MASK;
    }
    return env->cp15.trfcr_el[el] & R_TRFCR_EXTRE_MASK;
}

ARMTraceContext arm_trace_context(ARMTraceUnit *unit)
{
    CPUARMState *env = &unit->cpu->env;
    bool trf = cpu_isar_feature(aa64_trf, unit->cpu);
    ARMTraceContext ctx = {
        .el = arm_current_el(env),
        .contextidr_el1 = env->cp15.contextidr_el[1],
    };

    ctx.allowed = is_a64(env) && arm_security_space(env) == ARMSS_NonSecure &&
                  (!trf || trfcr_allows_trace(env, ctx.el));

    if (!trf || env->cp15.trfcr_el[2] & R_TRFCR_CX_MASK) {
        ctx.vmid = extract64(env->cp15.vttbr_el2, 48, 16);
        ctx.contextidr_el2 = env->cp15.contextidr_el[2];
    }
    return ctx;
}

uint64_t arm_trace_timestamp(ARMTraceUnit *unit)
{
    CPUARMState *env = &unit->cpu->env;
    uint64_t count = gt_get_countervalue(env);
    int source = FIELD_EX64(env->cp15.trfcr_el[2], TRFCR, TS) ?:
                 FIELD_EX64(env->cp15.trfcr_el[1], TRFCR, TS);

    return source == TRFCR_TS_VIRTUAL ? count - env->cp15.cntvoff_el2 : count;
}

static ARMTraceException exception_type(ARMCPU *cpu)
{
    switch (CPU(cpu)->exception_index) {
    case EXCP_IRQ:
    case EXCP_VIRQ:
    case EXCP_NMI:
    case EXCP_VINMI:
        return ARM_TRACE_EXCP_IRQ;
    case EXCP_FIQ:
    case EXCP_VFIQ:
    case EXCP_VFNMI:
        return ARM_TRACE_EXCP_FIQ;
    case EXCP_VSERR:
        return ARM_TRACE_EXCP_SERROR;
    case EXCP_SWI:
    case EXCP_HVC:
    case EXCP_SMC:
        return ARM_TRACE_EXCP_CALL;
    }

    switch (syn_get_ec(cpu->env.exception.syndrome)) {
    case EC_INSNABORT:
    case EC_INSNABORT_SAME_EL:
        return ARM_TRACE_EXCP_INSN_FAULT;
    case EC_DATAABORT:
    case EC_DATAABORT_SAME_EL:
        return ARM_TRACE_EXCP_DATA_FAULT;
    case EC_PCALIGNMENT:
    case EC_SPALIGNMENT:
        return ARM_TRACE_EXCP_ALIGNMENT;
    case EC_BREAKPOINT:
    case EC_BREAKPOINT_SAME_EL:
    case EC_SOFTWARESTEP:
    case EC_SOFTWARESTEP_SAME_EL:
    case EC_AA64_BKPT:
        return ARM_TRACE_EXCP_INSN_DEBUG;
    case EC_WATCHPOINT:
    case EC_WATCHPOINT_SAME_EL:
        return ARM_TRACE_EXCP_DATA_DEBUG;
    default:
        return ARM_TRACE_EXCP_TRAP;
    }
}

void arm_trace_exception(ARMCPU *cpu, uint64_t return_address)
{
    ARMTraceUnit *unit = cpu->trace_unit;

    if (unit && unit->enabled) {
        unit->exception(unit, exception_type(cpu), return_address, cpu->env.pc);
    }
}

static CPAccessResult trfcr_access(CPUARMState *env, const ARMCPRegInfo *ri,
                                   bool isread)
{
    int el = arm_current_el(env);

    if (el == 1 && arm_is_el2_enabled(env) && env->cp15.mdcr_el2 & MDCR_TTRF) {
        return CP_ACCESS_TRAP_EL2;
    }
    if (el < 3 && env->cp15.mdcr_el3 & MDCR_TTRF) {
        return CP_ACCESS_TRAP_EL3;
    }
    return CP_ACCESS_OK;
}

static void trfcr_write(CPUARMState *env, const ARMCPRegInfo *ri,
                        uint64_t value)
{
    ARMTraceUnit *unit = env_archcpu(env)->trace_unit;
    uint64_t valid = R_TRFCR_E0TRE_MASK | R_TRFCR_EXTRE_MASK | R_TRFCR_TS_MASK;

    if (ri->opc1 == 4) {
        valid |= R_TRFCR_CX_MASK;
    }
    raw_write(env, ri, value & valid);

    if (unit && unit->enabled) {
        unit->trfcr_written(unit);
    }
}

static const ARMCPRegInfo trf_reginfo[] = {
    { .name = "TRFCR_EL1", .state = ARM_CP_STATE_AA64,
      .opc0 = 3, .opc1 = 0, .crn = 1, .crm = 2, .opc2 = 1,
      .access = PL1_RW, .accessfn = trfcr_access,
      .writefn = trfcr_write, .raw_writefn = raw_write,
      .fieldoffset = offsetof(CPUARMState, cp15.trfcr_el[1]) },
    { .name = "TRFCR_EL2", .state = ARM_CP_STATE_AA64,
      .opc0 = 3, .opc1 = 4, .crn = 1, .crm = 2, .opc2 = 1,
      .access = PL2_RW, .accessfn = trfcr_access,
      .writefn = trfcr_write, .raw_writefn = raw_write,
      .fieldoffset = offsetof(CPUARMState, cp15.trfcr_el[2]) },
};

void define_trf_regs(ARMCPU *cpu)
{
    define_arm_cp_regs(cpu, trf_reginfo);
}

bool arm_trace_to_buffer(ARMTraceUnit *unit, const uint8_t *data, size_t len)
{
    return unit->cpu->has_trbe && arm_trbe_write(unit->cpu, data, len);
}

void arm_trace_os_lock(ARMCPU *cpu, bool locked)
{
    if (cpu->has_ete) {
        cpu->trace_unit->os_lock(cpu->trace_unit, locked);
    }
}

/* The encoding is the register's number in the memory-mapped layout */
static unsigned ete_offset(const ARMCPRegInfo *ri)
{
    return (ri->crn << 7 | ri->opc2 << 4 | ri->crm) * 4;
}

static uint64_t ete_read(CPUARMState *env, const ARMCPRegInfo *ri)
{
    ARMTraceUnit *unit = env_archcpu(env)->trace_unit;

    return unit->read(unit, ete_offset(ri));
}

static void ete_write(CPUARMState *env, const ARMCPRegInfo *ri, uint64_t value)
{
    ARMTraceUnit *unit = env_archcpu(env)->trace_unit;

    unit->write(unit, ete_offset(ri), value);
}

/* CPACR_EL1.TTA and its like, which trap these, are not modelled */
void define_ete_regs(ARMCPU *cpu)
{
    for (int crn = 0; crn < 8; crn++) {
        ARMCPRegInfo ri = {
            .name = "TRC", .state = ARM_CP_STATE_AA64,
            .opc0 = 2, .opc1 = 1, .crn = crn, .crm = CP_ANY, .opc2 = CP_ANY,
            .access = PL1_RW, .type = ARM_CP_IO | ARM_CP_NO_RAW | ARM_CP_NO_GDB,
            .readfn = ete_read, .writefn = ete_write,
        };

        define_one_arm_cp_reg(cpu, &ri);
    }
}
