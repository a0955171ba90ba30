/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * FEAT_SPEv1p2: its registers and its profiling buffer (Arm DDI 0487)
 *
 * Not modelled: Secure state and EL3's controls, stage 2 faults, external
 * aborts, and collisions. A record is in memory as soon as it is complete, so
 * PSB CSYNC has nothing to do.
 */

#include "qemu/osdep.h"
#include "qemu/log.h"
#include "qemu/main-loop.h"
#include "cpu.h"
#include "cpregs.h"
#include "internals.h"
#include "late-irq.h"
#include "spe.h"

/*
 * Filters by event, type, latency and absent event; data sources; an interval
 * of at least 1024; records of up to 64 bytes; 12-bit counters
 */
#define PMSIDR_VALUE 0x26457
#define PMBIDR_ALIGN_64 6
#define PMBIDR_P (1 << 4)

/* Retired, L1D refill, TLB walk, not taken, mispredicted */
#define FILTERABLE_EVENTS 0xea

#define MDCR_E2PB(mdcr) extract64(mdcr, 12, 2)
#define MDCR_TPMS (1 << 14)

#define PMBSR_EC_BUFFER 0
#define PMBSR_EC_STAGE1_FAULT 0x24
#define PMBSR_BUFFER_FULL 1

/* What is in a register whose value at reset is UNKNOWN */
#define JUNK 0xdeadbeefdeadbeefULL

int arm_spe_owner(CPUARMState *env)
{
    return arm_is_el2_enabled(env) && !MDCR_E2PB(env->cp15.mdcr_el2) ? 2 : 1;
}

bool arm_spe_samples(CPUARMState *env, int el)
{
    int control;

    if (!(env->spe.pmblimitr & R_PMBLIMITR_E_MASK)) {
        return false;
    }

    control = el == 2 || arm_hcr_el2_eff(env) & HCR_TGE ? 2 : 1;
    return el < 3 && control <= arm_spe_owner(env) &&
           env->spe.pmscr_el[control] &
           (el ? R_PMSCR_EXSPE_MASK : R_PMSCR_E0SPE_MASK);
}

static void set_status(CPUARMState *env, uint64_t status)
{
    BQL_LOCK_GUARD();

    env->spe.pmbsr = status;
    arm_late_irq_set(env_archcpu(env)->spe_line, status & R_PMBSR_S_MASK);
}

static void request_service(CPUARMState *env, int class, int syndrome)
{
    set_status(env, R_PMBSR_S_MASK | class << R_PMBSR_EC_SHIFT | syndrome);
}

void arm_spe_write(CPUARMState *env, const uint8_t record[SPE_RECORD_SIZE])
{
    uint64_t limit = env->spe.pmblimitr & R_PMBLIMITR_LIMIT_MASK;
    uint64_t address = env->spe.pmbptr;
    ARMMMUIdx regime = ARMMMUIdx_E10_1;
    GetPhysAddrResult result = {};
    ARMMMUFaultInfo fault = {};

    if (address % SPE_RECORD_SIZE || address >= limit) {
        qemu_log_mask(LOG_GUEST_ERROR, "SPE: PMBPTR 0x%" PRIx64 " is misaligned"
                      " or not below the limit 0x%" PRIx64 "\n", address, limit);
        request_service(env, PMBSR_EC_BUFFER, PMBSR_BUFFER_FULL);
        return;
    }

    if (arm_spe_owner(env) == 2) {
        regime = arm_hcr_el2_eff(env) & HCR_E2H ? ARMMMUIdx_E20_2
                                                : ARMMMUIdx_E2;
    }
    if (get_phys_addr(env, address, MMU_DATA_STORE, 0, regime, &result,
                      &fault)) {
        request_service(env, PMBSR_EC_STAGE1_FAULT,
                        extract32(arm_fi_to_lfsc(&fault), 0, 6));
        return;
    }

    if (address_space_write(arm_addressspace(env_cpu(env), result.f.attrs),
                            result.f.phys_addr, result.f.attrs, record,
                            SPE_RECORD_SIZE) != MEMTX_OK) {
        qemu_log_mask(LOG_GUEST_ERROR, "SPE: no memory behind PMBPTR 0x%"
                      PRIx64 "\n", address);
    }

    env->spe.pmbptr += SPE_RECORD_SIZE;
    if (env->spe.pmbptr == limit) {
        request_service(env, PMBSR_EC_BUFFER, PMBSR_BUFFER_FULL);
    }
}

void arm_spe_reset(ARMCPU *cpu)
{
    CPUARMState *env = &cpu->env;

    memset(&env->spe, 0, sizeof(env->spe));
    env->spe.pmbptr = JUNK;
    env->spe.pmsevfr = env->spe.pmsnevfr = FILTERABLE_EVENTS;
    env->spe.pmsfcr = R_PMSFCR_FE_MASK | R_PMSFCR_FNE_MASK;
    arm_late_irq_set(cpu->spe_line, false);
}

static CPAccessResult sampling_access(CPUARMState *env, const ARMCPRegInfo *ri,
                                      bool isread)
{
    return arm_current_el(env) == 1 && arm_is_el2_enabled(env) &&
           env->cp15.mdcr_el2 & MDCR_TPMS ? CP_ACCESS_TRAP_EL2 : CP_ACCESS_OK;
}

static CPAccessResult buffer_access(CPUARMState *env, const ARMCPRegInfo *ri,
                                    bool isread)
{
    return arm_current_el(env) == 1 && arm_is_el2_enabled(env) &&
           MDCR_E2PB(env->cp15.mdcr_el2) != 3 ? CP_ACCESS_TRAP_EL2
                                              : CP_ACCESS_OK;
}

/* A write that can end sampling may itself be the sampled operation */
static void control_write(CPUARMState *env, const ARMCPRegInfo *ri,
                          uint64_t value)
{
    arm_spe_complete(env, env->spe.pc + 4, false);
    raw_write(env, ri, value);
}

static void event_filter_write(CPUARMState *env, const ARMCPRegInfo *ri,
                               uint64_t value)
{
    raw_write(env, ri, value & FILTERABLE_EVENTS);
}

static uint64_t pmsicr_read(CPUARMState *env, const ARMCPRegInfo *ri)
{
    return MAX(env->spe.count, 0);
}

static void pmsicr_write(CPUARMState *env, const ARMCPRegInfo *ri,
                         uint64_t value)
{
    arm_spe_complete(env, env->spe.pc + 4, false);
    env->spe.count = (uint32_t)value;
}

static void pmbsr_write(CPUARMState *env, const ARMCPRegInfo *ri,
                        uint64_t value)
{
    set_status(env, value);
}

static uint64_t pmbidr_read(CPUARMState *env, const ARMCPRegInfo *ri)
{
    return PMBIDR_ALIGN_64 |
           (arm_current_el(env) < arm_spe_owner(env) ? PMBIDR_P : 0);
}

#define SPE_REG(NAME, OPC1, CRM, OPC2) \
    .name = NAME, .state = ARM_CP_STATE_AA64, \
    .opc0 = 3, .opc1 = OPC1, .crn = 9, .crm = CRM, .opc2 = OPC2
#define SPE_FIELD(FIELD) \
    .fieldoffset = offsetof(CPUARMState, spe.FIELD), \
    .raw_writefn = raw_write, .resetfn = arm_cp_reset_ignore

static const ARMCPRegInfo spe_reginfo[] = {
    { SPE_REG("PMSCR_EL1", 0, 9, 0), SPE_FIELD(pmscr_el[1]),
      .access = PL1_RW, .accessfn = sampling_access,
      .type = ARM_CP_IO, .writefn = control_write },
    { SPE_REG("PMSCR_EL2", 4, 9, 0), SPE_FIELD(pmscr_el[2]),
      .access = PL2_RW, .type = ARM_CP_IO, .writefn = control_write },
    { SPE_REG("PMSNEVFR_EL1", 0, 9, 1), SPE_FIELD(pmsnevfr),
      .access = PL1_RW, .accessfn = sampling_access,
      .writefn = event_filter_write },
    { SPE_REG("PMSICR_EL1", 0, 9, 2),
      .access = PL1_RW, .accessfn = sampling_access,
      .type = ARM_CP_IO | ARM_CP_NO_RAW,
      .readfn = pmsicr_read, .writefn = pmsicr_write },
    { SPE_REG("PMSIRR_EL1", 0, 9, 3), SPE_FIELD(pmsirr),
      .access = PL1_RW, .accessfn = sampling_access },
    { SPE_REG("PMSFCR_EL1", 0, 9, 4), SPE_FIELD(pmsfcr),
      .access = PL1_RW, .accessfn = sampling_access },
    { SPE_REG("PMSEVFR_EL1", 0, 9, 5), SPE_FIELD(pmsevfr),
      .access = PL1_RW, .accessfn = sampling_access,
      .writefn = event_filter_write },
    { SPE_REG("PMSLATFR_EL1", 0, 9, 6), SPE_FIELD(pmslatfr),
      .access = PL1_RW, .accessfn = sampling_access },
    { SPE_REG("PMSIDR_EL1", 0, 9, 7),
      .access = PL1_R, .accessfn = sampling_access,
      .type = ARM_CP_CONST, .resetvalue = PMSIDR_VALUE },
    { SPE_REG("PMBLIMITR_EL1", 0, 10, 0), SPE_FIELD(pmblimitr),
      .access = PL1_RW, .accessfn = buffer_access,
      .type = ARM_CP_IO, .writefn = control_write },
    { SPE_REG("PMBPTR_EL1", 0, 10, 1), SPE_FIELD(pmbptr),
      .access = PL1_RW, .accessfn = buffer_access },
    { SPE_REG("PMBSR_EL1", 0, 10, 3), SPE_FIELD(pmbsr),
      .access = PL1_RW, .accessfn = buffer_access,
      .type = ARM_CP_IO, .writefn = pmbsr_write },
    { SPE_REG("PMBIDR_EL1", 0, 10, 7),
      .access = PL1_R, .type = ARM_CP_NO_RAW, .readfn = pmbidr_read },
};

void define_spe_regs(ARMCPU *cpu)
{
    cpu->spe_line = arm_late_irq_new(&cpu->spe_interrupt,
                                     cpu->buffer_irq_delay_us);
    define_arm_cp_regs(cpu, spe_reginfo);
    arm_spe_sample_init(cpu);
}
