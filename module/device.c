// SPDX-License-Identifier: GPL-2.0-only
/* /dev/memwatch: who may use a session, and how arguments get in and out. */

#include <linux/capability.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/uaccess.h>

#include "device.h"
#include "session.h"
#include "validate.h"

union argument {
	struct memwatch_setup setup;
	struct memwatch_event event;
	struct memwatch_period period;
	struct memwatch_target target;
	struct memwatch_stats stats;
};

/* No structure has grown yet, so @size is also the least that a client may pass. */
static int copy_argument(void *argument, size_t size, const void __user *user)
{
	u32 user_size;

	if (get_user(user_size, (const u32 __user *)user))
		return -EFAULT;
	if (user_size < size)
		return -EINVAL;
	if (user_size > PAGE_SIZE)
		return -E2BIG;
	return copy_struct_from_user(argument, size, user, user_size);
}

static int read_argument(unsigned int command, union argument *arg, const void __user *user)
{
	switch (command) {
	case MEMWATCH_IOC_SETUP:
		return copy_argument(arg, sizeof(arg->setup), user) ?:
								      mw_validate_setup(&arg->setup);
	case MEMWATCH_IOC_ADD_EVENT:
		return copy_argument(arg, sizeof(arg->event), user) ?:
								      mw_validate_event(&arg->event);
	case MEMWATCH_IOC_SET_PERIOD:
		return copy_argument(arg, sizeof(arg->period), user) ?:
			       mw_validate_period(&arg->period);
	case MEMWATCH_IOC_ADD_TARGET:
	case MEMWATCH_IOC_REMOVE_TARGET:
		return copy_argument(arg, sizeof(arg->target), user) ?:
			       mw_validate_target(&arg->target);
	case MEMWATCH_IOC_GET_STATS:
		return copy_argument(arg, sizeof(arg->stats), user) ?:
								      mw_validate_stats(&arg->stats);
	case MEMWATCH_IOC_START:
	case MEMWATCH_IOC_STOP:
		return user ? -EINVAL : 0;
	}
	return -ENOTTY;
}

static int run_command(struct mw_session *session, unsigned int command, union argument *arg)
{
	if (session->ended)
		return -EPIPE;
	if (!session->setup.version && command != MEMWATCH_IOC_SETUP)
		return -EINVAL;

	switch (command) {
	case MEMWATCH_IOC_SETUP:
		return mw_session_setup(session, &arg->setup);
	case MEMWATCH_IOC_ADD_EVENT:
		return mw_session_add_event(session, &arg->event);
	case MEMWATCH_IOC_SET_PERIOD:
		return mw_session_set_period(session, &arg->period);
	case MEMWATCH_IOC_ADD_TARGET:
		return mw_filter_add(&session->filter, &arg->target);
	case MEMWATCH_IOC_REMOVE_TARGET:
		return mw_filter_remove(&session->filter, &arg->target);
	case MEMWATCH_IOC_GET_STATS:
		return mw_session_get_stats(session, &arg->stats);
	case MEMWATCH_IOC_START:
		mw_session_start(session);
		return 0;
	case MEMWATCH_IOC_STOP:
		mw_session_stop(session);
		return 0;
	}
	return -ENOTTY;
}

/* User memory is touched only outside the lock: a slow fault must not hold up CPU hotplug. */
static long device_ioctl(struct file *file, unsigned int command, unsigned long address)
{
	struct mw_session *session = file->private_data;
	void __user *user = (void __user *)address;
	union argument arg;
	int err;

	if (current->files != session->owner)
		return -EPERM;

	err = read_argument(command, &arg, user);
	if (err)
		return err;

	mutex_lock(&session->lock);
	err = run_command(session, command, &arg);
	mutex_unlock(&session->lock);
	if (err)
		return err;

	if (command == MEMWATCH_IOC_GET_STATS && copy_to_user(user, &arg.stats, sizeof(arg.stats)))
		return -EFAULT;
	return 0;
}

static int device_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct mw_session *session = file->private_data;

	return current->files == session->owner ? mw_session_mmap(session, vma) : -EPERM;
}

static __poll_t device_poll(struct file *file, poll_table *table)
{
	struct mw_session *session = file->private_data;

	poll_wait(file, &session->readers, table);
	return mw_session_poll(session);
}

static int device_open(struct inode *inode, struct file *file)
{
	struct mw_session *session;

	/* Kernel counters bypass all of perf's own checks, and the samples hold registers. */
	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;

	session = mw_session_create();
	if (IS_ERR(session))
		return PTR_ERR(session);

	file->private_data = session;
	return nonseekable_open(inode, file);
}

/*
 * Called at each close, also those of exit. Waiting for release would let a mapping, or a child
 * that inherited the descriptor, keep the counters running with nobody to read them.
 */
static int device_flush(struct file *file, fl_owner_t closer)
{
	struct mw_session *session = file->private_data;

	if (closer == session->owner)
		mw_session_end(session);
	return 0;
}

static int device_release(struct inode *inode, struct file *file)
{
	mw_session_destroy(file->private_data);
	return 0;
}

static const struct file_operations device_operations = {
	.owner = THIS_MODULE,
	.open = device_open,
	.flush = device_flush,
	.release = device_release,
	.unlocked_ioctl = device_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = device_mmap,
	.poll = device_poll,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "memwatch",
	.fops = &device_operations,
	.mode = 0600,
};

int __init mw_device_init(void)
{
	return misc_register(&device);
}

void mw_device_exit(void)
{
	misc_deregister(&device);
}
