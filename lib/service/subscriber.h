/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Follows the service's messages. Whatever was missed, each finding that it passes on opens once
 * and, as soon as that is known, resolves once.
 */
#ifndef MW_SERVICE_SUBSCRIBER_H
#define MW_SERVICE_SUBSCRIBER_H

#include "base/json.h"
#include "base/table.h"
#include "service/netlink.h"

/* @event opens, updates or resolves @finding. Only the last has a @reason. */
struct mw_change {
	enum memwatch_event_type event;
	uint64_t sequence;
	uint64_t time;
	const char *reason;
	struct json_object *finding;
};

/**
 * struct mw_subscriber - all zeroes, with @changed, is one that knows nothing yet
 * @in_step: nothing has been missed since the last snapshot; until then, ask for one
 * @in_snapshot: and nothing of that has been missed
 */
struct mw_subscriber {
	void (*changed)(struct mw_subscriber *subscriber, const struct mw_change *change);
	bool in_step;
	uint64_t instance;
	uint64_t sequence;
	bool in_snapshot;
	struct mw_table open;
};

void mw_subscriber_take(struct mw_subscriber *subscriber, const struct mw_message *message);
void mw_subscriber_overrun(struct mw_subscriber *subscriber);
void mw_subscriber_uninit(struct mw_subscriber *subscriber);

/* Of a change. */
const char *mw_event_name(enum memwatch_event_type event);

#endif
