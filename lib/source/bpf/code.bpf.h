/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The part of filter.bpf.c that names the file whose code was sampled. Mappings are otherwise read from
 * /proc, but a brief process has ended by the time that its samples are.
 */
#ifndef MW_SOURCE_BPF_CODE_BPF_H
#define MW_SOURCE_BPF_CODE_BPF_H

#include <linux/limits.h>

#define MAX_PATH_STEPS 64
/* After this long, memwatch has had time to read a new mapping from /proc. */
#define FRESH_CODE_NS 500000000

/* The event and its path are sent together. The rest is how far the walk towards the root has come. */
struct code_report {
	struct mw_bpf_event event;
	char path[MW_BPF_PATH_SIZE + NAME_MAX + 1];
	struct dentry *dentry;
	struct vfsmount *mount;
	__u64 is_complete;
};

/* One is for the timer's interrupt, and one for the hardware's, which can come in the middle of that. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 2);
	__type(key, __u32);
	__type(value, struct code_report);
} code_reports SEC(".maps");

static long note_mapping(struct task_struct *task, struct vm_area_struct *area,
			 struct code_report **context)
{
	struct code_report *report = *context;
	struct file *file = area->vm_file;

	report->event.code = (struct mw_bpf_code){ area->vm_start, area->vm_end, area->vm_pgoff };
	if (!file || area->vm_flags & (VM_WRITE | VM_SHARED))
		return 0;
	report->event.code.inode = BPF_CORE_READ(file, f_inode, i_ino);
	report->event.code.device = BPF_CORE_READ(file, f_inode, i_sb, s_dev);
	report->dentry = BPF_CORE_READ(file, f_path.dentry);
	report->mount = BPF_CORE_READ(file, f_path.mnt);
	return 0;
}

/* Returns 1 when the walk is over. */
static long step_towards_root(__u32 step, struct code_report **context)
{
	struct code_report *report = *context;
	struct task_struct *task = bpf_get_current_task_btf();
	struct vfsmount *visible = report->mount;
	struct mount *mount = (void *)visible - bpf_core_field_offset(struct mount, mnt), *parent;
	struct dentry *dentry = report->dentry;
	__u32 size = report->event.code.path_size;
	long length;

	if (dentry == BPF_CORE_READ(task, fs, root.dentry) &&
	    visible == BPF_CORE_READ(task, fs, root.mnt)) {
		report->is_complete = 1;
		return 1;
	}
	if (dentry == BPF_CORE_READ(visible, mnt_root)) {
		parent = BPF_CORE_READ(mount, mnt_parent);
		report->dentry = BPF_CORE_READ(mount, mnt_mountpoint);
		report->mount = &parent->mnt;
		return parent == mount;
	}
	if (size >= MW_BPF_PATH_SIZE)
		return 1;
	length = bpf_probe_read_kernel_str(report->path + size, NAME_MAX + 1,
					   BPF_CORE_READ(dentry, d_name.name));
	if (length <= 0)
		return 1;
	report->event.code.path_size = size + length;
	report->dentry = BPF_CORE_READ(dentry, d_parent);
	return report->dentry == dentry;
}

/* The mapping at @ip, or NULL if it is not new, not a file's, or has been reported just before. */
static __always_inline struct code_report *find_fresh_code(struct mw_bpf_member *member,
							   struct task_struct *task, __u64 ip,
							   __u64 now, __u32 is_hardware)
{
	struct code_report *report = bpf_map_lookup_elem(&code_reports, &is_hardware);
	__u64 code_pages = task->mm->exec_vm;

	if (code_pages != member->code_pages) {
		member->code_pages = code_pages;
		member->code_changed_at = now;
		member->told_end = 0;
	}
	if (!report || now > member->code_changed_at + FRESH_CODE_NS ||
	    (ip >= member->told_start && ip < member->told_end) ||
	    bpf_find_vma(task, ip, note_mapping, &report, 0))
		return NULL;
	member->told_start = report->event.code.start;
	member->told_end = report->event.code.end;
	report->is_complete = 0;
	if (report->event.code.inode)
		bpf_loop(MAX_PATH_STEPS, step_towards_root, &report, 0);
	return report->is_complete ? report : NULL;
}

#endif
