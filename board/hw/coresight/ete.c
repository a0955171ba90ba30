/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Armv9's Embedded Trace Extension, version 1.0 (Arm DDI 0487)
 *
 * This is an ETMv4 that its CPU reaches through system registers. It has no
 * software lock or power control, and it obeys the CPU's OS lock. Its trace
 * goes to the CPU's trace buffer if that is enabled, and otherwise to the bus.
 *
 * A register that it lacks is a guest error here, and UNDEFINED on silicon.
 */

#include "qemu/osdep.h"
#include "etm4.h"

static CoreSightDevice *device_of(ARMTraceUnit *unit)
{
    return container_of(unit, ETM4Trace, unit)->dev;
}

static bool ete_lacks(hwaddr offset)
{
    return offset == A_TRCOSLAR || offset == A_TRCPDCR || offset == A_TRCPDSR;
}

static bool ete_read(CoreSightDevice *dev, hwaddr offset, uint32_t *value)
{
    CoreSightETM4 *s = CORESIGHT_ETM4(dev);

    switch (offset) {
    case A_TRCRSR:
        *value = s->regs[R_TRCRSR];
        return true;
    case A_TRCOSLSR:
        *value = FIELD_DP32(R_TRCOSLSR_SHARED_MASK, TRCOSLSR, OSLK,
                            s->os_locked);
        return true;
    case A_TRCDEVARCH:
        *value = 0x47705a13;
        return true;
    default:
        return !ete_lacks(offset) && etm4_read(dev, offset, value);
    }
}

static bool ete_write(CoreSightDevice *dev, hwaddr offset, uint32_t value)
{
    if (offset == A_TRCRSR) {
        CORESIGHT_ETM4(dev)->regs[R_TRCRSR] = value;
        return true;
    }
    return !ete_lacks(offset) && etm4_write(dev, offset, value);
}

/* The comparators' registers */
static bool is_wide(unsigned offset)
{
    return offset >= A_TRCACVR0 && offset < A_TRCCIDCCTLR0;
}

static uint64_t ete_sysreg_read(ARMTraceUnit *unit, unsigned offset)
{
    CoreSightDevice *dev = device_of(unit);

    return deposit64(coresight_read(dev, offset), 32, 32,
                     is_wide(offset) ? coresight_read(dev, offset + 4) : 0);
}

static void ete_sysreg_write(ARMTraceUnit *unit, unsigned offset,
                             uint64_t value)
{
    coresight_write(device_of(unit), offset, value);
    if (is_wide(offset)) {
        coresight_write(device_of(unit), offset + 4, value >> 32);
    }
}

static void ete_os_lock(ARMTraceUnit *unit, bool locked)
{
    etm4_write(device_of(unit), A_TRCOSLAR, locked);
}

static void ete_reset(CoreSightDevice *dev)
{
    CoreSightETM4 *s = CORESIGHT_ETM4(dev);

    etm4_reset(dev);
    dev->locked = false;
    /* The version is in TRCDEVARCH alone */
    s->regs[R_TRCIDR1] = 0x4100fff0;
    /* As for the ETM, but the VMID is always CONTEXTIDR_EL2 */
    s->regs[R_TRCIDR2] = 0x40001088;
}

static void ete_init(Object *obj)
{
    ETM4Trace *t = &CORESIGHT_ETM4(obj)->trace;

    t->is_ete = true;
    t->unit.read = ete_sysreg_read;
    t->unit.write = ete_sysreg_write;
    t->unit.os_lock = ete_os_lock;
}

static void ete_class_init(ObjectClass *oc, void *data)
{
    CoreSightDeviceClass *cc = CORESIGHT_DEVICE_CLASS(oc);

    cc->fdt_compatible = "arm,embedded-trace-extension";
    cc->read = ete_read;
    cc->write = ete_write;
    cc->reset = ete_reset;
}

static const TypeInfo ete_types[] = {
    {
        .name = TYPE_CORESIGHT_ETE,
        .parent = TYPE_CORESIGHT_ETM4,
        .instance_init = ete_init,
        .class_init = ete_class_init,
    },
};

DEFINE_TYPES(ete_types)
