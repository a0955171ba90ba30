/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * CoreSight Embedded Trace Macrocell, version 4: the programmer's model
 *
 * See the Embedded Trace Macrocell Architecture Specification (IHI 0064). The
 * unit is memory-mapped, traces Non-secure A64 code without speculation, and is
 * in the power domain of its CPU.
 *
 * These can be programmed but have no effect: event packets, single-shot and
 * context comparators, and the ranges for branch broadcast. The counters and
 * the sequencer run only if ViewInst depends on an event.
 */

#include "qemu/osdep.h"
#include "hw/core/cpu.h"
#include "hw/qdev-properties.h"
#include "qapi/error.h"
#include "qemu/timer.h"
#include "system/device_tree.h"
#include "etm4.h"

#define MAX_TRACE_ID 0x6f
#define MIN_SYNC_LOG2 8
#define MAX_SYNC_LOG2 20

/* What is still in the unit when it is stable but not yet idle */
#define FIFO_SIZE 64
#define STUCK_US 1000

/* There is no timer: this is called before anything could tell the difference */
static void etm4_catch_up(CoreSightETM4 *s)
{
    if (s->idle_at && qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL) >= s->idle_at) {
        s->idle_at = 0;
        etm4_trace_finish(&s->trace, !s->stuck);
        coresight_trace_state(&s->parent_obj, "Idle");
    }
}

static bool etm4_is_idle(CoreSightETM4 *s)
{
    etm4_catch_up(s);
    return !s->trace.unit.enabled && !s->idle_at;
}

static void etm4_stop(CoreSightETM4 *s)
{
    uint32_t drain_us;

    s->stuck = coresight_fault_is_due(&s->num_stops, s->stuck_stop_period);
    drain_us = s->stuck ? STUCK_US : s->drain_us;

    etm4_trace_stop(&s->trace, drain_us ? FIFO_SIZE : 0);
    etm4_resources_store(&s->trace.resources, s->regs);
    s->regs[R_TRCVICTLR] = FIELD_DP32(s->regs[R_TRCVICTLR], TRCVICTLR, SSSTATUS,
                                      s->trace.filter.started);

    if (drain_us) {
        s->idle_at = qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL) +
                     (int64_t)drain_us * SCALE_US;
    } else {
        etm4_trace_finish(&s->trace, true);
    }
    coresight_trace_state(&s->parent_obj, drain_us ? "Stable" : "Idle");
}

/* Nothing is promised of the trace that has yet to leave the unit */
static void etm4_start(CoreSightETM4 *s)
{
    etm4_catch_up(s);
    s->idle_at = 0;
    etm4_trace_finish(&s->trace, false);
    coresight_trace_state(&s->parent_obj, "Running");
    etm4_trace_start(&s->trace, s->regs);
}

static bool etm4_should_run(CoreSightETM4 *s)
{
    return s->regs[R_TRCPRGCTLR] & R_TRCPRGCTLR_EN_MASK && !s->os_locked;
}

static bool etm4_check_config(CoreSightETM4 *s)
{
    unsigned id = FIELD_EX32(s->regs[R_TRCTRACEIDR], TRCTRACEIDR, ID);
    unsigned sync = FIELD_EX32(s->regs[R_TRCSYNCPR], TRCSYNCPR, PERIOD);

    if (!id || id > MAX_TRACE_ID) {
        coresight_guest_error(&s->parent_obj, "reserved trace ID 0x%x", id);
        return false;
    }
    if (sync && (sync < MIN_SYNC_LOG2 || sync > MAX_SYNC_LOG2)) {
        coresight_guest_error(&s->parent_obj, "reserved sync period %u", sync);
        return false;
    }
    if (s->regs[R_TRCCONFIGR] & R_TRCCONFIGR_CCI_MASK &&
        FIELD_EX32(s->regs[R_TRCCCCTLR], TRCCCCTLR, THRESHOLD) <
        FIELD_EX32(s->regs[R_TRCIDR3], TRCIDR3, CCITMIN)) {
        coresight_guest_error(&s->parent_obj, "reserved cycle count threshold");
        return false;
    }
    return true;
}

/* Start or stop, as the registers say. On the traced CPU's thread. */
static void etm4_apply(CPUState *cs, run_on_cpu_data data)
{
    CoreSightETM4 *s = data.host_ptr;

    if (etm4_should_run(s) == s->trace.unit.enabled) {
        return;
    }

    if (s->trace.unit.enabled) {
        etm4_stop(s);
    } else if (etm4_check_config(s)) {
        etm4_start(s);
    }
}

static void etm4_update(CoreSightETM4 *s)
{
    CPUState *cs = CPU(s->trace.unit.cpu);
    bool was_watching;

    if (cs != current_cpu) {
        /* TRCSTATR shows when this has happened */
        async_run_on_cpu(cs, etm4_apply, RUN_ON_CPU_HOST_PTR(s));
        return;
    }

    /*
     * Deferring a CPU's write to its own ETM would end its time slice under
     * icount, and there is no need: an MMIO access is the last instruction of
     * its TB. But that TB must not chain to one that has the old flags.
     */
    was_watching = s->trace.unit.watching;
    etm4_apply(cs, RUN_ON_CPU_HOST_PTR(s));
    if (s->trace.unit.watching != was_watching) {
        arm_trace_break_chain(&s->trace.unit);
    }
}

/* The registers that may be written only while the unit is idle */
static bool etm4_is_config_register(hwaddr offset)
{
    switch (offset) {
    case A_TRCCONFIGR:
    case A_TRCAUXCTLR:
    case A_TRCEVENTCTL0R ... A_TRCEVENTCTL1R:
    case A_TRCTSCTLR ... A_TRCTRACEIDR:
    case A_TRCVICTLR ... A_TRCVISSCTLR:
    case A_TRCSEQEVR0 ... A_TRCSEQEVR2:
    case A_TRCSEQRSTEVR ... A_TRCEXTINSELR:
    case A_TRCCNTRLDVR0 ... A_TRCCNTRLDVR1:
    case A_TRCCNTCTLR0 ... A_TRCCNTCTLR1:
    case A_TRCCNTVR0 ... A_TRCCNTVR1:
    case A_TRCRSCTLR2 ... A_TRCRSCTLR15:
    case A_TRCSSCCR0:
    case A_TRCSSCSR0:
    case A_TRCACVR0 ... A_TRCACVR7_HI:
    case A_TRCACATR0 ... A_TRCACATR7_HI:
    case A_TRCCIDCVR0 ... A_TRCCIDCVR0_HI:
    case A_TRCVMIDCVR0 ... A_TRCVMIDCVR0_HI:
    case A_TRCCIDCCTLR0:
    case A_TRCVMIDCCTLR0:
        return true;
    default:
        return false;
    }
}

bool etm4_read(CoreSightDevice *dev, hwaddr offset, uint32_t *value)
{
    CoreSightETM4 *s = CORESIGHT_ETM4(dev);

    switch (offset) {
    case A_TRCSTATR:
        *value = FIELD_DP32(etm4_is_idle(s), TRCSTATR, PMSTABLE,
                            !s->trace.unit.enabled);
        return true;
    case A_TRCOSLSR:
        *value = FIELD_DP32(R_TRCOSLSR_PRESENT_MASK, TRCOSLSR, OSLK,
                            s->os_locked);
        return true;
    case A_TRCPDSR:
        *value = FIELD_DP32(R_TRCPDSR_POWER_MASK, TRCPDSR, OSLK, s->os_locked);
        *value = FIELD_DP32(*value, TRCPDSR, STICKYPD, s->was_powered_down);
        /* Reading clears it, but the software lock stops side effects */
        s->was_powered_down &= dev->locked;
        return true;
    case A_TRCDEVARCH:
        *value = FIELD_DP32(0x47704a13, TRCDEVARCH, REVISION, s->minor_version);
        return true;
    case A_TRCPRGCTLR:
    case A_TRCPDCR:
    case A_TRCIDR8 ... A_TRCIDR13:
    case A_TRCIDR0 ... A_TRCIDR7:
        break;
    default:
        if (!etm4_is_config_register(offset)) {
            return false;
        }
    }
    *value = s->regs[offset / 4];
    return true;
}

bool etm4_write(CoreSightDevice *dev, hwaddr offset, uint32_t value)
{
    CoreSightETM4 *s = CORESIGHT_ETM4(dev);

    switch (offset) {
    case A_TRCPRGCTLR:
        s->regs[R_TRCPRGCTLR] = value & R_TRCPRGCTLR_EN_MASK;
        etm4_update(s);
        return true;
    case A_TRCOSLAR:
        s->os_locked = value & R_TRCOSLAR_OSLK_MASK;
        etm4_update(s);
        return true;
    case A_TRCPDCR:
        s->regs[R_TRCPDCR] = value & R_TRCPDCR_PU_MASK;
        return true;
    }

    if (!etm4_is_config_register(offset)) {
        return false;
    }
    if (!etm4_is_idle(s) || etm4_should_run(s)) {
        coresight_guest_error(dev, "write to 0x%" HWADDR_PRIx " while not idle",
                              offset);
    } else {
        s->regs[offset / 4] = value;
    }
    return true;
}

/* Linux's probe clears the OS lock too early, and again before it matters */
static bool etm4_locked_write_is_benign(hwaddr offset, uint32_t value)
{
    return offset == A_TRCOSLAR && !value;
}

static void etm4_drain(CoreSightDevice *dev)
{
    CoreSightETM4 *s = CORESIGHT_ETM4(dev);

    etm4_catch_up(s);
    etm4_trace_drain(&s->trace);
}

static bool etm4_is_running(CoreSightDevice *dev)
{
    return CORESIGHT_ETM4(dev)->trace.unit.enabled;
}

void etm4_reset(CoreSightDevice *dev)
{
    CoreSightETM4 *s = CORESIGHT_ETM4(dev);

    etm4_catch_up(s);
    etm4_trace_stop(&s->trace, s->drain_us ? FIFO_SIZE : 0);
    etm4_trace_finish(&s->trace, false);
    s->idle_at = 0;
    s->os_locked = true;
    s->was_powered_down = true;

    memset(s->regs, 0, sizeof(s->regs));
    /* 64-bit timestamps, and cycle counts that commit nothing */
    s->regs[R_TRCIDR0] = FIELD_DP32(0x28000c81, TRCIDR0, TRCBB,
                                    s->branch_broadcast);
    s->regs[R_TRCIDR0] = FIELD_DP32(s->regs[R_TRCIDR0], TRCIDR0, RETSTACK,
                                    s->return_stack);
    s->regs[R_TRCIDR1] = FIELD_DP32(0x4100f400, TRCIDR1, ARCHMIN,
                                    s->minor_version);
    /* 64-bit addresses, 32-bit context IDs and VMIDs; WFx is no waypoint */
    s->regs[R_TRCIDR2] = 0x20001088;
    /* Non-secure EL0 to EL2, programmable sync period, no stalling */
    s->regs[R_TRCIDR3] = 0x007b0004;
    /* Comparators and resource selectors */
    s->regs[R_TRCIDR4] = 0x11170004;
    /* Counters, sequencer states, 7-bit trace ID */
    s->regs[R_TRCIDR5] = 0x28070804;
}

static void etm4_power_cycle(ARMTraceUnit *unit)
{
    coresight_reset(container_of(unit, ETM4Trace, unit)->dev);
}

/* The power controller keeps the unit's power on if it asks */
static void etm4_power_down(ARMTraceUnit *unit)
{
    CoreSightETM4 *s = container_of(unit, CoreSightETM4, trace.unit);

    if (!(s->regs[R_TRCPDCR] & R_TRCPDCR_PU_MASK)) {
        etm4_power_cycle(unit);
    } else if (unit->enabled) {
        etm4_trace_lose_track(&s->trace);
    }
}

static void etm4_realize(DeviceState *dev, Error **errp)
{
    CoreSightETM4 *s = CORESIGHT_ETM4(dev);

    if (!s->trace.unit.cpu) {
        error_setg(errp, "an ETM needs its 'cpu' link");
        return;
    }

    etm4_trace_init(&s->trace, &s->parent_obj);
    s->trace.unit.reset = etm4_power_cycle;
    s->trace.unit.power_down = etm4_power_down;
    if (arm_trace_attach(&s->trace.unit, errp)) {
        CORESIGHT_ETM4_GET_CLASS(s)->parent_realize(dev, errp);
    }
}

static void etm4_fdt_add_props(CoreSightDevice *dev, void *fdt,
                               const char *path)
{
    CPUState *cs = CPU(CORESIGHT_ETM4(dev)->trace.unit.cpu);
    g_autofree char *cpu = g_strdup_printf("/cpus/cpu@%d", cs->cpu_index);

    qemu_fdt_setprop_phandle(fdt, path, "cpu", cpu);
    if (CORESIGHT_ETM4(dev)->loses_context) {
        qemu_fdt_setprop(fdt, path, "arm,coresight-loses-context-with-cpu",
                         NULL, 0);
    }
}

static const Property etm4_properties[] = {
    DEFINE_PROP_LINK("cpu", CoreSightETM4, trace.unit.cpu, TYPE_ARM_CPU,
                     ARMCPU *),
    DEFINE_PROP_UINT8("minor-version", CoreSightETM4, minor_version, 2),
    DEFINE_PROP_BOOL("branch-broadcast", CoreSightETM4, branch_broadcast, true),
    DEFINE_PROP_BOOL("return-stack", CoreSightETM4, return_stack, true),
    DEFINE_PROP_BOOL("loses-context", CoreSightETM4, loses_context, false),
    DEFINE_PROP_UINT32("drain-us", CoreSightETM4, drain_us, 0),
    DEFINE_PROP_UINT32("stuck-stop", CoreSightETM4, stuck_stop_period, 0),
    DEFINE_PROP_UINT32("overflow", CoreSightETM4, trace.overflow_period, 0),
};

static void etm4_class_init(ObjectClass *oc, void *data)
{
    DeviceClass *dc = DEVICE_CLASS(oc);
    CoreSightDeviceClass *cc = CORESIGHT_DEVICE_CLASS(oc);

    device_class_set_props(dc, etm4_properties);
    device_class_set_parent_realize(dc, etm4_realize,
                                    &CORESIGHT_ETM4_CLASS(oc)->parent_realize);
    cc->pid = 0x000bbd0c;
    cc->devtype = 0x13;
    cc->authstatus = 0x8c; /* non-invasive debug: Non-secure only */
    cc->num_outputs = 1;
    cc->fdt_name = "etm";
    cc->fdt_compatible = "arm,coresight-etm4x";
    cc->fdt_add_props = etm4_fdt_add_props;
    cc->read = etm4_read;
    cc->write = etm4_write;
    cc->locked_write_is_benign = etm4_locked_write_is_benign;
    cc->reset = etm4_reset;
    cc->drain = etm4_drain;
    cc->is_running = etm4_is_running;
}

static const TypeInfo etm4_types[] = {
    {
        .name = TYPE_CORESIGHT_ETM4,
        .parent = TYPE_CORESIGHT_DEVICE,
        .instance_size = sizeof(CoreSightETM4),
        .class_size = sizeof(CoreSightETM4Class),
        .class_init = etm4_class_init,
    },
};

DEFINE_TYPES(etm4_types)
