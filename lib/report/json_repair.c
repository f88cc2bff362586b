// SPDX-License-Identifier: GPL-2.0-only
#include "report/json.h"

struct json_object *json_of_repair(const struct mw_finding *finding)
{
	const struct mw_repair *repair = &finding->repair;
	struct json_object *json = mw_json_new(), *sites;

	mw_json_put_text(json, "method", mw_repair_method_name(repair->method));
	mw_json_put_text(json, "reason", repair->reason);
	mw_json_put_text(json, "live", mw_repair_method_name(repair->live));
	sites = mw_json_put_array(json, "sites");
	mw_vec_for_each(site, &repair->sites) {
		struct json_object *item = mw_json_append_object(sites), *calls;

		mw_json_put_text(item, "allocated_at", site->allocated_at);
		calls = mw_json_put_array(item, "calls");
		mw_vec_for_each(call, &site->calls) {
			item = mw_json_append_object(calls);
			mw_json_put_text(item, "path", call->path);
			mw_json_put_text(item, "build_id", call->build_id);
			mw_json_put_address(item, "offset", call->offset);
		}
	}
	return json;
}
