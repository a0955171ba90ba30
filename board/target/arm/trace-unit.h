/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The interface between an AArch64 CPU under TCG and its trace unit
 *
 * The callbacks run on the CPU's thread, with or without the BQL, at points
 * where the virtual clock may be read. The functions are for that thread too,
 * or for when the CPU is paused.
 */

#ifndef TARGET_ARM_TRACE_UNIT_H
#define TARGET_ARM_TRACE_UNIT_H

#include "target/arm/cpu-qom.h"

/* The instructions that a trace decoder cannot step over by itself */
typedef enum ARMWaypoint {
    ARM_WAYPOINT_NOT_TAKEN,
    ARM_WAYPOINT_DIRECT,
    ARM_WAYPOINT_DIRECT_CALL,
    ARM_WAYPOINT_INDIRECT,
    ARM_WAYPOINT_INDIRECT_CALL,
    ARM_WAYPOINT_ISB,
    /* Its target is not final; the exception_return callback follows */
    ARM_WAYPOINT_ERET,
} ARMWaypoint;

/* Exception types, numbered as in the ETMv4 and ETE protocols */
typedef enum ARMTraceException {
    ARM_TRACE_EXCP_CALL = 2,
    ARM_TRACE_EXCP_TRAP = 3,
    ARM_TRACE_EXCP_SERROR = 4,
    ARM_TRACE_EXCP_INSN_DEBUG = 6,
    ARM_TRACE_EXCP_DATA_DEBUG = 7,
    ARM_TRACE_EXCP_ALIGNMENT = 10,
    ARM_TRACE_EXCP_INSN_FAULT = 11,
    ARM_TRACE_EXCP_DATA_FAULT = 12,
    ARM_TRACE_EXCP_IRQ = 14,
    ARM_TRACE_EXCP_FIQ = 15,
} ARMTraceException;

typedef struct ARMTraceContext {
    /* False in AArch32 and Secure state, and where FEAT_TRF prohibits trace */
    bool allowed;
    uint8_t el;
    uint16_t vmid;
    uint32_t contextidr_el1;
    uint32_t contextidr_el2;
} ARMTraceContext;

typedef struct ARMTraceUnit ARMTraceUnit;

struct ARMTraceUnit {
    ARMCPU *cpu;
    bool enabled;
    /* Part of the TB flags; see arm_trace_watch() */
    bool watching;

    /* Only while @watching: the instruction at @pc passes control to @next */
    void (*waypoint)(ARMTraceUnit *unit, uint64_t pc, uint64_t next,
                     ARMWaypoint kind);

    /* Only while @enabled, and once the CPU is in its new state */
    void (*exception)(ARMTraceUnit *unit, ARMTraceException type,
                      uint64_t return_address, uint64_t vector);
    void (*exception_return)(ARMTraceUnit *unit, uint64_t next);
    void (*trfcr_written)(ARMTraceUnit *unit);
    /* TSB CSYNC, in code that is not traced */
    void (*sync)(ARMTraceUnit *unit);

    /* With the BQL, when the CPU is powered off or on */
    void (*reset)(ARMTraceUnit *unit);
    /* With the BQL, when the CPU enters an idle state that takes its power */
    void (*power_down)(ARMTraceUnit *unit);

    /* With the BQL, and only on a CPU with FEAT_ETE */
    uint64_t (*read)(ARMTraceUnit *unit, unsigned offset);
    void (*write)(ARMTraceUnit *unit, unsigned offset, uint64_t value);
    void (*os_lock)(ARMTraceUnit *unit, bool locked);
};

/* Returns false if unit->cpu cannot take a trace unit */
bool arm_trace_attach(ARMTraceUnit *unit, Error **errp);

/*
 * Start or stop the reports of waypoints, which cost nothing while they are
 * off. This takes effect when the CPU next looks up a TB.
 */
void arm_trace_watch(ARMTraceUnit *unit, bool watch);

/* Make the CPU look up its next TB, and not chain to it. Needs the BQL. */
void arm_trace_break_chain(ARMTraceUnit *unit);

ARMTraceContext arm_trace_context(ARMTraceUnit *unit);
uint64_t arm_trace_timestamp(ARMTraceUnit *unit);

/*
 * Give trace to the CPU's trace buffer, with the BQL. Returns false if there is
 * none or it is disabled, so that the trace is for the bus.
 */
bool arm_trace_to_buffer(ARMTraceUnit *unit, const uint8_t *data, size_t len);

/* For the CPU's own use */
void arm_trace_os_lock(ARMCPU *cpu, bool locked);
void define_ete_regs(ARMCPU *cpu);
void arm_trace_exception(ARMCPU *cpu, uint64_t return_address);
void define_trf_regs(ARMCPU *cpu);

#endif
