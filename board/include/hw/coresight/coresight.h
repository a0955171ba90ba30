/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Arm CoreSight components and the trace bus (ATB) that joins them
 *
 * Every component is a sysbus device with one 4 KiB register frame, which for
 * an ETE is not mapped. A board realizes them, joins them with
 * coresight_connect() and may describe the result to the guest with
 * coresight_add_fdt_nodes().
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
 *  + "flush-us": how long a flush takes
 *  + "busy-flush-us": how much longer for each source that is enabled
 * and of an ETR:
 *  + "memory": the memory that the trace is written to
 *  + "coherent": whether its accesses see the CPUs' caches
 *  + "posted-us": how long the write that starts it takes to arrive
 *  + "stuck-flush": every so many flushes, one never ends; 0 for never
 *  + "stuck-start": every so many starts, one has no effect; 0 for never
 */
#define TYPE_CORESIGHT_ETF "coresight-etf"
#define TYPE_CORESIGHT_ETR_SOC400 "coresight-etr-soc400"
#define TYPE_CORESIGHT_ETR_SOC600 "coresight-etr-soc600"

/*
 * Address translation unit, between an ETR and memory. Its second memory region
 * is what the ETR writes to. Properties:
 *  + "memory": where the tables and the trace are
 */
#define TYPE_CORESIGHT_CATU "coresight-catu"

/*
 * Embedded Trace Macrocell, and Embedded Trace Extension. Properties:
 *  + "cpu": the AArch64 CPU to trace
 *  + "minor-version": the x of ETMv4.x
 *  + "branch-broadcast", "return-stack": whether it implements that option
 *  + "drain-us": how long it takes from PMSTABLE to IDLE
 *  + "stuck-stop": every so many stops, one takes far longer; 0 for never
 *  + "loses-context": whether the device tree says that idle states reset it
 *  + "overflow": overflow after every so many traced waypoints; 0 for never
 */
#define TYPE_CORESIGHT_ETM4 "coresight-etm4"
#define TYPE_CORESIGHT_ETE "coresight-ete"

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
    /* Sources: whether it is enabled */
    bool (*is_running)(CoreSightDevice *dev);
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

/* How many of the sources upstream of @dev are enabled */
unsigned coresight_running_sources(CoreSightDevice *dev);

/* Access a register, as a CPU would */
uint32_t coresight_read(CoreSightDevice *dev, hwaddr offset);
void coresight_write(CoreSightDevice *dev, hwaddr offset, uint32_t value);

/* Note a change of state at the trace point coresight_state */
void coresight_trace_state(CoreSightDevice *dev, const char *state);

/* The instance's name, which tells apart the components of one type */
const char *coresight_name(CoreSightDevice *dev);

/* For a fault that comes once in @period times: count one, and say if it does */
static inline bool coresight_fault_is_due(uint32_t *count, uint32_t period)
{
    return period && ++*count % period == 0;
}

/* Reset @dev alone, as when its power domain goes down */
void coresight_reset(CoreSightDevice *dev);

/* Log a LOG_GUEST_ERROR line that names @dev */
void coresight_guest_error(CoreSightDevice *dev, const char *fmt, ...)
    G_GNUC_PRINTF(2, 3);

/*
 * Describe @devs, which are connected only to each other, in the order
 * given. @clock is the phandle of their bus clock.
 */
void coresight_add_fdt_nodes(void *fdt, GPtrArray *devs, uint32_t clock);

/* The path of the node that this gave @dev. The caller frees it. */
char *coresight_fdt_path(CoreSightDevice *dev);

#endif
