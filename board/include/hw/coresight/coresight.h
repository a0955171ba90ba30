/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Arm CoreSight components and the trace bus (ATB) that joins them
 *
 * Every component is a sysbus device with one 4 KiB register frame. A board
 * realizes them, joins them with coresight_connect() and may describe the
 * result to the guest with coresight_add_fdt_nodes().
 *
 * The bus has no depth and no back pressure: a transfer has reached its sink,
 * or has been dropped, when coresight_send() returns. Only sources hold data
 * back, until coresight_drain() asks for it. The BQL protects the bus.
 */

#ifndef HW_CORESIGHT_CORESIGHT_H
#define HW_CORESIGHT_CORESIGHT_H

#include "hw/sysbus.h"
#include "qom/object.h"

#define TYPE_CORESIGHT_DEVICE "coresight-device"
OBJECT_DECLARE_TYPE(CoreSightDevice, CoreSightDeviceClass, CORESIGHT_DEVICE)

#define TYPE_CORESIGHT_FUNNEL "coresight-funnel"
#define TYPE_CORESIGHT_REPLICATOR "coresight-replicator"

/*
 * Trace Memory Controllers. Properties:
 *  + "flush-frame": append an empty frame to every flush
 *  + "memory" (ETR only): the memory that the trace is written to
 */
#define TYPE_CORESIGHT_ETF "coresight-etf"
#define TYPE_CORESIGHT_ETR_SOC400 "coresight-etr-soc400"
#define TYPE_CORESIGHT_ETR_SOC600 "coresight-etr-soc600"

/*
 * Embedded Trace Macrocell. Properties:
 *  + "cpu": the AArch64 CPU to trace
 *  + "minor-version": the x of ETMv4.x
 *  + "branch-broadcast": whether it implements that option
 *  + "overflow": overflow after every so many traced waypoints; 0 for never
 */
#define TYPE_CORESIGHT_ETM4 "coresight-etm4"

#define CORESIGHT_FRAME_SIZE 0x1000
#define CORESIGHT_MAX_INPUTS 8
#define CORESIGHT_MAX_OUTPUTS 2

/* The far end of a connection; @dev is NULL if there is none */
typedef struct CoreSightPeer {
    CoreSightDevice *dev;
    unsigned port;
} CoreSightPeer;

struct CoreSightDevice {
    SysBusDevice parent_obj;

    MemoryRegion iomem;
    CoreSightPeer in[CORESIGHT_MAX_INPUTS];
    CoreSightPeer out[CORESIGHT_MAX_OUTPUTS];

    bool locked;
    uint8_t claim_tags;
};

struct CoreSightDeviceClass {
    SysBusDeviceClass parent_class;

    uint32_t pid;
    uint32_t devid;
    uint32_t devtype;
    uint32_t authstatus;
    unsigned num_inputs;
    unsigned num_outputs;

    const char *fdt_name;
    const char *fdt_compatible;
    /* Optional: add the properties that are particular to this component */
    void (*fdt_add_props)(CoreSightDevice *dev, void *fdt, const char *path);

    /* Both return false if the component has no such register of its own */
    bool (*read)(CoreSightDevice *dev, hwaddr offset, uint32_t *value);
    bool (*write)(CoreSightDevice *dev, hwaddr offset, uint32_t value);
    /* Optional: true if a write that the software lock drops is no mistake */
    bool (*locked_write_is_benign)(hwaddr offset, uint32_t value);
    void (*reset)(CoreSightDevice *dev);

    /* Links and sinks: take trace with ID @id from input @port */
    void (*receive)(CoreSightDevice *dev, unsigned port, uint8_t id,
                    const uint8_t *data, size_t len);
    /* Sources: send the trace that is being held back */
    void (*drain)(CoreSightDevice *dev);
};

void coresight_connect(CoreSightDevice *from, unsigned out_port,
                       CoreSightDevice *to, unsigned in_port);

/* Send trace through output @port, which need not be connected */
void coresight_send(CoreSightDevice *dev, unsigned port, uint8_t id,
                    const uint8_t *data, size_t len);

/*
 * Deliver the trace that the sources upstream of @dev have made so far. Call
 * this before @dev changes what it does with its input, so that each byte
 * meets the configuration that was in force when it was made.
 */
void coresight_drain(CoreSightDevice *dev);

/* Reset @dev alone, as when its power domain goes down */
void coresight_reset(CoreSightDevice *dev);

/* Log a LOG_GUEST_ERROR line that names @dev */
void coresight_guest_error(CoreSightDevice *dev, const char *fmt, ...)
    G_GNUC_PRINTF(2, 3);

/*
 * Describe @devs, which are mapped and connected only to each other, in the
 * order given. @clock is the phandle of their bus clock.
 */
void coresight_add_fdt_nodes(void *fdt, GPtrArray *devs, uint32_t clock);

#endif
