/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What all CoreSight components share: the management registers and the bus
 *
 * See the Arm CoreSight Architecture Specification (IHI 0029). Integration
 * mode is not modelled.
 */

#include "qemu/osdep.h"
#include "hw/coresight/coresight.h"
#include "hw/registerfields.h"
#include "migration/blocker.h"
#include "qapi/error.h"
#include "qemu/log.h"
#include "qemu/main-loop.h"
#include "trace.h"

REG32(ITCTRL, 0xf00)
REG32(CLAIMSET, 0xfa0)
REG32(CLAIMCLR, 0xfa4)
REG32(DEVAFF0, 0xfa8)
REG32(DEVAFF1, 0xfac)
REG32(LAR, 0xfb0)
REG32(LSR, 0xfb4)
    FIELD(LSR, SLI, 0, 1)
    FIELD(LSR, SLK, 1, 1)
REG32(AUTHSTATUS, 0xfb8)
REG32(DEVARCH, 0xfbc)
REG32(DEVID, 0xfc8)
REG32(DEVTYPE, 0xfcc)
REG32(PIDR4, 0xfd0)
REG32(PIDR5, 0xfd4)
REG32(PIDR7, 0xfdc)
REG32(PIDR0, 0xfe0)
REG32(PIDR3, 0xfec)
REG32(CIDR0, 0xff0)
REG32(CIDR3, 0xffc)

#define CLAIM_TAGS 0xf
#define LAR_KEY 0xc5acce55
#define PIDR4_ARM 0x04
#define CID_CORESIGHT 0xb105900d

const char *coresight_name(CoreSightDevice *dev)
{
    return object_get_canonical_path_component(OBJECT(dev));
}

void coresight_guest_error(CoreSightDevice *dev, const char *fmt, ...)
{
    g_autofree char *msg = NULL;
    va_list ap;

    if (!qemu_loglevel_mask(LOG_GUEST_ERROR)) {
        return;
    }

    va_start(ap, fmt);
    msg = g_strdup_vprintf(fmt, ap);
    va_end(ap);
    qemu_log("%s: %s\n", coresight_name(dev), msg);
}

void coresight_connect(CoreSightDevice *from, unsigned out_port,
                       CoreSightDevice *to, unsigned in_port)
{
    assert(out_port < CORESIGHT_DEVICE_GET_CLASS(from)->num_outputs);
    assert(in_port < CORESIGHT_DEVICE_GET_CLASS(to)->num_inputs);
    assert(!from->out[out_port].dev && !to->in[in_port].dev);

    from->out[out_port] = (CoreSightPeer) { to, in_port };
    to->in[in_port] = (CoreSightPeer) { from, out_port };
}

void coresight_send(CoreSightDevice *dev, unsigned port, uint8_t id,
                    const uint8_t *data, size_t len)
{
    CoreSightPeer *peer = &dev->out[port];

    assert(bql_locked());
    /* During a system reset, a sink must not overwrite the new guest image */
    if (peer->dev && !device_is_in_reset(DEVICE(dev))) {
        CORESIGHT_DEVICE_GET_CLASS(peer->dev)->receive(peer->dev, peer->port,
                                                       id, data, len);
    }
}

void coresight_drain(CoreSightDevice *dev)
{
    CoreSightDeviceClass *cc = CORESIGHT_DEVICE_GET_CLASS(dev);

    for (unsigned i = 0; i < cc->num_inputs; i++) {
        if (dev->in[i].dev) {
            coresight_drain(dev->in[i].dev);
        }
    }
    if (cc->drain) {
        cc->drain(dev);
    }
}

unsigned coresight_running_sources(CoreSightDevice *dev)
{
    CoreSightDeviceClass *cc = CORESIGHT_DEVICE_GET_CLASS(dev);
    unsigned count = cc->is_running && cc->is_running(dev);

    for (unsigned i = 0; i < cc->num_inputs; i++) {
        if (dev->in[i].dev) {
            count += coresight_running_sources(dev->in[i].dev);
        }
    }
    return count;
}

static uint32_t register_value(CoreSightDevice *dev, hwaddr offset)
{
    CoreSightDeviceClass *cc = CORESIGHT_DEVICE_GET_CLASS(dev);
    uint32_t value;

    if (cc->read(dev, offset, &value)) {
        return value;
    }

    switch (offset) {
    case A_CLAIMSET:
        return CLAIM_TAGS;
    case A_CLAIMCLR:
        return dev->claim_tags;
    case A_LSR:
        return R_LSR_SLI_MASK | (dev->locked ? R_LSR_SLK_MASK : 0);
    case A_AUTHSTATUS:
        return cc->authstatus;
    case A_DEVID:
        return cc->devid;
    case A_DEVTYPE:
        return cc->devtype;
    case A_PIDR4:
        return PIDR4_ARM;
    case A_PIDR0 ... A_PIDR3:
        return extract32(cc->pid, (offset - A_PIDR0) * 2, 8);
    case A_CIDR0 ... A_CIDR3:
        return extract32(CID_CORESIGHT, (offset - A_CIDR0) * 2, 8);
    case A_ITCTRL:
    case A_DEVAFF0:
    case A_DEVAFF1:
    case A_DEVARCH:
    case A_PIDR5 ... A_PIDR7:
        return 0;
    default:
        coresight_guest_error(dev, "read of bad offset 0x%" HWADDR_PRIx,
                              offset);
        return 0;
    }
}

uint32_t coresight_read(CoreSightDevice *dev, hwaddr offset)
{
    uint32_t value = register_value(dev, offset);

    if (trace_event_get_state_backends(TRACE_CORESIGHT_READ)) {
        trace_coresight_read(coresight_name(dev), offset, value);
    }
    return value;
}

void coresight_write(CoreSightDevice *dev, hwaddr offset, uint32_t value)
{
    CoreSightDeviceClass *cc = CORESIGHT_DEVICE_GET_CLASS(dev);

    if (trace_event_get_state_backends(TRACE_CORESIGHT_WRITE)) {
        trace_coresight_write(coresight_name(dev), offset, value);
    }

    if (offset == A_LAR) {
        dev->locked = value != LAR_KEY;
    } else if (dev->locked) {
        if (!cc->locked_write_is_benign ||
            !cc->locked_write_is_benign(offset, value)) {
            coresight_guest_error(dev, "write to 0x%" HWADDR_PRIx
                                  " while locked", offset);
        }
    } else if (offset == A_CLAIMSET) {
        dev->claim_tags |= value & CLAIM_TAGS;
    } else if (offset == A_CLAIMCLR) {
        dev->claim_tags &= ~value;
    } else if (!cc->write(dev, offset, value)) {
        coresight_guest_error(dev, "write to bad offset 0x%" HWADDR_PRIx,
                              offset);
    }
}

void coresight_trace_state(CoreSightDevice *dev, const char *state)
{
    if (trace_event_get_state_backends(TRACE_CORESIGHT_STATE)) {
        trace_coresight_state(coresight_name(dev), state);
    }
}

static uint64_t mmio_read(void *dev, hwaddr offset, unsigned size)
{
    return coresight_read(dev, offset);
}

static void mmio_write(void *dev, hwaddr offset, uint64_t value, unsigned size)
{
    coresight_write(dev, offset, value);
}

static const MemoryRegionOps coresight_ops = {
    .read = mmio_read,
    .write = mmio_write,
    .endianness = DEVICE_LITTLE_ENDIAN,
    /* The bus splits an access to a 64-bit register into two */
    .valid.min_access_size = 4,
    .valid.max_access_size = 8,
    .impl.min_access_size = 4,
    .impl.max_access_size = 4,
};

void coresight_reset(CoreSightDevice *dev)
{
    dev->locked = true;
    dev->claim_tags = 0;
    CORESIGHT_DEVICE_GET_CLASS(dev)->reset(dev);
}

static void coresight_reset_hold(Object *obj, ResetType type)
{
    coresight_reset(CORESIGHT_DEVICE(obj));
}

static void coresight_init(Object *obj)
{
    CoreSightDevice *dev = CORESIGHT_DEVICE(obj);

    memory_region_init_io(&dev->iomem, obj, &coresight_ops, dev,
                          object_get_typename(obj), CORESIGHT_FRAME_SIZE);
    sysbus_init_mmio(SYS_BUS_DEVICE(obj), &dev->iomem);
}

static void coresight_realize(DeviceState *dev, Error **errp)
{
    /* One blocker serves all components, since none can be unplugged */
    static Error *blocker;

    if (!blocker) {
        error_setg(&blocker, "CoreSight devices do not support migration");
        migrate_add_blocker(&blocker, errp);
    }
}

static void coresight_class_init(ObjectClass *oc, void *data)
{
    DEVICE_CLASS(oc)->realize = coresight_realize;
    RESETTABLE_CLASS(oc)->phases.hold = coresight_reset_hold;
}

static const TypeInfo coresight_types[] = {
    {
        .name = TYPE_CORESIGHT_DEVICE,
        .parent = TYPE_SYS_BUS_DEVICE,
        .abstract = true,
        .instance_size = sizeof(CoreSightDevice),
        .instance_init = coresight_init,
        .class_size = sizeof(CoreSightDeviceClass),
        .class_init = coresight_class_init,
    },
};

DEFINE_TYPES(coresight_types)
