// SPDX-License-Identifier: GPL-2.0-only
/*
 * Only the kernel can own a generic netlink family, so it relays between memwatchd and the
 * subscribers. It keeps no state. uapi/memwatch_netlink.h describes the messages.
 */

#include <linux/module.h>
#include <net/genetlink.h>

#include "compat.h"
#include "relay.h"
#include "uapi/memwatch_netlink.h"

#define REGISTER_ATTEMPTS 8

enum {
	GROUP_FINDINGS,
	GROUP_REQUESTS
};

static struct genl_family family;
static bool registered __ro_after_init;

static const struct nla_policy event_policy[MEMWATCH_A_MAX + 1] = {
	[MEMWATCH_A_PAD] = NLA_POLICY_EXACT_LEN(0),
	[MEMWATCH_A_EVENT] = NLA_POLICY_RANGE(NLA_U32, MEMWATCH_EVENT_OPEN, MEMWATCH_EVENT_END),
	[MEMWATCH_A_INSTANCE] = { .type = NLA_U64 },
	[MEMWATCH_A_SEQUENCE] = { .type = NLA_U64 },
	[MEMWATCH_A_TIME] = { .type = NLA_U64 },
	[MEMWATCH_A_RUN_DIR] = { .type = NLA_NUL_STRING, .len = MEMWATCH_MAX_PATH },
	[MEMWATCH_A_ID] = { .type = NLA_U64 },
	[MEMWATCH_A_KIND] = { .type = NLA_NUL_STRING, .len = MEMWATCH_MAX_WORD },
	[MEMWATCH_A_PID] = { .type = NLA_U32 },
	[MEMWATCH_A_START_TIME] = { .type = NLA_U64 },
	[MEMWATCH_A_PROCESS] = { .type = NLA_NUL_STRING, .len = MEMWATCH_MAX_WORD },
	[MEMWATCH_A_CGROUP] = { .type = NLA_NUL_STRING, .len = MEMWATCH_MAX_PATH },
	[MEMWATCH_A_TIME_SHARE] = { .type = NLA_U32 },
	[MEMWATCH_A_JSON] = { .type = NLA_NUL_STRING, .len = MEMWATCH_MAX_JSON },
	[MEMWATCH_A_REASON] = { .type = NLA_NUL_STRING, .len = MEMWATCH_MAX_WORD },
};

static int relay(struct genl_info *info, unsigned int group)
{
	int size = genlmsg_len(info->genlhdr);
	struct sk_buff *message;
	void *header;
	int err;

	if (info->nlhdr->nlmsg_len > MEMWATCH_MAX_MESSAGE)
		return -EMSGSIZE;
	message = genlmsg_new(size, GFP_KERNEL);
	if (!message)
		return -ENOMEM;
	header = genlmsg_put(message, 0, 0, &family, 0, info->genlhdr->cmd);
	if (!header || nla_append(message, size, genlmsg_data(info->genlhdr))) {
		nlmsg_free(message);
		return -EMSGSIZE;
	}
	genlmsg_end(message, header);

	/* Having no subscriber, or a slow one, is no fault of the sender's. */
	err = genlmsg_multicast(&family, message, 0, group, GFP_KERNEL);
	return err == -ESRCH || err == -ENOBUFS ? 0 : err;
}

static bool lacks_any(struct genl_info *info, int first, int last)
{
	for (int attribute = first; attribute <= last; attribute++)
		if (attribute != MEMWATCH_A_CGROUP && GENL_REQ_ATTR_CHECK(info, attribute))
			return true;
	return false;
}

static int relay_event(struct sk_buff *request, struct genl_info *info)
{
	u32 event;

	if (lacks_any(info, MEMWATCH_A_EVENT, MEMWATCH_A_RUN_DIR))
		return -EINVAL;
	event = nla_get_u32(info->attrs[MEMWATCH_A_EVENT]);
	if (event != MEMWATCH_EVENT_BEGIN && event != MEMWATCH_EVENT_END &&
	    lacks_any(info, MEMWATCH_A_ID,
		      event == MEMWATCH_EVENT_RESOLVE ? MEMWATCH_A_REASON : MEMWATCH_A_JSON))
		return -EINVAL;
	return relay(info, GROUP_FINDINGS);
}

static int relay_resend(struct sk_buff *request, struct genl_info *info)
{
	return genlmsg_len(info->genlhdr) ? -EINVAL : relay(info, GROUP_REQUESTS);
}

static const struct genl_ops ops[] = {
	{
		.cmd = MEMWATCH_CMD_EVENT,
		.flags = GENL_ADMIN_PERM,
		.doit = relay_event,
		.policy = event_policy,
		.maxattr = MEMWATCH_A_MAX,
	},
	{
		.cmd = MEMWATCH_CMD_RESEND,
		.flags = GENL_ADMIN_PERM,
		.doit = relay_resend,
	},
};

static const struct genl_multicast_group groups[] = {
	[GROUP_FINDINGS] = { .name = MEMWATCH_GENL_FINDINGS, .flags = MW_GENL_MCAST_ADMIN },
	[GROUP_REQUESTS] = { .name = MEMWATCH_GENL_REQUESTS, .flags = MW_GENL_MCAST_ADMIN },
};

static struct genl_family family __ro_after_init = {
	.name = MEMWATCH_GENL_NAME,
	.version = MEMWATCH_GENL_VERSION,
	.module = THIS_MODULE,
	.parallel_ops = true,
	.ops = ops,
	.n_ops = ARRAY_SIZE(ops),
	.mcgrps = groups,
	.n_mcgrps = ARRAY_SIZE(groups),
};

static bool __init has_members(void)
{
	return genl_has_listeners(&family, &init_net, GROUP_FINDINGS) ||
	       genl_has_listeners(&family, &init_net, GROUP_REQUESTS);
}

/*
 * Older kernels let anyone join a group number that no family has yet, and check no capability when
 * it becomes ours. Unregistering drops such members.
 */
int __init mw_relay_init(void)
{
	for (int attempt = 0; attempt < REGISTER_ATTEMPTS; attempt++) {
		int err = genl_register_family(&family);

		if (err)
			return err;
		registered = !has_members();
		if (registered)
			return 0;
		genl_unregister_family(&family);
	}
	pr_warn("memwatch: no netlink family, since a process keeps joining its groups early\n");
	return 0;
}

void mw_relay_exit(void)
{
	if (registered)
		genl_unregister_family(&family);
}
