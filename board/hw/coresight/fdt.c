/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Device tree description of a graph of CoreSight components
 *
 * The root node must have two address cells and two size cells.
 */

#include "qemu/osdep.h"
#include "hw/coresight/coresight.h"
#include "system/device_tree.h"

typedef enum { SIDE_IN, SIDE_OUT } Side;

static hwaddr base_of(CoreSightDevice *dev)
{
    return SYS_BUS_DEVICE(dev)->mmio[0].addr;
}

static unsigned num_ports(CoreSightDevice *dev, Side side)
{
    CoreSightDeviceClass *cc = CORESIGHT_DEVICE_GET_CLASS(dev);

    return side == SIDE_IN ? cc->num_inputs : cc->num_outputs;
}

static bool is_mapped(CoreSightDevice *dev)
{
    return base_of(dev) != (hwaddr)-1;
}

char *coresight_fdt_path(CoreSightDevice *dev)
{
    if (!is_mapped(dev)) {
        return g_strdup_printf("/%s", coresight_name(dev));
    }
    return g_strdup_printf("/%s@%" HWADDR_PRIx,
                           CORESIGHT_DEVICE_GET_CLASS(dev)->fdt_name,
                           base_of(dev));
}

/* Add the endpoint of one port, with whichever of its parents are missing */
static char *add_endpoint(void *fdt, CoreSightDevice *dev, Side side,
                          unsigned port)
{
    bool numbered = num_ports(dev, side) > 1;
    g_autofree char *device = coresight_fdt_path(dev);
    g_autofree char *ports = g_strdup_printf("%s/%s-ports", device,
                                             side == SIDE_IN ? "in" : "out");
    g_autofree char *node = numbered ?
                            g_strdup_printf("%s/port@%x", ports, port) :
                            g_strdup_printf("%s/port", ports);
    char *endpoint = g_strdup_printf("%s/endpoint", node);

    qemu_fdt_add_path(fdt, endpoint);
    qemu_fdt_setprop_cell(fdt, endpoint, "phandle",
                          qemu_fdt_alloc_phandle(fdt));
    if (numbered) {
        qemu_fdt_setprop_cell(fdt, ports, "#address-cells", 1);
        qemu_fdt_setprop_cell(fdt, ports, "#size-cells", 0);
        qemu_fdt_setprop_cell(fdt, node, "reg", port);
    }
    return endpoint;
}

static void add_connection(void *fdt, CoreSightDevice *dev, unsigned port)
{
    CoreSightPeer *peer = &dev->out[port];
    g_autofree char *from = add_endpoint(fdt, dev, SIDE_OUT, port);
    g_autofree char *to = add_endpoint(fdt, peer->dev, SIDE_IN, peer->port);

    qemu_fdt_setprop_phandle(fdt, from, "remote-endpoint", to);
    qemu_fdt_setprop_phandle(fdt, to, "remote-endpoint", from);
}

static void add_device(void *fdt, CoreSightDevice *dev, uint32_t clock)
{
    CoreSightDeviceClass *cc = CORESIGHT_DEVICE_GET_CLASS(dev);
    const char *compatible[] = { cc->fdt_compatible, "arm,primecell" };
    g_autofree char *path = coresight_fdt_path(dev);

    qemu_fdt_add_subnode(fdt, path);
    qemu_fdt_setprop_string_array(fdt, path, "compatible", (char **)compatible,
                                  is_mapped(dev) ? ARRAY_SIZE(compatible) : 1);
    if (is_mapped(dev)) {
        qemu_fdt_setprop_sized_cells(fdt, path, "reg", 2, base_of(dev),
                                     2, CORESIGHT_FRAME_SIZE);
        qemu_fdt_setprop_cell(fdt, path, "clocks", clock);
        qemu_fdt_setprop_string(fdt, path, "clock-names", "apb_pclk");
    }
    if (cc->fdt_add_props) {
        cc->fdt_add_props(dev, fdt, path);
    }
}

void coresight_add_fdt_nodes(void *fdt, GPtrArray *devs, uint32_t clock)
{
    /* Backwards, because libfdt puts a new node ahead of its siblings */
    for (int i = devs->len - 1; i >= 0; i--) {
        add_device(fdt, g_ptr_array_index(devs, i), clock);
    }

    for (int i = devs->len - 1; i >= 0; i--) {
        CoreSightDevice *dev = g_ptr_array_index(devs, i);

        for (int port = num_ports(dev, SIDE_OUT) - 1; port >= 0; port--) {
            if (dev->out[port].dev) {
                add_connection(fdt, dev, port);
            }
        }
    }
}
