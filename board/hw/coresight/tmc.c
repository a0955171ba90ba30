/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * CoreSight Trace Memory Controller, as an ETF (a FIFO link, or a sink with its
 * own SRAM) and as an ETR (a sink in system memory)
 *
 * See the CoreSight Trace Memory Controller Technical Reference Manual
 * (DDI 0461), and the SoC-600 one (100806).
 *
 *                 CTL = 1             flush with StopOnFl, or memory error
 *     Disabled  ----------->  Running  ---------------------->  Stopped
 *         ^                      |                                 |
 *         +----------------------+------------ CTL = 0 ------------+
 *
 * Input is dropped unless Running. A flush may take time, and so may the write
 * that starts an ETR. Neither has a timer: each is over when something first
 * looks after its time has come.
 *
 * The model exists to test drivers, so it does nothing helpful where the
 * manuals promise nothing: see the guest errors below, and LIVE_POINTER.
 *
 * Not modelled: triggers, software FIFO mode, formatter bypass, RWD, and RRD on
 * an ETR.
 */

#include "qemu/osdep.h"
#include "hw/coresight/coresight.h"
#include "hw/qdev-properties.h"
#include "hw/registerfields.h"
#include "qapi/error.h"
#include "qemu/log.h"
#include "qemu/timer.h"
#include "qemu/units.h"
#include "system/device_tree.h"
#include "formatter.h"
#include "tmc-buffer.h"

REG32(RSZ, 0x004)
    FIELD(RSZ, WORDS, 0, 31)
REG32(STS, 0x00c)
    FIELD(STS, FULL, 0, 1)
    FIELD(STS, READY, 2, 1)
    FIELD(STS, FT_EMPTY, 3, 1)
    FIELD(STS, EMPTY, 4, 1)
    FIELD(STS, MEM_ERR, 5, 1)
REG32(RRD, 0x010)
REG32(RRP, 0x014)
REG32(RWP, 0x018)
REG32(TRG, 0x01c)
REG32(CTL, 0x020)
    FIELD(CTL, CAPT_EN, 0, 1)
REG32(MODE, 0x028)
    FIELD(MODE, MODE, 0, 2)
REG32(CBUFLEVEL, 0x030)
REG32(BUFWM, 0x034)
REG32(RRPHI, 0x038)
REG32(RWPHI, 0x03c)
REG32(AXICTL, 0x110)
    FIELD(AXICTL, SCATTER_GATHER, 7, 1)
REG32(DBALO, 0x118)
REG32(DBAHI, 0x11c)
REG32(FFSR, 0x300)
    FIELD(FFSR, FT_STOPPED, 1, 1)
REG32(FFCR, 0x304)
    FIELD(FFCR, EN_FT, 0, 1)
    FIELD(FFCR, EN_TI, 1, 1)
    FIELD(FFCR, FLUSH_MAN, 6, 1)
    FIELD(FFCR, STOP_ON_FL, 12, 1)
REG32(PSCR, 0x308)

#define FFCR_FORMAT_MASK (R_FFCR_EN_FT_MASK | R_FFCR_EN_TI_MASK)

enum { MODE_CIRCULAR, MODE_SOFTWARE_FIFO, MODE_HARDWARE_FIFO };

#define RRD_EMPTY 0xffffffff
/* What RRP and RWP read as while they move: not an address of any buffer */
#define LIVE_POINTER 0xdeadbeefdeadbeefULL

#define ETF_SRAM_SIZE (64 * KiB)

#define TYPE_CORESIGHT_TMC "coresight-tmc"
#define TYPE_CORESIGHT_ETR "coresight-etr"
OBJECT_DECLARE_TYPE(CoreSightTMC, CoreSightTMCClass, CORESIGHT_TMC)

typedef enum { TMC_DISABLED, TMC_RUNNING, TMC_STOPPED } TMCState;

struct CoreSightTMC {
    CoreSightDevice parent_obj;

    MemoryRegion *memory;
    bool flush_frame;
    uint32_t flush_us;
    uint32_t busy_flush_us;
    uint32_t posted_us;
    uint32_t stuck_flush_period;
    uint32_t stuck_start_period;
    AddressSpace as;

    uint32_t num_flushes;
    uint32_t num_starts;
    /* In virtual nanoseconds, and 0 if there is none under way */
    int64_t flush_ends;
    int64_t start_arrives;

    TMCState state;
    bool mem_err;
    uint32_t mode;
    uint32_t ffcr;
    uint32_t axictl;
    uint32_t trg;
    uint32_t bufwm;
    uint32_t pscr;
    Formatter formatter;
    TMCBuffer buffer;
};

struct CoreSightTMCClass {
    CoreSightDeviceClass parent_class;

    DeviceRealize parent_realize;
    unsigned address_bits;
    bool has_scatter_gather;
    /* Capture starts from the RRP, RWP and STS.Full that software has set */
    bool keeps_pointers;
};

static bool tmc_is_etr(CoreSightTMC *s)
{
    return s->buffer.as;
}

static int64_t us_from_now(uint64_t us)
{
    return qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL) + us * SCALE_US;
}

static void tmc_set_state(CoreSightTMC *s, TMCState state)
{
    static const char *const names[] = { "Disabled", "Running", "Stopped" };

    s->state = state;
    s->flush_ends = 0;
    s->start_arrives = 0;
    coresight_trace_state(&s->parent_obj, names[state]);
}

static void tmc_memory_error(CoreSightTMC *s)
{
    s->mem_err = true;
    tmc_set_state(s, TMC_STOPPED);
}

static void tmc_store_frames(void *opaque, const uint8_t *frames, size_t len)
{
    CoreSightTMC *s = opaque;

    if (!s->mem_err && !tmc_buffer_write(&s->buffer, frames, len)) {
        tmc_memory_error(s);
    }
}

static void tmc_end_flush(CoreSightTMC *s)
{
    s->flush_ends = 0;
    if (s->mode == MODE_CIRCULAR) {
        formatter_flush(&s->formatter);
        if (s->flush_frame) {
            formatter_write_empty_frame(&s->formatter);
        }
    }
    if (s->ffcr & R_FFCR_STOP_ON_FL_MASK) {
        tmc_set_state(s, TMC_STOPPED);
    }
}

static void tmc_catch_up(CoreSightTMC *s)
{
    if (s->start_arrives && us_from_now(0) >= s->start_arrives) {
        s->start_arrives = 0;
    }
    if (s->flush_ends && us_from_now(0) >= s->flush_ends) {
        tmc_end_flush(s);
    }
}

static void tmc_receive(CoreSightDevice *dev, unsigned port, uint8_t id,
                        const uint8_t *data, size_t len)
{
    CoreSightTMC *s = CORESIGHT_TMC(dev);

    tmc_catch_up(s);
    if (s->state != TMC_RUNNING || s->start_arrives) {
        return;
    }
    if (s->mode == MODE_HARDWARE_FIFO) {
        coresight_send(dev, 0, id, data, len);
    } else {
        formatter_write(&s->formatter, id, data, len);
    }
}

static void tmc_start(CoreSightTMC *s)
{
    if (coresight_fault_is_due(&s->num_starts, s->stuck_start_period)) {
        return;
    }

    tmc_set_state(s, TMC_RUNNING);
    s->start_arrives = s->posted_us ? us_from_now(s->posted_us) : 0;
    s->mem_err = false;
    formatter_reset(&s->formatter, tmc_store_frames, s);

    if (!(s->ffcr & FFCR_FORMAT_MASK)) {
        qemu_log_mask(LOG_UNIMP, "%s: formatter bypass\n", TYPE_CORESIGHT_TMC);
    }
    if (!tmc_buffer_start(&s->buffer,
                          CORESIGHT_TMC_GET_CLASS(s)->keeps_pointers)) {
        tmc_memory_error(s);
    }
}

static void tmc_start_flush(CoreSightTMC *s)
{
    CoreSightDevice *dev = &s->parent_obj;

    coresight_drain(dev);
    if (s->state != TMC_RUNNING) {
        return;
    }

    if (coresight_fault_is_due(&s->num_flushes, s->stuck_flush_period)) {
        s->flush_ends = INT64_MAX;
    } else if (s->flush_us || s->busy_flush_us) {
        s->flush_ends = us_from_now(s->flush_us + (uint64_t)s->busy_flush_us *
                                    coresight_running_sources(dev));
    } else {
        tmc_end_flush(s);
    }
}

static void tmc_write_ctl(CoreSightTMC *s, uint32_t value)
{
    coresight_drain(&s->parent_obj);

    if (!(value & R_CTL_CAPT_EN_MASK)) {
        tmc_set_state(s, TMC_DISABLED);
    } else if (s->state == TMC_DISABLED) {
        tmc_start(s);
    } else if (s->state == TMC_STOPPED) {
        coresight_guest_error(&s->parent_obj,
                              "a stopped TMC restarts only through Disabled");
    }
}

static void tmc_write_ffcr(CoreSightTMC *s, uint32_t value)
{
    if (s->state != TMC_DISABLED && (value ^ s->ffcr) & FFCR_FORMAT_MASK) {
        coresight_guest_error(&s->parent_obj,
                              "formatting changed while not Disabled");
        value = (value & ~FFCR_FORMAT_MASK) | (s->ffcr & FFCR_FORMAT_MASK);
    }
    s->ffcr = value & ~R_FFCR_FLUSH_MAN_MASK;

    if (value & R_FFCR_FLUSH_MAN_MASK && s->state == TMC_RUNNING &&
        !s->flush_ends) {
        tmc_start_flush(s);
    }
}

static void tmc_write_mode(CoreSightTMC *s, uint32_t mode)
{
    if (mode == MODE_CIRCULAR ||
        (mode == MODE_HARDWARE_FIFO && !tmc_is_etr(s))) {
        s->mode = mode;
    } else {
        coresight_guest_error(&s->parent_obj, "unsupported mode %u", mode);
    }
}

/*
 * Replace one half of a pointer. The bits that the TMC does not implement read
 * as zero, which keeps an ETF's pointers on the words of its SRAM.
 */
static uint64_t tmc_set_half(CoreSightTMC *s, uint64_t pointer, bool high,
                             uint32_t value)
{
    unsigned bits = CORESIGHT_TMC_GET_CLASS(s)->address_bits;

    return deposit64(pointer, high ? 32 : 0, 32, value) &
           MAKE_64BIT_MASK(2, bits - 2);
}

static bool tmc_has_register(CoreSightTMC *s, hwaddr offset)
{
    return tmc_is_etr(s) ||
           (offset != A_AXICTL && offset != A_DBALO && offset != A_DBAHI);
}

/* Write a register that must hold still during a capture */
static bool tmc_configure(CoreSightTMC *s, hwaddr offset, uint32_t value)
{
    CoreSightTMCClass *tc = CORESIGHT_TMC_GET_CLASS(s);
    TMCBuffer *b = &s->buffer;

    switch (offset) {
    case A_RSZ:
        if (!tmc_is_etr(s)) {
            return false;
        }
        b->size = (uint64_t)FIELD_EX32(value, RSZ, WORDS) * 4;
        break;
    case A_STS:
        if (!tc->keeps_pointers) {
            return false;
        }
        b->full = value & R_STS_FULL_MASK;
        break;
    case A_RRP:
    case A_RRPHI:
        tmc_buffer_set_rrp(b, tmc_set_half(s, b->rrp, offset == A_RRPHI,
                                           value));
        break;
    case A_RWP:
    case A_RWPHI:
        b->rwp = tmc_set_half(s, b->rwp, offset == A_RWPHI, value);
        break;
    case A_DBALO:
    case A_DBAHI:
        b->base = tmc_set_half(s, b->base, offset == A_DBAHI, value);
        break;
    case A_AXICTL:
        if (!tc->has_scatter_gather) {
            value &= ~R_AXICTL_SCATTER_GATHER_MASK;
        }
        s->axictl = value;
        b->scatter_gather = value & R_AXICTL_SCATTER_GATHER_MASK;
        break;
    case A_MODE:
        tmc_write_mode(s, FIELD_EX32(value, MODE, MODE));
        break;
    case A_TRG:
        s->trg = value;
        break;
    case A_BUFWM:
        s->bufwm = value;
        break;
    case A_PSCR:
        s->pscr = value;
        break;
    default:
        return false;
    }
    return true;
}

static bool tmc_write(CoreSightDevice *dev, hwaddr offset, uint32_t value)
{
    CoreSightTMC *s = CORESIGHT_TMC(dev);

    tmc_catch_up(s);
    if (offset == A_CTL) {
        tmc_write_ctl(s, value);
    } else if (offset == A_FFCR) {
        tmc_write_ffcr(s, value);
    } else if (s->state == TMC_DISABLED) {
        return tmc_has_register(s, offset) && tmc_configure(s, offset, value);
    } else {
        coresight_guest_error(dev, "write to 0x%" HWADDR_PRIx
                              " while not Disabled", offset);
    }
    return true;
}

static uint32_t tmc_read_sts(CoreSightTMC *s)
{
    uint32_t sts = 0;

    if (s->state == TMC_RUNNING) {
        coresight_drain(&s->parent_obj);
    }
    sts = FIELD_DP32(sts, STS, FULL, s->buffer.full);
    sts = FIELD_DP32(sts, STS, READY, s->state != TMC_RUNNING);
    sts = FIELD_DP32(sts, STS, FT_EMPTY, s->state != TMC_RUNNING);
    sts = FIELD_DP32(sts, STS, EMPTY, !s->buffer.unread);
    return FIELD_DP32(sts, STS, MEM_ERR, s->mem_err && tmc_is_etr(s));
}

static uint32_t tmc_read_rrd(CoreSightTMC *s)
{
    uint32_t word;

    if (tmc_is_etr(s)) {
        qemu_log_mask(LOG_UNIMP, "%s: RRD\n", TYPE_CORESIGHT_ETR);
    } else if (s->state == TMC_RUNNING) {
        coresight_guest_error(&s->parent_obj, "RRD read while Running");
    } else if (tmc_buffer_read_word(&s->buffer, &word)) {
        return word;
    }
    return RRD_EMPTY;
}

static uint32_t tmc_read_cbuflevel(CoreSightTMC *s)
{
    if (s->state == TMC_DISABLED || s->buffer.scatter_gather) {
        return 0;
    }
    coresight_drain(&s->parent_obj);
    return s->buffer.unread / 4;
}

static bool tmc_read(CoreSightDevice *dev, hwaddr offset, uint32_t *value)
{
    CoreSightTMC *s = CORESIGHT_TMC(dev);
    TMCBuffer *b = &s->buffer;
    bool live;

    /* A read is answered only after the writes that are ahead of it */
    s->start_arrives = 0;
    tmc_catch_up(s);
    /* Not an error: Linux shows the pointers in sysfs at any time */
    live = s->state == TMC_RUNNING;

    switch (offset) {
    case A_RSZ:
        *value = b->size / 4;
        break;
    case A_STS:
        *value = tmc_read_sts(s);
        break;
    case A_RRD:
        *value = tmc_read_rrd(s);
        break;
    case A_RRP:
    case A_RRPHI:
        *value = (live ? LIVE_POINTER : b->rrp) >> (offset == A_RRP ? 0 : 32);
        break;
    case A_RWP:
    case A_RWPHI:
        *value = (live ? LIVE_POINTER : b->rwp) >> (offset == A_RWP ? 0 : 32);
        break;
    case A_DBALO:
    case A_DBAHI:
        *value = b->base >> (offset == A_DBALO ? 0 : 32);
        break;
    case A_CTL:
        *value = s->state != TMC_DISABLED;
        break;
    case A_MODE:
        *value = s->mode;
        break;
    case A_CBUFLEVEL:
        *value = tmc_read_cbuflevel(s);
        break;
    case A_AXICTL:
        *value = s->axictl;
        break;
    case A_FFSR:
        *value = FIELD_DP32(0, FFSR, FT_STOPPED, !live);
        break;
    case A_FFCR:
        *value = FIELD_DP32(s->ffcr, FFCR, FLUSH_MAN, !!s->flush_ends);
        break;
    case A_TRG:
        *value = s->trg;
        break;
    case A_BUFWM:
        *value = s->bufwm;
        break;
    case A_PSCR:
        *value = s->pscr;
        break;
    default:
        return false;
    }
    return true;
}

static void tmc_reset(CoreSightDevice *dev)
{
    CoreSightTMC *s = CORESIGHT_TMC(dev);

    tmc_set_state(s, TMC_DISABLED);
    s->mem_err = false;
    s->mode = MODE_CIRCULAR;
    s->ffcr = 0;
    s->axictl = 0;
    s->trg = 0;
    s->bufwm = 0;
    s->pscr = 0;
    s->buffer = (TMCBuffer) {
        .owner = dev,
        .sram = s->buffer.sram,
        .as = s->buffer.as,
        .coherent = s->buffer.coherent,
        .size = s->buffer.sram ? ETF_SRAM_SIZE : 0,
    };
}

static const Property tmc_properties[] = {
    DEFINE_PROP_BOOL("flush-frame", CoreSightTMC, flush_frame, false),
    DEFINE_PROP_UINT32("flush-us", CoreSightTMC, flush_us, 0),
    DEFINE_PROP_UINT32("busy-flush-us", CoreSightTMC, busy_flush_us, 0),
};

static void tmc_class_init(ObjectClass *oc, void *data)
{
    CoreSightDeviceClass *cc = CORESIGHT_DEVICE_CLASS(oc);

    device_class_set_props(DEVICE_CLASS(oc), tmc_properties);
    cc->num_inputs = 1;
    cc->fdt_compatible = "arm,coresight-tmc";
    cc->read = tmc_read;
    cc->write = tmc_write;
    cc->reset = tmc_reset;
    cc->receive = tmc_receive;
}

static void etf_init(Object *obj)
{
    CORESIGHT_TMC(obj)->buffer.sram = g_malloc0(ETF_SRAM_SIZE);
}

static void etf_finalize(Object *obj)
{
    g_free(CORESIGHT_TMC(obj)->buffer.sram);
}

static void etf_class_init(ObjectClass *oc, void *data)
{
    CoreSightDeviceClass *cc = CORESIGHT_DEVICE_CLASS(oc);

    cc->pid = 0x000bb961;
    cc->devid = 0x380;
    cc->devtype = 0x32;
    cc->num_outputs = 1;
    cc->fdt_name = "etf";
    CORESIGHT_TMC_CLASS(oc)->address_bits = ctz32(ETF_SRAM_SIZE);
}

static void etr_realize(DeviceState *dev, Error **errp)
{
    CoreSightTMC *s = CORESIGHT_TMC(dev);

    if (!s->memory) {
        error_setg(errp, "an ETR needs its 'memory' link");
        return;
    }
    address_space_init(&s->as, s->memory, TYPE_CORESIGHT_ETR);
    s->buffer.as = &s->as;
    CORESIGHT_TMC_GET_CLASS(s)->parent_realize(dev, errp);
}

static void etr_fdt_add_props(CoreSightDevice *dev, void *fdt, const char *path)
{
    if (CORESIGHT_TMC_GET_CLASS(dev)->has_scatter_gather) {
        qemu_fdt_setprop(fdt, path, "arm,scatter-gather", NULL, 0);
    }
    if (!CORESIGHT_TMC(dev)->buffer.coherent) {
        qemu_fdt_setprop(fdt, path, "dma-noncoherent", NULL, 0);
    }
}

static const Property etr_properties[] = {
    DEFINE_PROP_LINK("memory", CoreSightTMC, memory, TYPE_MEMORY_REGION,
                     MemoryRegion *),
    DEFINE_PROP_BOOL("coherent", CoreSightTMC, buffer.coherent, true),
    DEFINE_PROP_UINT32("posted-us", CoreSightTMC, posted_us, 0),
    DEFINE_PROP_UINT32("stuck-flush", CoreSightTMC, stuck_flush_period, 0),
    DEFINE_PROP_UINT32("stuck-start", CoreSightTMC, stuck_start_period, 0),
};

static void etr_class_init(ObjectClass *oc, void *data)
{
    DeviceClass *dc = DEVICE_CLASS(oc);
    CoreSightDeviceClass *cc = CORESIGHT_DEVICE_CLASS(oc);

    device_class_set_props(dc, etr_properties);
    device_class_set_parent_realize(dc, etr_realize,
                                    &CORESIGHT_TMC_CLASS(oc)->parent_realize);
    cc->devtype = 0x21;
    cc->authstatus = 0x03; /* may write to Non-secure memory */
    /* Not for trace: it tells the guest which CATU this writes through */
    cc->num_outputs = 1;
    cc->fdt_name = "etr";
    cc->fdt_add_props = etr_fdt_add_props;
}

static void etr_soc400_class_init(ObjectClass *oc, void *data)
{
    CoreSightDeviceClass *cc = CORESIGHT_DEVICE_CLASS(oc);
    CoreSightTMCClass *tc = CORESIGHT_TMC_CLASS(oc);

    cc->pid = 0x000bb961;
    cc->devid = 0x340;
    tc->address_bits = 40;
    tc->has_scatter_gather = true;
}

static void etr_soc600_class_init(ObjectClass *oc, void *data)
{
    CoreSightDeviceClass *cc = CORESIGHT_DEVICE_CLASS(oc);
    CoreSightTMCClass *tc = CORESIGHT_TMC_CLASS(oc);

    cc->pid = 0x000bb9e8;
    cc->devid = 0x01610440;
    tc->address_bits = 48;
    tc->keeps_pointers = true;
}

static const TypeInfo tmc_types[] = {
    {
        .name = TYPE_CORESIGHT_TMC,
        .parent = TYPE_CORESIGHT_DEVICE,
        .abstract = true,
        .instance_size = sizeof(CoreSightTMC),
        .class_size = sizeof(CoreSightTMCClass),
        .class_init = tmc_class_init,
    }, {
        .name = TYPE_CORESIGHT_ETF,
        .parent = TYPE_CORESIGHT_TMC,
        .instance_init = etf_init,
        .instance_finalize = etf_finalize,
        .class_init = etf_class_init,
    }, {
        .name = TYPE_CORESIGHT_ETR,
        .parent = TYPE_CORESIGHT_TMC,
        .abstract = true,
        .class_init = etr_class_init,
    }, {
        .name = TYPE_CORESIGHT_ETR_SOC400,
        .parent = TYPE_CORESIGHT_ETR,
        .class_init = etr_soc400_class_init,
    }, {
        .name = TYPE_CORESIGHT_ETR_SOC600,
        .parent = TYPE_CORESIGHT_ETR,
        .class_init = etr_soc600_class_init,
    },
};

DEFINE_TYPES(tmc_types)
