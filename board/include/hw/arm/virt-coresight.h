/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * CoreSight trace on the virt machine
 */

#ifndef HW_ARM_VIRT_CORESIGHT_H
#define HW_ARM_VIRT_CORESIGHT_H

#include "qom/object.h"

/* What a half of the CPUs has, and where its trace goes */
typedef struct VirtCoreSightHalf {
    enum {
        /* Through an ETF of its own, to the ETR that both halves share */
        VIRT_SINK_SHARED_ETR,
        VIRT_SINK_OWN_ETR,
        VIRT_SINK_OWN_ETR_AND_CATU,
        VIRT_SINK_TRBE,
    } sink;
    /* Its ETMs have neither branch broadcast nor a return stack */
    bool basic;
    bool last_has_no_etm;
} VirtCoreSightHalf;

typedef struct VirtCoreSightBoard {
    const char *name;
    VirtCoreSightHalf halves[2];
    bool ete;
    bool no_trf;
    bool flush_frame;
    /* The ETR is not coherent, and is behind the SMMU */
    bool noncoherent;

    /* How long things take, in microseconds. 0 for idle means just WFI. */
    uint32_t idle_exit;
    uint32_t etm_drain;
    uint32_t flush;
    uint32_t flush_per_source;
    uint32_t posted_write;
    uint32_t buffer_irq;
} VirtCoreSightBoard;

/* The machine's coresight* properties. All zero is the default. */
typedef struct VirtCoreSightConfig {
    /* NULL for no trace */
    const VirtCoreSightBoard *board;
    bool no_trf;
    bool flush_frame;
    bool mixed;
    bool upper_etr;
    uint32_t overflow;
    uint32_t flush_us;
    uint32_t stuck_flush;
    uint32_t stuck_start;
    uint32_t stuck_etm;
} VirtCoreSightConfig;

struct VirtMachineState;

void virt_coresight_add_properties(ObjectClass *oc);

/* Call for each CPU before it is realized */
void virt_coresight_init_cpu(struct VirtMachineState *vms, Object *cpu);

/* Call once the CPUs, the PCIe bus and their device tree nodes exist */
void virt_coresight_create(struct VirtMachineState *vms);

#endif
