/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An interrupt line that takes time to rise, while its CPU runs on
 */

#ifndef TARGET_ARM_LATE_IRQ_H
#define TARGET_ARM_LATE_IRQ_H

typedef struct ARMLateIRQ ARMLateIRQ;

/* *@irq may be connected later */
ARMLateIRQ *arm_late_irq_new(qemu_irq *irq, uint32_t delay_us);

/* Needs the BQL. The line falls at once. */
void arm_late_irq_set(ARMLateIRQ *line, bool level);

#endif
