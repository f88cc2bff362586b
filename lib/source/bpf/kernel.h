/* SPDX-License-Identifier: GPL-2.0-only */
/* The members of the kernel's types that the filter reads. Their offsets are filled in when it is loaded. */
#ifndef MW_SOURCE_BPF_KERNEL_H
#define MW_SOURCE_BPF_KERNEL_H

#include <linux/types.h>

#define KERNEL_TYPE __attribute__((preserve_access_index))

#define PF_EXITING 0x4
#define VM_WRITE 0x2
#define VM_SHARED 0x8
#define SIGNAL_GROUP_EXIT 0x4
#define BINPRM_FLAGS_ENFORCE_NONDUMP 0x1

struct upid {
	int nr;
	struct pid_namespace *ns;
} KERNEL_TYPE;

struct pid {
	unsigned int level;
	struct upid numbers[];
} KERNEL_TYPE;

struct signal_struct {
	struct {
		int counter;
	} KERNEL_TYPE live;
	unsigned int flags;
} KERNEL_TYPE;

struct mm_struct {
	int map_count;
	unsigned long total_vm;
	unsigned long data_vm;
	unsigned long exec_vm;
} KERNEL_TYPE;

struct qstr {
	const unsigned char *name;
} KERNEL_TYPE;

struct dentry {
	struct dentry *d_parent;
	struct qstr d_name;
} KERNEL_TYPE;

struct vfsmount {
	struct dentry *mnt_root;
} KERNEL_TYPE;

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
} KERNEL_TYPE;

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
} KERNEL_TYPE;

struct fs_struct {
	struct path root;
} KERNEL_TYPE;

struct super_block {
	__u32 s_dev;
} KERNEL_TYPE;

struct inode {
	struct super_block *i_sb;
	unsigned long i_ino;
} KERNEL_TYPE;

struct file {
	struct path f_path;
	struct inode *f_inode;
} KERNEL_TYPE;

struct vm_area_struct {
	unsigned long vm_start;
	unsigned long vm_end;
	unsigned long vm_flags;
	unsigned long vm_pgoff;
	struct file *vm_file;
} KERNEL_TYPE;

struct task_struct {
	unsigned int flags;
	int pid;
	int tgid;
	struct mm_struct *mm;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct signal_struct *signal;
	struct fs_struct *fs;
	char comm[16];
} KERNEL_TYPE;

struct linux_binprm {
	unsigned int secureexec : 1;
	unsigned int interp_flags;
} KERNEL_TYPE;

union perf_sample_weight___kernel {
	__u64 full;
} KERNEL_TYPE;

union perf_mem_data_src___kernel {
	__u64 val;
} KERNEL_TYPE;

struct perf_sample_data {
	__u64 sample_flags;
	union perf_sample_weight___kernel weight;
	union perf_mem_data_src___kernel data_src;
} KERNEL_TYPE;

struct bpf_perf_event_data_kern {
	struct perf_sample_data *data;
} KERNEL_TYPE;

#endif
