/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Intel's architectural performance monitoring, version 2, as in volume 3B of
 * the Intel 64 and IA-32 Architectures Software Developer's Manual
 *
 * A CPU that is not halted has one cycle for each nanosecond of the virtual
 * clock, and one instruction for two cycles, which agrees with -icount shift=1.
 * Other events count nothing. Not modelled: the edge, invert and counter mask
 * fields, freezing on a PMI, the debug store, and migration.
 *
 * With x-hybrid=on the cores are of two types, as in Alder Lake. Those with an
 * even number are performance cores, which have two more general counters, a
 * fixed one for top-down slots, and PERF_METRICS. There is one slot in each
 * cycle, so half of them retire. The rest are said to wait for the back end.
 *
 * The manual has INIT keep the counters. Here every reset clears them, as a
 * core's loss of power does, since that is what software has to survive.
 *
 * Only the CPU's thread uses the state. The timer passes its work there.
 */

#include "qemu/osdep.h"
#include "qemu/bitops.h"
#include "qemu/main-loop.h"
#include "qemu/timer.h"
#include "hw/i386/apic.h"
#include "hw/registerfields.h"
#include "cpu.h"
#include "pmu.h"

/* What every core has, and CPUID reports */
#define COMMON_GENERAL  4
#define COMMON_FIXED    3
/* What a performance core has */
#define NR_GENERAL      6
#define NR_FIXED        4
#define NR_COUNTERS     (NR_GENERAL + NR_FIXED)
#define COUNTER_BITS    48
#define COUNTER_MASK    MAKE_64BIT_MASK(0, COUNTER_BITS)

#define GLOBAL_METRICS  BIT_ULL(48)
/* OvfBuf and CondChgd, which are never set here but may be cleared */
#define GLOBAL_OTHERS   MAKE_64BIT_MASK(62, 2)
#define RDPMC_FIXED     BIT(30)
#define RDPMC_METRICS   BIT(29)

#define MSR_PERF_METRICS    0x329
#define MSR_FIXED_LAST      (MSR_CORE_PERF_FIXED_CTR0 + NR_FIXED - 1)
/* In 255ths of the slots: back end, front end, bad speculation, retiring */
#define METRICS             0x7f000080

#define CORE_TYPE_ATOM      0x20000001
#define CORE_TYPE_CORE      0x40000001

FIELD(EVTSEL, EVENT, 0, 16)
FIELD(EVTSEL, USR, 16, 1)
FIELD(EVTSEL, OS, 17, 1)
FIELD(EVTSEL, INT, 20, 1)
FIELD(EVTSEL, EN, 22, 1)
#define EVTSEL_WRITABLE 0xffdfffffULL

FIELD(FIXED_CTRL, OS, 0, 1)
FIELD(FIXED_CTRL, USR, 1, 1)
FIELD(FIXED_CTRL, PMI, 3, 1)
#define FIXED_CTRL_WRITABLE 0xbbbbULL

#define EVENT_CYCLES            0x003c
#define EVENT_INSTRUCTIONS      0x00c0
#define EVENT_REFERENCE_CYCLES  0x013c
#define EVENT_SLOTS             0x01a4

typedef struct X86PMURegs {
    uint64_t count[NR_COUNTERS];
    uint64_t evtsel[NR_GENERAL];
    uint64_t fixed_ctrl;
    uint64_t global_ctrl;
    uint64_t global_status;
} X86PMURegs;

struct X86PMU {
    X86PMURegs regs;
    int nr_general;
    int nr_fixed;
    QEMUTimer timer;
    /* When the counts were last right, and what the CPU has done since */
    int64_t updated;
    bool user;
    bool halted;
};

static bool is_performance_core(const X86CPU *cpu)
{
    return cpu->hybrid && cpu->core_id % 2 == 0;
}

static bool has_metrics(const X86PMU *pmu)
{
    return pmu->nr_fixed == NR_FIXED;
}

static uint64_t global_bits(const X86PMU *pmu)
{
    return MAKE_64BIT_MASK(0, pmu->nr_general) |
           MAKE_64BIT_MASK(32, pmu->nr_fixed) |
           (has_metrics(pmu) ? GLOBAL_METRICS : 0);
}

static uint64_t global_bit(int counter)
{
    return BIT_ULL(counter < NR_GENERAL ? counter : 32 + counter - NR_GENERAL);
}

/* A fixed counter's settings are given in the same form */
static uint64_t counter_evtsel(const X86PMURegs *regs, int counter)
{
    static const uint16_t fixed_events[NR_FIXED] = {
        EVENT_INSTRUCTIONS, EVENT_CYCLES, EVENT_REFERENCE_CYCLES, EVENT_SLOTS,
    };
    int fixed = counter - NR_GENERAL;
    uint64_t ctrl;

    if (fixed < 0) {
        return regs->evtsel[counter];
    }

    ctrl = regs->fixed_ctrl >> (4 * fixed);
    return fixed_events[fixed] | R_EVTSEL_EN_MASK |
           (ctrl & R_FIXED_CTRL_OS_MASK ? R_EVTSEL_OS_MASK : 0) |
           (ctrl & R_FIXED_CTRL_USR_MASK ? R_EVTSEL_USR_MASK : 0) |
           (ctrl & R_FIXED_CTRL_PMI_MASK ? R_EVTSEL_INT_MASK : 0);
}

/* Returns 0 if the counter stands still */
static int ns_per_count(const X86PMU *pmu, int counter)
{
    uint64_t evtsel = counter_evtsel(&pmu->regs, counter);

    if (pmu->halted || !(pmu->regs.global_ctrl & global_bit(counter)) ||
        !(evtsel & R_EVTSEL_EN_MASK) ||
        !(evtsel & (pmu->user ? R_EVTSEL_USR_MASK : R_EVTSEL_OS_MASK))) {
        return 0;
    }

    switch (FIELD_EX64(evtsel, EVTSEL, EVENT)) {
    case EVENT_CYCLES:
    case EVENT_REFERENCE_CYCLES:
    case EVENT_SLOTS:
        return 1;
    case EVENT_INSTRUCTIONS:
        return 2;
    default:
        return 0;
    }
}

/* Bring the counts up to now. Call before anything that changes their rates. */
static void pmu_update(X86CPU *cpu)
{
    int64_t now = qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);
    X86PMU *pmu = cpu->pmu;
    bool interrupt = false;

    for (int i = 0; i < NR_COUNTERS; i++) {
        int ns = ns_per_count(pmu, i);

        if (!ns) {
            continue;
        }

        pmu->regs.count[i] += now / ns - pmu->updated / ns;
        if (pmu->regs.count[i] > COUNTER_MASK) {
            pmu->regs.count[i] &= COUNTER_MASK;
            pmu->regs.global_status |= global_bit(i);
            interrupt |= !!(counter_evtsel(&pmu->regs, i) & R_EVTSEL_INT_MASK);
        }
    }
    pmu->updated = now;

    if (interrupt && cpu->apic_state) {
        BQL_LOCK_GUARD();
        apic_deliver_pmi(cpu->apic_state);
    }
}

/* The timer is never put back: if it is early, it only comes here again. */
static void pmu_plan(X86PMU *pmu)
{
    for (int i = 0; i < NR_COUNTERS; i++) {
        int ns = ns_per_count(pmu, i);

        if (ns) {
            timer_mod_anticipate_ns(&pmu->timer, pmu->updated +
                                    (COUNTER_MASK + 1 - pmu->regs.count[i]) * ns);
        }
    }
}

static void pmu_check_overflow(CPUState *cs, run_on_cpu_data unused)
{
    pmu_update(X86_CPU(cs));
    pmu_plan(X86_CPU(cs)->pmu);
}

static void pmu_timer_expired(void *cpu)
{
    async_run_on_cpu(CPU(cpu), pmu_check_overflow, RUN_ON_CPU_NULL);
}

void x86_pmu_set_halted(CPUX86State *env, bool halted)
{
    X86CPU *cpu = env_archcpu(env);

    pmu_update(cpu);
    cpu->pmu->halted = halted;
    pmu_plan(cpu->pmu);
}

void x86_pmu_set_cpl(CPUX86State *env, int cpl)
{
    X86CPU *cpu = env_archcpu(env);

    if (cpu->pmu && cpu->pmu->user != (cpl > 0)) {
        pmu_update(cpu);
        cpu->pmu->user = cpl > 0;
        pmu_plan(cpu->pmu);
    }
}

bool x86_pmu_owns_msr(CPUX86State *env, uint32_t msr)
{
    X86PMU *pmu = env_archcpu(env)->pmu;

    switch (msr) {
    case MSR_P6_PERFCTR0 ... MSR_P6_PERFCTR0 + NR_GENERAL - 1:
        return msr - MSR_P6_PERFCTR0 < pmu->nr_general;
    case MSR_P6_EVNTSEL0 ... MSR_P6_EVNTSEL0 + NR_GENERAL - 1:
        return msr - MSR_P6_EVNTSEL0 < pmu->nr_general;
    case MSR_CORE_PERF_FIXED_CTR0 ... MSR_FIXED_LAST:
        return msr - MSR_CORE_PERF_FIXED_CTR0 < pmu->nr_fixed;
    case MSR_PERF_METRICS:
        return has_metrics(pmu);
    case MSR_CORE_PERF_FIXED_CTR_CTRL ... MSR_CORE_PERF_GLOBAL_OVF_CTRL:
        return true;
    default:
        return false;
    }
}

uint64_t x86_pmu_rdmsr(CPUX86State *env, uint32_t msr)
{
    X86PMURegs *regs = &env_archcpu(env)->pmu->regs;

    pmu_update(env_archcpu(env));

    switch (msr) {
    case MSR_P6_PERFCTR0 ... MSR_P6_PERFCTR0 + NR_GENERAL - 1:
        return regs->count[msr - MSR_P6_PERFCTR0];
    case MSR_P6_EVNTSEL0 ... MSR_P6_EVNTSEL0 + NR_GENERAL - 1:
        return regs->evtsel[msr - MSR_P6_EVNTSEL0];
    case MSR_CORE_PERF_FIXED_CTR0 ... MSR_FIXED_LAST:
        return regs->count[NR_GENERAL + msr - MSR_CORE_PERF_FIXED_CTR0];
    case MSR_PERF_METRICS:
        return regs->count[NR_COUNTERS - 1] ? METRICS : 0;
    case MSR_CORE_PERF_FIXED_CTR_CTRL:
        return regs->fixed_ctrl;
    case MSR_CORE_PERF_GLOBAL_STATUS:
        return regs->global_status;
    case MSR_CORE_PERF_GLOBAL_CTRL:
        return regs->global_ctrl;
    default:
        return 0;
    }
}

static bool write_bits(uint64_t *reg, uint64_t value, uint64_t writable)
{
    if (value & ~writable) {
        return false;
    }
    *reg = value;
    return true;
}

static bool pmu_write(X86PMU *pmu, uint32_t msr, uint64_t value)
{
    X86PMURegs *regs = &pmu->regs;

    switch (msr) {
    case MSR_P6_PERFCTR0 ... MSR_P6_PERFCTR0 + NR_GENERAL - 1:
        regs->count[msr - MSR_P6_PERFCTR0] = (int32_t)value & COUNTER_MASK;
        return true;
    case MSR_P6_EVNTSEL0 ... MSR_P6_EVNTSEL0 + NR_GENERAL - 1:
        return write_bits(&regs->evtsel[msr - MSR_P6_EVNTSEL0], value,
                          EVTSEL_WRITABLE);
    case MSR_CORE_PERF_FIXED_CTR0 ... MSR_FIXED_LAST:
        msr -= MSR_CORE_PERF_FIXED_CTR0;
        return write_bits(&regs->count[NR_GENERAL + msr], value, COUNTER_MASK);
    case MSR_PERF_METRICS:
        return true;
    case MSR_CORE_PERF_FIXED_CTR_CTRL:
        return write_bits(&regs->fixed_ctrl, value, FIXED_CTRL_WRITABLE &
                          MAKE_64BIT_MASK(0, 4 * pmu->nr_fixed));
    case MSR_CORE_PERF_GLOBAL_CTRL:
        return write_bits(&regs->global_ctrl, value, global_bits(pmu));
    case MSR_CORE_PERF_GLOBAL_OVF_CTRL:
        if (value & ~(global_bits(pmu) | GLOBAL_OTHERS)) {
            return false;
        }
        regs->global_status &= ~value;
        return true;
    default:
        return false;
    }
}

bool x86_pmu_wrmsr(CPUX86State *env, uint32_t msr, uint64_t value)
{
    X86CPU *cpu = env_archcpu(env);
    bool valid;

    pmu_update(cpu);
    valid = pmu_write(cpu->pmu, msr, value);
    pmu_plan(cpu->pmu);
    return valid;
}

bool x86_pmu_rdpmc(CPUX86State *env, uint32_t index, uint64_t *value)
{
    X86PMU *pmu = env_archcpu(env)->pmu;

    if (index < pmu->nr_general) {
        *value = x86_pmu_rdmsr(env, MSR_P6_PERFCTR0 + index);
    } else if (index >= RDPMC_FIXED && index < RDPMC_FIXED + pmu->nr_fixed) {
        *value = x86_pmu_rdmsr(env, MSR_CORE_PERF_FIXED_CTR0 + index -
                               RDPMC_FIXED);
    } else if (index == RDPMC_METRICS && has_metrics(pmu)) {
        *value = x86_pmu_rdmsr(env, MSR_PERF_METRICS);
    } else {
        return false;
    }
    return true;
}

void x86_pmu_cpuid(uint32_t *eax, uint32_t *ebx, uint32_t *ecx, uint32_t *edx)
{
    *eax = 2 | COMMON_GENERAL << 8 | COUNTER_BITS << 16 | 7 << 24;
    /* Of those 7 events, the ones of caches and branches are missing */
    *ebx = 0x78;
    *ecx = 0;
    *edx = COMMON_FIXED | COUNTER_BITS << 5;
}

uint32_t x86_pmu_core_type(X86CPU *cpu)
{
    return is_performance_core(cpu) ? CORE_TYPE_CORE : CORE_TYPE_ATOM;
}

void x86_pmu_reset(X86CPU *cpu)
{
    cpu->pmu->regs = (X86PMURegs) {
        .global_ctrl = MAKE_64BIT_MASK(0, cpu->pmu->nr_general),
    };
    cpu->pmu->user = false;
    cpu->pmu->halted = false;
    timer_del(&cpu->pmu->timer);
}

void x86_pmu_realize(X86CPU *cpu)
{
    cpu->pmu = g_new0(X86PMU, 1);
    cpu->pmu->nr_general = is_performance_core(cpu) ? NR_GENERAL
                                                    : COMMON_GENERAL;
    cpu->pmu->nr_fixed = is_performance_core(cpu) ? NR_FIXED : COMMON_FIXED;
    timer_init_ns(&cpu->pmu->timer, QEMU_CLOCK_VIRTUAL, pmu_timer_expired, cpu);
}

void x86_pmu_unrealize(X86CPU *cpu)
{
    timer_del(&cpu->pmu->timer);
    g_clear_pointer(&cpu->pmu, g_free);
}
