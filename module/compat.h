/* SPDX-License-Identifier: GPL-2.0-only */
/* Everything that depends on the kernel's version or configuration. */
#ifndef MW_COMPAT_H
#define MW_COMPAT_H

#include <linux/mm.h>
#include <linux/version.h>
#include <net/genetlink.h>

#define MW_KERNEL_BEFORE(major, minor) \
	(LINUX_VERSION_MAJOR * 256 + LINUX_VERSION_PATCHLEVEL < 256 * (major) + (minor))

#if MW_KERNEL_BEFORE(6, 1)
#error "memwatch needs Linux 6.1 or later"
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

#if MW_KERNEL_BEFORE(6, 3)
static inline void vm_flags_set(struct vm_area_struct *vma, vm_flags_t flags)
{
	vma->vm_flags |= flags;
}
#endif

#endif
