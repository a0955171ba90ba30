/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * CoreSight trace on the virt machine
 */

#ifndef HW_ARM_VIRT_CORESIGHT_H
#define HW_ARM_VIRT_CORESIGHT_H

#include "qom/object.h"

typedef enum VirtCoreSightTopology {
    VIRT_CORESIGHT_NONE,
    VIRT_CORESIGHT_CLUSTERS,
    VIRT_CORESIGHT_SOCKETS,
    VIRT_CORESIGHT_PARTIAL,
} VirtCoreSightTopology;

/* The machine's coresight* properties. All zero is the default. */
typedef struct VirtCoreSightConfig {
    VirtCoreSightTopology topology;
    bool no_trf;
    bool flush_frame;
    bool mixed;
    uint32_t overflow;
} VirtCoreSightConfig;

struct VirtMachineState;

void virt_coresight_add_properties(ObjectClass *oc);

/* Call for each CPU before it is realized */
void virt_coresight_init_cpu(struct VirtMachineState *vms, Object *cpu);

/* Call once the CPUs and their device tree nodes exist */
void virt_coresight_create(struct VirtMachineState *vms);

#endif
