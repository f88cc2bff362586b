// SPDX-License-Identifier: GPL-2.0-only
/* memwatch.ko samples memory accesses on each CPU. uapi/memwatch.h describes its interface. */

#include <linux/module.h>

#include "device.h"
#include "proc.h"
#include "relay.h"
#include "session.h"

static int __init memwatch_init(void)
{
	int err;

	err = mw_sessions_init();
	if (err)
		return err;
	err = mw_proc_init();
	if (err)
		goto exit_sessions;
	err = mw_relay_init();
	if (err)
		goto exit_proc;
	err = mw_device_init();
	if (err)
		goto exit_relay;
	return 0;

exit_relay:
	mw_relay_exit();
exit_proc:
	mw_proc_exit();
exit_sessions:
	mw_sessions_exit();
	return err;
}

/* Each session's file holds the module, so none is left by now. */
static void __exit memwatch_exit(void)
{
	mw_device_exit();
	mw_relay_exit();
	mw_proc_exit();
	mw_sessions_exit();
}

module_init(memwatch_init);
module_exit(memwatch_exit);

MODULE_DESCRIPTION("Per-CPU sampling of memory accesses");
MODULE_LICENSE("GPL");
