/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Build CoreSight trace on the virt machine, as a VirtCoreSightBoard describes
 *
 * The CPUs form two halves; the upper one is the larger if their number is odd.
 * The trace of each goes one of these ways:
 *
 *   ETMs - funnel - ETF - funnel - replicator - ETR (SoC-400), for both halves
 *   ETMs - funnel - ETR (SoC-600)
 *   ETMs - funnel - ETR (SoC-600) - CATU
 *   each ETE - its CPU's TRBE
 */

#include "qemu/osdep.h"
#include "cpu.h"
#include "exec/address-spaces.h"
#include "hw/arm/fdt.h"
#include "hw/arm/virt.h"
#include "hw/coresight/coresight.h"
#include "hw/pci/pci_bus.h"
#include "hw/qdev-properties.h"
#include "qapi/error.h"
#include "qemu/error-report.h"
#include "qemu/units.h"
#include "system/device_tree.h"
#include "target/arm/cpu-features.h"
#include "target/arm/dcache.h"
#include "target/arm/power-down.h"

#define MIN_CPUS 2
#define MAX_CPUS (2 * CORESIGHT_MAX_INPUTS)

/* The SMMU knows only PCI's stream IDs, so take the last one of the root bus */
#define ETR_STREAM_ID 0xff

/* Each kind of component has a window, in which each instance has a slot */
typedef enum { ETM, FUNNEL, REPLICATOR, ETF, ETR, CATU, ETE, NUM_KINDS } Kind;

#define WINDOW_SIZE (1 * MiB)
#define SLOT_SIZE (64 * KiB)

static const char *const kind_names[NUM_KINDS] = {
    [ETM] = "etm",
    [FUNNEL] = "funnel",
    [REPLICATOR] = "replicator",
    [ETF] = "etf",
    [ETR] = "etr",
    [CATU] = "catu",
    [ETE] = "ete",
};

typedef struct Builder {
    VirtMachineState *vms;
    const VirtCoreSightConfig *config;
    const VirtCoreSightBoard *board;
    /* In order of creation, which is the order in which Linux numbers them */
    GPtrArray *devs;
    unsigned count[NUM_KINDS];
} Builder;

static VirtCoreSightHalf describe_half(VirtMachineState *vms, bool upper)
{
    VirtCoreSightHalf half = vms->coresight.board->halves[upper];

    if (upper && vms->coresight.upper_etr) {
        half.sink = VIRT_SINK_OWN_ETR;
    }
    return half;
}

static CoreSightDevice *add_device(Builder *b, Kind kind, DeviceState *dev)
{
    unsigned index = b->count[kind]++;
    g_autofree char *name = g_strdup_printf("coresight-%s%u", kind_names[kind],
                                            index);

    object_property_add_child(OBJECT(b->vms), name, OBJECT(dev));
    sysbus_realize_and_unref(SYS_BUS_DEVICE(dev), &error_fatal);
    if (kind != ETE) {
        sysbus_mmio_map(SYS_BUS_DEVICE(dev), 0,
                        b->vms->memmap[VIRT_CORESIGHT].base +
                        kind * WINDOW_SIZE + index * SLOT_SIZE);
    }
    g_ptr_array_add(b->devs, dev);
    return CORESIGHT_DEVICE(dev);
}

static CoreSightDevice *add_source(Builder *b, unsigned cpu_index, bool basic)
{
    ARMCPU *cpu = ARM_CPU(qemu_get_cpu(cpu_index));
    DeviceState *dev = qdev_new(b->board->ete ? TYPE_CORESIGHT_ETE
                                              : TYPE_CORESIGHT_ETM4);
    CoreSightDevice *source;

    object_property_set_link(OBJECT(dev), "cpu", OBJECT(cpu), &error_abort);
    qdev_prop_set_uint32(dev, "overflow", b->config->overflow);
    qdev_prop_set_uint32(dev, "stuck-stop", b->config->stuck_etm);
    qdev_prop_set_uint32(dev, "drain-us", b->board->etm_drain);
    qdev_prop_set_bit(dev, "loses-context", b->board->idle_exit);
    qdev_prop_set_bit(dev, "return-stack", !basic);
    qdev_prop_set_bit(dev, "branch-broadcast",
                      !basic && !(b->config->mixed && cpu_index % 2));
    /* Decoders take RETAA and its like for branches only from ETMv4.4 on */
    if (cpu_isar_feature(aa64_pauth, cpu)) {
        qdev_prop_set_uint8(dev, "minor-version", 4);
    }

    source = add_device(b, b->board->ete ? ETE : ETM, dev);
    if (b->board->noncoherent) {
        arm_dcache_attach(cpu);
    }
    return source;
}

static CoreSightDevice *add_tmc(Builder *b, Kind kind, DeviceState *dev,
                                CoreSightDevice *input)
{
    CoreSightDevice *tmc;

    qdev_prop_set_bit(dev, "flush-frame",
                      b->board->flush_frame || b->config->flush_frame);
    qdev_prop_set_uint32(dev, "flush-us", b->board->flush + b->config->flush_us);
    qdev_prop_set_uint32(dev, "busy-flush-us", b->board->flush_per_source);
    tmc = add_device(b, kind, dev);
    coresight_connect(input, 0, tmc, 0);
    return tmc;
}

static CoreSightDevice *add_etr(Builder *b, const char *type,
                                CoreSightDevice *input, MemoryRegion *memory)
{
    DeviceState *dev = qdev_new(type);

    object_property_set_link(OBJECT(dev), "memory", OBJECT(memory),
                             &error_abort);
    qdev_prop_set_bit(dev, "coherent", !b->board->noncoherent);
    qdev_prop_set_uint32(dev, "posted-us", b->board->posted_write);
    qdev_prop_set_uint32(dev, "stuck-flush", b->config->stuck_flush);
    qdev_prop_set_uint32(dev, "stuck-start", b->config->stuck_start);
    return add_tmc(b, ETR, dev, input);
}

static void add_etr_and_catu(Builder *b, CoreSightDevice *input)
{
    DeviceState *dev = qdev_new(TYPE_CORESIGHT_CATU);
    CoreSightDevice *catu;

    object_property_set_link(OBJECT(dev), "memory", OBJECT(get_system_memory()),
                             &error_abort);
    catu = add_device(b, CATU, dev);
    coresight_connect(add_etr(b, TYPE_CORESIGHT_ETR_SOC600, input,
                              sysbus_mmio_get_region(SYS_BUS_DEVICE(dev), 1)),
                      0, catu, 0);
}

/* Returns its ETF if it has one, which is left for the caller to connect */
static CoreSightDevice *add_half(Builder *b, bool upper)
{
    VirtCoreSightHalf half = describe_half(b->vms, upper);
    unsigned cpus = MACHINE(b->vms)->smp.cpus;
    unsigned first = upper ? cpus / 2 : 0;
    unsigned end = (upper ? cpus : cpus / 2) - half.last_has_no_etm;
    CoreSightDevice *funnel = NULL;

    if (half.sink != VIRT_SINK_TRBE) {
        funnel = add_device(b, FUNNEL, qdev_new(TYPE_CORESIGHT_FUNNEL));
    }
    for (unsigned i = first; i < end; i++) {
        CoreSightDevice *source = add_source(b, i, half.basic);

        if (funnel) {
            coresight_connect(source, 0, funnel, i - first);
        }
    }

    switch (half.sink) {
    case VIRT_SINK_SHARED_ETR:
        return add_tmc(b, ETF, qdev_new(TYPE_CORESIGHT_ETF), funnel);
    case VIRT_SINK_OWN_ETR:
        add_etr(b, TYPE_CORESIGHT_ETR_SOC600, funnel, get_system_memory());
        break;
    case VIRT_SINK_OWN_ETR_AND_CATU:
        add_etr_and_catu(b, funnel);
        break;
    case VIRT_SINK_TRBE:
        break;
    }
    return NULL;
}

static CoreSightDevice *add_shared_etr(Builder *b, CoreSightDevice *lower,
                                       CoreSightDevice *upper)
{
    MemoryRegion *memory = get_system_memory();
    CoreSightDevice *funnel, *replicator;
    PCIBus *bus = b->vms->bus;

    funnel = add_device(b, FUNNEL, qdev_new(TYPE_CORESIGHT_FUNNEL));
    coresight_connect(lower, 0, funnel, 0);
    coresight_connect(upper, 0, funnel, 1);

    /* Its other output would lead to a trace port, which this board lacks */
    replicator = add_device(b, REPLICATOR, qdev_new(TYPE_CORESIGHT_REPLICATOR));
    coresight_connect(funnel, 0, replicator, 0);

    if (b->board->noncoherent) {
        memory = bus->iommu_ops->get_address_space(bus, bus->iommu_opaque,
                                                   ETR_STREAM_ID)->root;
    }
    return add_etr(b, TYPE_CORESIGHT_ETR_SOC400, replicator, memory);
}

static void fdt_add_trbe(void *fdt)
{
    qemu_fdt_add_subnode(fdt, "/trbe");
    qemu_fdt_setprop_string(fdt, "/trbe", "compatible",
                            "arm,trace-buffer-extension");
    qemu_fdt_setprop_cells(fdt, "/trbe", "interrupts", GIC_FDT_IRQ_TYPE_PPI,
                           INTID_TO_PPI(VIRT_TRBE_IRQ),
                           GIC_FDT_IRQ_FLAGS_LEVEL_HI);
}

static void fdt_add_idle_state(void *fdt, unsigned cpus, uint32_t exit_us)
{
    const char *state = "/cpus/idle-states/cpu-off";

    qemu_fdt_add_path(fdt, state);
    qemu_fdt_setprop_string(fdt, "/cpus/idle-states", "entry-method", "psci");
    qemu_fdt_setprop_string(fdt, state, "compatible", "arm,idle-state");
    qemu_fdt_setprop_cell(fdt, state, "arm,psci-suspend-param",
                          ARM_PSCI_STATE_POWER_DOWN);
    qemu_fdt_setprop_cell(fdt, state, "entry-latency-us", exit_us / 10);
    qemu_fdt_setprop_cell(fdt, state, "exit-latency-us", exit_us);
    qemu_fdt_setprop_cell(fdt, state, "min-residency-us", 2 * exit_us);
    qemu_fdt_setprop_cell(fdt, state, "phandle", qemu_fdt_alloc_phandle(fdt));

    for (unsigned i = 0; i < cpus; i++) {
        g_autofree char *cpu = g_strdup_printf("/cpus/cpu@%u", i);

        qemu_fdt_setprop_phandle(fdt, cpu, "cpu-idle-states", state);
    }
}

static void check_machine(VirtMachineState *vms)
{
    const VirtCoreSightBoard *board = vms->coresight.board;
    unsigned cpus = MACHINE(vms)->smp.cpus;

    if (cpus < MIN_CPUS || cpus > MAX_CPUS) {
        error_report("mach-virt: coresight needs %d to %d CPUs, not %u",
                     MIN_CPUS, MAX_CPUS, cpus);
    } else if (VIRT_MACHINE_GET_CLASS(vms)->no_cpu_topology) {
        /* Older machine types give their CPU nodes no phandle */
        error_report("mach-virt: coresight needs virt-6.2 or later");
    } else if (vms->coresight.upper_etr && !board->ete) {
        error_report("mach-virt: coresight-upper-etr needs coresight=armv9");
    } else if (vms->coresight.no_trf && board->ete) {
        error_report("mach-virt: coresight=armv9 needs coresight-trf=on");
    } else if ((board->ete || board->idle_exit) &&
               vms->gic_version == VIRT_GIC_VERSION_2) {
        error_report("mach-virt: coresight=%s needs gic-version 3 or later",
                     board->name);
    } else {
        return;
    }
    exit(1);
}

void virt_coresight_create(VirtMachineState *vms)
{
    MachineState *ms = MACHINE(vms);
    Builder b = { vms, &vms->coresight, vms->coresight.board };
    CoreSightDevice *lower, *upper, *shared_etr;

    if (!b.board) {
        return;
    }
    check_machine(vms);

    b.devs = g_ptr_array_new();
    lower = add_half(&b, false);
    upper = add_half(&b, true);
    shared_etr = lower ? add_shared_etr(&b, lower, upper) : NULL;
    coresight_add_fdt_nodes(ms->fdt, b.devs, vms->clock_phandle);
    g_ptr_array_unref(b.devs);

    if (b.board->noncoherent) {
        g_autofree char *path = coresight_fdt_path(shared_etr);

        qemu_fdt_setprop_cells(ms->fdt, path, "iommus", vms->iommu_phandle,
                               ETR_STREAM_ID);
    }
    if (b.board->ete) {
        fdt_add_trbe(ms->fdt);
    }
    if (b.board->idle_exit) {
        fdt_add_idle_state(ms->fdt, ms->smp.cpus, b.board->idle_exit);
    }
}

void virt_coresight_init_cpu(VirtMachineState *vms, Object *cpu)
{
    const VirtCoreSightBoard *board = vms->coresight.board;
    bool upper = CPU(cpu)->cpu_index >= MACHINE(vms)->smp.cpus / 2;
    DeviceState *dev = DEVICE(cpu);

    if (!board) {
        return;
    }

    qdev_prop_set_bit(dev, "x-trf", !board->no_trf && !vms->coresight.no_trf);
    qdev_prop_set_bit(dev, "x-ete", board->ete);
    qdev_prop_set_bit(dev, "x-trbe",
                      describe_half(vms, upper).sink == VIRT_SINK_TRBE);
    qdev_prop_set_uint32(dev, "x-buffer-irq-delay-us", board->buffer_irq);
    qdev_prop_set_uint32(dev, "x-idle-exit-us", board->idle_exit);

    /* TCG shares translated code only within a cluster, whose CPUs are alike */
    if (vms->coresight.upper_etr) {
        CPU(cpu)->cluster_index = upper;
    }

    /* It is made along with the PCIe bus */
    if (board->noncoherent) {
        vms->iommu = VIRT_IOMMU_SMMUV3;
    }
}
