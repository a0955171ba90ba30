/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * CoreSight programmable replicator: one input, two outputs
 *
 * See the CoreSight SoC-400 Technical Reference Manual (DDI 0480).
 */

#include "qemu/osdep.h"
#include "hw/coresight/coresight.h"
#include "hw/registerfields.h"

/* One per output. Bit n blocks the sixteen trace IDs from 16 * n. */
REG32(IDFILTER0, 0x000)
REG32(IDFILTER1, 0x004)

OBJECT_DECLARE_SIMPLE_TYPE(CoreSightReplicator, CORESIGHT_REPLICATOR)

struct CoreSightReplicator {
    CoreSightDevice parent_obj;

    uint8_t idfilter[2];
};

static void replicator_receive(CoreSightDevice *dev, unsigned port, uint8_t id,
                               const uint8_t *data, size_t len)
{
    CoreSightReplicator *s = CORESIGHT_REPLICATOR(dev);

    for (unsigned i = 0; i < ARRAY_SIZE(s->idfilter); i++) {
        if (!(s->idfilter[i] & BIT(id / 16))) {
            coresight_send(dev, i, id, data, len);
        }
    }
}

static bool replicator_read(CoreSightDevice *dev, hwaddr offset,
                            uint32_t *value)
{
    if (offset > A_IDFILTER1) {
        return false;
    }
    *value = CORESIGHT_REPLICATOR(dev)->idfilter[offset / 4];
    return true;
}

static bool replicator_write(CoreSightDevice *dev, hwaddr offset,
                             uint32_t value)
{
    if (offset > A_IDFILTER1) {
        return false;
    }
    coresight_drain(dev);
    CORESIGHT_REPLICATOR(dev)->idfilter[offset / 4] = value;
    return true;
}

static void replicator_reset(CoreSightDevice *dev)
{
    CoreSightReplicator *s = CORESIGHT_REPLICATOR(dev);

    memset(s->idfilter, 0, sizeof(s->idfilter));
}

static void replicator_class_init(ObjectClass *oc, void *data)
{
    CoreSightDeviceClass *cc = CORESIGHT_DEVICE_CLASS(oc);

    cc->pid = 0x000bb909;
    cc->devid = 0x02;
    cc->devtype = 0x22;
    cc->num_inputs = 1;
    cc->num_outputs = 2;
    cc->fdt_name = "replicator";
    cc->fdt_compatible = "arm,coresight-dynamic-replicator";
    cc->read = replicator_read;
    cc->write = replicator_write;
    cc->reset = replicator_reset;
    cc->receive = replicator_receive;
}

static const TypeInfo replicator_types[] = {
    {
        .name = TYPE_CORESIGHT_REPLICATOR,
        .parent = TYPE_CORESIGHT_DEVICE,
        .instance_size = sizeof(CoreSightReplicator),
        .class_init = replicator_class_init,
    },
};

DEFINE_TYPES(replicator_types)
