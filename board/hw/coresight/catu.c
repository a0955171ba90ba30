/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * CoreSight Address Translation Unit, which scatters an ETR's writes over pages
 *
 * See the CoreSight SoC-600 Technical Reference Manual (100806). Its table is a
 * chain of 4 KiB lists, each of which maps 1 MiB. An access fails if the unit
 * is disabled, or if it has no valid entry.
 *
 * Not modelled: the interrupt, and the time that it takes to become ready.
 */

#include "qemu/osdep.h"
#include "hw/coresight/coresight.h"
#include "hw/qdev-properties.h"
#include "hw/registerfields.h"
#include "qapi/error.h"
#include "qemu/units.h"

REG32(CONTROL, 0x000)
    FIELD(CONTROL, ENABLE, 0, 1)
REG32(MODE, 0x004)
    FIELD(MODE, TRANSLATE, 0, 1)
REG32(AXICTRL, 0x008)
REG32(IRQEN, 0x00c)
REG32(SLADDRLO, 0x020)
REG32(SLADDRHI, 0x024)
REG32(INADDRLO, 0x028)
REG32(INADDRHI, 0x02c)
REG32(STATUS, 0x100)
    FIELD(STATUS, ADDRERR, 0, 1)
    FIELD(STATUS, READY, 8, 1)

#define CATU_PAGE_SIZE (4 * KiB)
#define LIST_SPAN (1 * MiB)
#define NEXT_LIST 511
#define ENTRY_VALID 1
/* Keeps a loop of lists from hanging QEMU */
#define MAX_LISTS 4096

#define TYPE_CORESIGHT_CATU_IOMMU "coresight-catu-iommu"
OBJECT_DECLARE_TYPE(CoreSightCATU, CoreSightCATUClass, CORESIGHT_CATU)

struct CoreSightCATU {
    CoreSightDevice parent_obj;

    MemoryRegion *memory;
    AddressSpace as;
    IOMMUMemoryRegion input;

    uint32_t regs[R_INADDRHI + 1];
    bool address_error;
};

struct CoreSightCATUClass {
    CoreSightDeviceClass parent_class;

    DeviceRealize parent_realize;
};

static bool catu_is_enabled(CoreSightCATU *s)
{
    return s->regs[R_CONTROL] & R_CONTROL_ENABLE_MASK;
}

static uint64_t catu_address(CoreSightCATU *s, unsigned low, uint64_t alignment)
{
    return QEMU_ALIGN_DOWN(deposit64(s->regs[low], 32, 32, s->regs[low + 1]),
                           alignment);
}

/* Replace the address of a list with that in its entry @index */
static bool catu_follow(CoreSightCATU *s, uint64_t *address, unsigned index)
{
    MemTxAttrs attrs = { .memory = true };
    uint8_t entry[sizeof(uint64_t)];

    if (address_space_read(&s->as, *address + index * sizeof(entry), attrs,
                           entry, sizeof(entry))) {
        return false;
    }
    *address = QEMU_ALIGN_DOWN(ldq_le_p(entry), CATU_PAGE_SIZE);
    return entry[0] & ENTRY_VALID;
}

static bool catu_find_page(CoreSightCATU *s, uint64_t input, uint64_t *page)
{
    uint64_t offset = input - catu_address(s, R_INADDRLO, LIST_SPAN);

    if (offset / LIST_SPAN >= MAX_LISTS) {
        return false;
    }

    *page = catu_address(s, R_SLADDRLO, CATU_PAGE_SIZE);
    for (; offset >= LIST_SPAN; offset -= LIST_SPAN) {
        if (!catu_follow(s, page, NEXT_LIST)) {
            return false;
        }
    }
    return catu_follow(s, page, offset / CATU_PAGE_SIZE);
}

static IOMMUTLBEntry catu_translate(IOMMUMemoryRegion *input, hwaddr addr,
                                    IOMMUAccessFlags flag, int iommu_idx)
{
    CoreSightCATU *s = container_of(input, CoreSightCATU, input);
    IOMMUTLBEntry entry = {
        .target_as = &s->as,
        .iova = QEMU_ALIGN_DOWN(addr, CATU_PAGE_SIZE),
        .translated_addr = QEMU_ALIGN_DOWN(addr, CATU_PAGE_SIZE),
        .addr_mask = CATU_PAGE_SIZE - 1,
    };

    if (!catu_is_enabled(s)) {
        coresight_guest_error(&s->parent_obj, "access while disabled");
    } else if (s->regs[R_MODE] & R_MODE_TRANSLATE_MASK &&
               !catu_find_page(s, addr, &entry.translated_addr)) {
        s->address_error = true;
        coresight_guest_error(&s->parent_obj, "no page for 0x%" HWADDR_PRIx,
                              addr);
    } else {
        entry.perm = IOMMU_RW;
    }
    return entry;
}

static bool catu_is_config_register(hwaddr offset)
{
    return (offset >= A_MODE && offset <= A_IRQEN) ||
           (offset >= A_SLADDRLO && offset <= A_INADDRHI);
}

static bool catu_read(CoreSightDevice *dev, hwaddr offset, uint32_t *value)
{
    CoreSightCATU *s = CORESIGHT_CATU(dev);

    if (offset == A_STATUS) {
        *value = FIELD_DP32(s->address_error, STATUS, READY,
                            !catu_is_enabled(s));
    } else if (offset == A_CONTROL || catu_is_config_register(offset)) {
        *value = s->regs[offset / 4];
    } else {
        return false;
    }
    return true;
}

static bool catu_write(CoreSightDevice *dev, hwaddr offset, uint32_t value)
{
    CoreSightCATU *s = CORESIGHT_CATU(dev);

    if (offset == A_CONTROL) {
        coresight_drain(dev);
        s->address_error &= !(value & R_CONTROL_ENABLE_MASK);
        s->regs[R_CONTROL] = value & R_CONTROL_ENABLE_MASK;
    } else if (!catu_is_config_register(offset)) {
        return false;
    } else if (catu_is_enabled(s)) {
        coresight_guest_error(dev, "write to 0x%" HWADDR_PRIx " while enabled",
                              offset);
    } else {
        s->regs[offset / 4] = value;
    }
    return true;
}

static void catu_reset(CoreSightDevice *dev)
{
    CoreSightCATU *s = CORESIGHT_CATU(dev);

    memset(s->regs, 0, sizeof(s->regs));
    s->address_error = false;
}

static void catu_realize(DeviceState *dev, Error **errp)
{
    CoreSightCATU *s = CORESIGHT_CATU(dev);

    if (!s->memory) {
        error_setg(errp, "a CATU needs its 'memory' link");
        return;
    }
    address_space_init(&s->as, s->memory, TYPE_CORESIGHT_CATU);
    memory_region_init_iommu(&s->input, sizeof(s->input),
                             TYPE_CORESIGHT_CATU_IOMMU, OBJECT(s),
                             TYPE_CORESIGHT_CATU_IOMMU, UINT64_MAX);
    sysbus_init_mmio(SYS_BUS_DEVICE(s), MEMORY_REGION(&s->input));
    CORESIGHT_CATU_GET_CLASS(s)->parent_realize(dev, errp);
}

static const Property catu_properties[] = {
    DEFINE_PROP_LINK("memory", CoreSightCATU, memory, TYPE_MEMORY_REGION,
                     MemoryRegion *),
};

static void catu_class_init(ObjectClass *oc, void *data)
{
    DeviceClass *dc = DEVICE_CLASS(oc);
    CoreSightDeviceClass *cc = CORESIGHT_DEVICE_CLASS(oc);

    device_class_set_props(dc, catu_properties);
    device_class_set_parent_realize(dc, catu_realize,
                                    &CORESIGHT_CATU_CLASS(oc)->parent_realize);
    cc->pid = 0x000bb9ee;
    cc->devid = 48; /* bits of address */
    cc->num_inputs = 1;
    cc->fdt_name = "catu";
    cc->fdt_compatible = "arm,coresight-catu";
    cc->read = catu_read;
    cc->write = catu_write;
    cc->reset = catu_reset;
}

static void catu_iommu_class_init(ObjectClass *oc, void *data)
{
    IOMMU_MEMORY_REGION_CLASS(oc)->translate = catu_translate;
}

static const TypeInfo catu_types[] = {
    {
        .name = TYPE_CORESIGHT_CATU,
        .parent = TYPE_CORESIGHT_DEVICE,
        .instance_size = sizeof(CoreSightCATU),
        .class_size = sizeof(CoreSightCATUClass),
        .class_init = catu_class_init,
    }, {
        .name = TYPE_CORESIGHT_CATU_IOMMU,
        .parent = TYPE_IOMMU_MEMORY_REGION,
        .class_init = catu_iommu_class_init,
    },
};

DEFINE_TYPES(catu_types)
