/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * CoreSight programmable funnel: eight inputs, one output
 *
 * See the CoreSight SoC-400 Technical Reference Manual (DDI 0480). Inputs never
 * compete, so the priorities and the hold time have no effect.
 */

#include "qemu/osdep.h"
#include "hw/coresight/coresight.h"
#include "hw/registerfields.h"

REG32(CTRL, 0x000)
    FIELD(CTRL, ENABLE, 0, 8)
    FIELD(CTRL, HOLD_TIME, 8, 4)
REG32(PRIORITY, 0x004)
    FIELD(PRIORITY, PORTS, 0, 24)

OBJECT_DECLARE_SIMPLE_TYPE(CoreSightFunnel, CORESIGHT_FUNNEL)

struct CoreSightFunnel {
    CoreSightDevice parent_obj;

    uint32_t ctrl;
    uint32_t priority;
};

static void funnel_receive(CoreSightDevice *dev, unsigned port, uint8_t id,
                           const uint8_t *data, size_t len)
{
    if (CORESIGHT_FUNNEL(dev)->ctrl & BIT(port)) {
        coresight_send(dev, 0, id, data, len);
    }
}

static bool funnel_read(CoreSightDevice *dev, hwaddr offset, uint32_t *value)
{
    CoreSightFunnel *s = CORESIGHT_FUNNEL(dev);

    switch (offset) {
    case A_CTRL:
        *value = s->ctrl;
        return true;
    case A_PRIORITY:
        *value = s->priority;
        return true;
    default:
        return false;
    }
}

static bool funnel_write(CoreSightDevice *dev, hwaddr offset, uint32_t value)
{
    CoreSightFunnel *s = CORESIGHT_FUNNEL(dev);

    switch (offset) {
    case A_CTRL:
        coresight_drain(dev);
        s->ctrl = value & (R_CTRL_ENABLE_MASK | R_CTRL_HOLD_TIME_MASK);
        return true;
    case A_PRIORITY:
        s->priority = value & R_PRIORITY_PORTS_MASK;
        return true;
    default:
        return false;
    }
}

static void funnel_reset(CoreSightDevice *dev)
{
    CoreSightFunnel *s = CORESIGHT_FUNNEL(dev);

    s->ctrl = FIELD_DP32(0, CTRL, HOLD_TIME, 3);
    s->priority = 0;
}

static void funnel_class_init(ObjectClass *oc, void *data)
{
    CoreSightDeviceClass *cc = CORESIGHT_DEVICE_CLASS(oc);

    cc->pid = 0x000bb908;
    cc->devid = 0x38;
    cc->devtype = 0x12;
    cc->num_inputs = 8;
    cc->num_outputs = 1;
    cc->fdt_name = "funnel";
    cc->fdt_compatible = "arm,coresight-dynamic-funnel";
    cc->read = funnel_read;
    cc->write = funnel_write;
    cc->reset = funnel_reset;
    cc->receive = funnel_receive;
}

static const TypeInfo funnel_types[] = {
    {
        .name = TYPE_CORESIGHT_FUNNEL,
        .parent = TYPE_CORESIGHT_DEVICE,
        .instance_size = sizeof(CoreSightFunnel),
        .class_init = funnel_class_init,
    },
};

DEFINE_TYPES(funnel_types)
