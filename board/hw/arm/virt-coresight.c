/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * CoreSight trace on the virt machine
 *
 * The CPUs form two halves; the upper one is the larger if their number is odd.
 *
 * clusters, and partial, in which the last CPU has no ETM:
 *
 *   lower ETMs - funnel0 - etf0 -+
 *                                +- funnel2 - replicator0 - etr0 (SoC-400)
 *   upper ETMs - funnel1 - etf1 -+
 *
 * sockets:
 *
 *   lower ETMs - funnel0 - etr0 (SoC-600)
 *   upper ETMs - funnel1 - etr1 (SoC-600)
 */

#include "qemu/osdep.h"
#include "cpu.h"
#include "exec/address-spaces.h"
#include "hw/arm/virt.h"
#include "hw/coresight/coresight.h"
#include "hw/qdev-properties.h"
#include "qapi/error.h"
#include "qapi/visitor.h"
#include "qemu/error-report.h"
#include "qemu/units.h"
#include "target/arm/cpu-features.h"

#define MIN_CPUS 2
#define MAX_CPUS (2 * CORESIGHT_MAX_INPUTS)

/* Each kind of component has a window, in which each instance has a slot */
typedef enum { ETM, FUNNEL, REPLICATOR, ETF, ETR, NUM_KINDS } Kind;

#define WINDOW_SIZE (1 * MiB)
#define SLOT_SIZE (64 * KiB)

static const char *const kind_names[NUM_KINDS] = {
    [ETM] = "etm",
    [FUNNEL] = "funnel",
    [REPLICATOR] = "replicator",
    [ETF] = "etf",
    [ETR] = "etr",
};

static const char *const topology_names[] = {
    [VIRT_CORESIGHT_NONE] = "none",
    [VIRT_CORESIGHT_CLUSTERS] = "clusters",
    [VIRT_CORESIGHT_SOCKETS] = "sockets",
    [VIRT_CORESIGHT_PARTIAL] = "partial",
};

typedef struct Builder {
    VirtMachineState *vms;
    /* In order of creation, which is the order in which Linux numbers them */
    GPtrArray *devs;
    unsigned count[NUM_KINDS];
} Builder;

static CoreSightDevice *add_device(Builder *b, Kind kind, DeviceState *dev)
{
    unsigned index = b->count[kind]++;
    g_autofree char *name = g_strdup_printf("coresight-%s%u", kind_names[kind],
                                            index);

    object_property_add_child(OBJECT(b->vms), name, OBJECT(dev));
    sysbus_realize_and_unref(SYS_BUS_DEVICE(dev), &error_fatal);
    sysbus_mmio_map(SYS_BUS_DEVICE(dev), 0,
                    b->vms->memmap[VIRT_CORESIGHT].base + kind * WINDOW_SIZE +
                    index * SLOT_SIZE);
    g_ptr_array_add(b->devs, dev);
    return CORESIGHT_DEVICE(dev);
}

static CoreSightDevice *add_etm(Builder *b, unsigned cpu_index)
{
    ARMCPU *cpu = ARM_CPU(qemu_get_cpu(cpu_index));
    DeviceState *dev = qdev_new(TYPE_CORESIGHT_ETM4);

    object_property_set_link(OBJECT(dev), "cpu", OBJECT(cpu), &error_abort);
    qdev_prop_set_uint32(dev, "overflow", b->vms->coresight.overflow);
    qdev_prop_set_bit(dev, "branch-broadcast",
                      !b->vms->coresight.mixed || cpu_index % 2 == 0);
    /* Decoders take RETAA and its like for branches only from ETMv4.4 on */
    if (cpu_isar_feature(aa64_pauth, cpu)) {
        qdev_prop_set_uint8(dev, "minor-version", 4);
    }
    return add_device(b, ETM, dev);
}

static CoreSightDevice *add_tmc(Builder *b, Kind kind, const char *type,
                                CoreSightDevice *input)
{
    DeviceState *dev = qdev_new(type);
    CoreSightDevice *tmc;

    qdev_prop_set_bit(dev, "flush-frame", b->vms->coresight.flush_frame);
    if (kind == ETR) {
        object_property_set_link(OBJECT(dev), "memory",
                                 OBJECT(get_system_memory()), &error_abort);
    }
    tmc = add_device(b, kind, dev);
    coresight_connect(input, 0, tmc, 0);
    return tmc;
}

/* Add the ETMs of one half of the CPUs, and return the funnel that they feed */
static CoreSightDevice *add_half(Builder *b, bool upper)
{
    unsigned cpus = MACHINE(b->vms)->smp.cpus;
    unsigned first = upper ? cpus / 2 : 0;
    unsigned end = upper ? cpus : cpus / 2;
    CoreSightDevice *funnel = add_device(b, FUNNEL,
                                         qdev_new(TYPE_CORESIGHT_FUNNEL));

    if (upper && b->vms->coresight.topology == VIRT_CORESIGHT_PARTIAL) {
        end--;
    }
    for (unsigned i = first; i < end; i++) {
        coresight_connect(add_etm(b, i), 0, funnel, i - first);
    }
    return funnel;
}

static void build_clusters(Builder *b)
{
    CoreSightDevice *lower, *upper, *funnel, *replicator;

    lower = add_tmc(b, ETF, TYPE_CORESIGHT_ETF, add_half(b, false));
    upper = add_tmc(b, ETF, TYPE_CORESIGHT_ETF, add_half(b, true));

    funnel = add_device(b, FUNNEL, qdev_new(TYPE_CORESIGHT_FUNNEL));
    coresight_connect(lower, 0, funnel, 0);
    coresight_connect(upper, 0, funnel, 1);

    /* Its other output would lead to a trace port, which this board lacks */
    replicator = add_device(b, REPLICATOR, qdev_new(TYPE_CORESIGHT_REPLICATOR));
    coresight_connect(funnel, 0, replicator, 0);

    add_tmc(b, ETR, TYPE_CORESIGHT_ETR_SOC400, replicator);
}

static void build_sockets(Builder *b)
{
    add_tmc(b, ETR, TYPE_CORESIGHT_ETR_SOC600, add_half(b, false));
    add_tmc(b, ETR, TYPE_CORESIGHT_ETR_SOC600, add_half(b, true));
}

void virt_coresight_create(VirtMachineState *vms)
{
    MachineState *ms = MACHINE(vms);
    Builder b = { .vms = vms };

    if (vms->coresight.topology == VIRT_CORESIGHT_NONE) {
        return;
    }
    if (ms->smp.cpus < MIN_CPUS || ms->smp.cpus > MAX_CPUS) {
        error_report("mach-virt: coresight needs %d to %d CPUs, not %u",
                     MIN_CPUS, MAX_CPUS, ms->smp.cpus);
        exit(1);
    }
    /* Older machine types give their CPU nodes no phandle */
    if (VIRT_MACHINE_GET_CLASS(vms)->no_cpu_topology) {
        error_report("mach-virt: coresight needs virt-6.2 or later");
        exit(1);
    }

    b.devs = g_ptr_array_new();
    if (vms->coresight.topology == VIRT_CORESIGHT_SOCKETS) {
        build_sockets(&b);
    } else {
        build_clusters(&b);
    }
    coresight_add_fdt_nodes(ms->fdt, b.devs, vms->clock_phandle);
    g_ptr_array_unref(b.devs);
}

void virt_coresight_init_cpu(VirtMachineState *vms, Object *cpu)
{
    if (vms->coresight.topology != VIRT_CORESIGHT_NONE) {
        object_property_set_bool(cpu, "x-trf", !vms->coresight.no_trf,
                                 &error_abort);
    }
}

static VirtCoreSightConfig *config_of(Object *obj)
{
    return &VIRT_MACHINE(obj)->coresight;
}

static char *get_topology(Object *obj, Error **errp)
{
    return g_strdup(topology_names[config_of(obj)->topology]);
}

static void set_topology(Object *obj, const char *value, Error **errp)
{
    ERRP_GUARD();

    for (int i = 0; i < ARRAY_SIZE(topology_names); i++) {
        if (!strcmp(value, topology_names[i])) {
            config_of(obj)->topology = i;
            return;
        }
    }
    error_setg(errp, "Invalid coresight value '%s'", value);
    error_append_hint(errp,
                      "Valid values are none, clusters, sockets, partial.\n");
}

static bool get_trf(Object *obj, Error **errp)
{
    return !config_of(obj)->no_trf;
}

static void set_trf(Object *obj, bool value, Error **errp)
{
    config_of(obj)->no_trf = !value;
}

static bool get_mixed(Object *obj, Error **errp)
{
    return config_of(obj)->mixed;
}

static void set_mixed(Object *obj, bool value, Error **errp)
{
    config_of(obj)->mixed = value;
}

static bool get_flush_frame(Object *obj, Error **errp)
{
    return config_of(obj)->flush_frame;
}

static void set_flush_frame(Object *obj, bool value, Error **errp)
{
    config_of(obj)->flush_frame = value;
}

static void visit_overflow(Object *obj, Visitor *v, const char *name,
                           void *opaque, Error **errp)
{
    visit_type_uint32(v, name, &config_of(obj)->overflow, errp);
}

void virt_coresight_add_properties(ObjectClass *oc)
{
    object_class_property_add_str(oc, "coresight", get_topology, set_topology);
    object_class_property_set_description(oc, "coresight",
        "Set the CoreSight trace topology. "
        "Valid values are none, clusters, sockets and partial");

    object_class_property_add_bool(oc, "coresight-trf", get_trf, set_trf);
    object_class_property_set_description(oc, "coresight-trf",
        "Set on/off to give/deny the traced CPUs FEAT_TRF");

    object_class_property_add_bool(oc, "coresight-flush-frame",
                                   get_flush_frame, set_flush_frame);
    object_class_property_set_description(oc, "coresight-flush-frame",
        "Set on to make trace sinks append an empty frame to every flush");

    object_class_property_add_bool(oc, "coresight-mixed", get_mixed, set_mixed);
    object_class_property_set_description(oc, "coresight-mixed",
        "Set on to give odd-numbered CPUs an ETM without branch broadcast");

    object_class_property_add(oc, "coresight-overflow", "uint32",
                              visit_overflow, visit_overflow, NULL, NULL);
    object_class_property_set_description(oc, "coresight-overflow",
        "Make each ETM overflow after every so many traced branches "
        "(0 for never)");
}
