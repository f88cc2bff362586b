/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Everything that depends on the kernel's version or configuration.
 *
 * A version number says little about a distribution's kernel: RHEL 9's 5.14 has parts of 6.x. So each
 * difference is told by a macro of the kernel's own, or by one that Kbuild sets after a look at the
 * headers (MW_HAVE_*).
 */
#ifndef MW_COMPAT_H
#define MW_COMPAT_H

#include <linux/mm.h>
#include <linux/perf_event.h>
#include <net/genetlink.h>
#include <asm/msr.h>

/* dkms.conf skips the kernels that would fail these two tests. The macro came with 5.10. */
#ifndef NLA_POLICY_MASK
#error "memwatch needs Linux 5.14 or later, or a 5.10 with its stable updates"
#endif

#if !defined(CONFIG_PERF_EVENTS) || !defined(CONFIG_TRACEPOINTS) || !defined(CONFIG_CGROUPS) || \
	!defined(CONFIG_NET)
#error "memwatch needs CONFIG_PERF_EVENTS, CONFIG_TRACEPOINTS, CONFIG_CGROUPS and CONFIG_NET"
#endif

/* Where the first exists, the second still compiles, but lets anyone join the group. */
#ifdef GENL_MCAST_CAP_NET_ADMIN
#define MW_GENL_MCAST_ADMIN GENL_MCAST_CAP_NET_ADMIN
#else
#define MW_GENL_MCAST_ADMIN GENL_UNS_ADMIN_PERM
#endif

/* From 6.1. It also tells the sender which attribute is missing, which older kernels cannot. */
#ifndef GENL_REQ_ATTR_CHECK
#define GENL_REQ_ATTR_CHECK(info, attribute) (!(info)->attrs[attribute])
#endif

/* From about 5.14. */
#ifndef lower_16_bits
#define lower_16_bits(value) ((u16)(value))
#endif

/* From about 6.0. */
#ifndef PERF_CAP_PEBS_FORMAT
#define PERF_CAP_PEBS_FORMAT 0xf00
#endif

/* From 6.3. */
#ifndef MW_HAVE_VM_FLAGS_SET
#define vm_flags_set(vma, flags) ((vma)->vm_flags |= (flags))
#endif

/* From about 6.16. */
#ifndef MW_HAVE_RDMSRQ_SAFE
#define rdmsrq_safe rdmsrl_safe
#endif

/* From about 6.16 the probe has a second argument. With kCFI, calling a probe of another type is fatal. */
#ifdef MW_HAVE_EXIT_GROUP_DEAD
#define MW_EXIT_PROBE_ARGUMENTS(task) struct task_struct *task, bool group_dead
#else
#define MW_EXIT_PROBE_ARGUMENTS(task) struct task_struct *task
#endif

/* From 5.12 a weight can be split into parts. */
#ifdef PERF_SAMPLE_WEIGHT_TYPE
#define mw_sample_weight(data) ((data)->weight.full)
#else
#define PERF_SAMPLE_WEIGHT_TYPE PERF_SAMPLE_WEIGHT
#define mw_sample_weight(data) ((data)->weight)
#endif

/*
 * The fields of @data that hold a value. Before 6.1 there are no flags: perf sets the address and
 * the weight to 0 and the data source to "not available", and a driver overwrites what it knows.
 */
static inline u64 mw_sample_fields(const struct perf_sample_data *data)
{
#ifdef MW_HAVE_SAMPLE_FLAGS
	return data->sample_flags;
#else
	return PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT |
	       (data->data_src.val == PERF_MEM_NA ? 0 : PERF_SAMPLE_DATA_SRC);
#endif
}

#endif
