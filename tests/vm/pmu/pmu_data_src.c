// SPDX-License-Identifier: GPL-2.0-only
/* What each driver says of a step. */
#include "pmu_model.h"

#define P(field, value) PERF_MEM_S(field, value)
#define REMOTE P(REMOTE, REMOTE)

#define TLB_HIT (P(TLB, HIT) | P(TLB, L1) | P(TLB, L2) | P(BLK, NA))
#define IN_L3 (P(LVL, L3) | P(LVLNUM, L3))

/* Ice Lake to Redwood Cove have one data source for a clean line and a modified one. */
static u64 snoop_of_local_forward(void)
{
	if (model == SKYLAKE)
		return P(SNOOP, HIT);
	return model == LUNAR_LAKE || model == SIERRA_FOREST ? P(SNOOPX, FWD) : P(SNOOP, HITM);
}

static u64 source_of_load(const struct step *step)
{
	u64 remote_cache =
		REMOTE | (model == SIERRA_FOREST ? P(LVLNUM, RAM) : P(LVLNUM, ANY_CACHE));
	u64 hit = P(LVL, HIT), dram = hit | P(LVLNUM, RAM) | P(SNOOP, MISS);

	switch (step->kind) {
	case STEP_LOAD_LOCAL_HITM:
		return hit | IN_L3 | P(SNOOP, HITM);
	case STEP_LOAD_LOCKED_HITM:
		return hit | IN_L3 | P(SNOOP, HITM) | P(LOCK, LOCKED);
	case STEP_LOAD_LOCAL_FORWARD:
		return hit | IN_L3 | snoop_of_local_forward();
	case STEP_LOAD_CLUSTER_HITM:
		return P(LVL, MISS) | IN_L3 | P(SNOOP, HITM);
	case STEP_LOAD_REMOTE_HITM:
		return hit | remote_cache | P(SNOOP, HITM);
	case STEP_LOAD_REMOTE_FORWARD:
		return hit | remote_cache | P(SNOOPX, FWD);
	case STEP_LOAD_LOCAL_DRAM:
		return dram | P(LVL, LOC_RAM);
	case STEP_LOAD_REMOTE_DRAM:
		return dram | REMOTE;
	default:
		return hit | IN_L3 | P(SNOOP, NONE);
	}
}

static u64 pebs_data_src(struct perf_event *event, const struct step *step)
{
	union perf_mem_data_src bare = { .val = PERF_MEM_NA };

	switch (code_of(event)) {
	case EVENT_LOADS:
	case EVENT_ATOM_LOADS:
		return P(OP, LOAD) | TLB_HIT | source_of_load(step);
	case EVENT_SAPPHIRE_STORES:
	case EVENT_ATOM_STORES:
		return P(OP, STORE) | TLB_HIT | P(LVL, HIT) | P(LVL, L1) | P(LVLNUM, L1) |
		       P(SNOOP, NONE);
	case EVENT_SKYLAKE_STORES:
		bare.mem_op = PERF_MEM_OP_STORE;
		bare.mem_lvl = PERF_MEM_LVL_L1 | PERF_MEM_LVL_HIT;
		return bare.val;
	default:
		/* The HITM events do not say that they are HITM. */
		bare.mem_op = PERF_MEM_OP_LOAD;
		return bare.val;
	}
}

static u64 ibs_data_src(const struct step *step)
{
	union perf_mem_data_src src = { .val = PERF_MEM_NA };
	bool remote = step->kind == STEP_LOAD_REMOTE_HITM || step->kind == STEP_LOAD_REMOTE_FORWARD;

	src.mem_dtlb = PERF_MEM_TLB_L1 | PERF_MEM_TLB_HIT;
	if (step->kind == STEP_STORE) {
		src.mem_op = PERF_MEM_OP_STORE;
		src.mem_lvl = PERF_MEM_LVL_L1 | PERF_MEM_LVL_HIT;
		src.mem_lvl_num = PERF_MEM_LVLNUM_L1;
	} else if (step->kind == STEP_LOAD_LOCAL_DRAM || step->kind == STEP_LOAD_REMOTE_DRAM) {
		bool far = step->kind == STEP_LOAD_REMOTE_DRAM;

		src.mem_op = PERF_MEM_OP_LOAD;
		src.mem_lvl =
			(far ? PERF_MEM_LVL_REM_RAM1 : PERF_MEM_LVL_LOC_RAM) | PERF_MEM_LVL_HIT;
		src.mem_lvl_num = PERF_MEM_LVLNUM_RAM;
		src.mem_remote = far;
	} else if (remote) {
		src.mem_op = PERF_MEM_OP_LOAD;
		src.mem_lvl = PERF_MEM_LVL_REM_CCE2 | PERF_MEM_LVL_HIT;
		src.mem_lvl_num = PERF_MEM_LVLNUM_ANY_CACHE;
		src.mem_remote = PERF_MEM_REMOTE_REMOTE;
		src.mem_hops = PERF_MEM_HOPS_1;
	} else {
		src.mem_op = PERF_MEM_OP_LOAD;
		src.mem_lvl = PERF_MEM_LVL_L3 | PERF_MEM_LVL_HIT;
		src.mem_lvl_num = PERF_MEM_LVLNUM_L3;
	}
	if (model == ZEN4 && is_hitm(step))
		src.mem_snoop = PERF_MEM_SNOOP_HITM;
	if (step->kind == STEP_LOAD_LOCKED_HITM)
		src.mem_lock = PERF_MEM_LOCK_LOCKED;

	/* That driver fills in only the legacy level. */
	if (KERNEL_BEFORE(6, 5)) {
		src.mem_lvl_num = 0;
		src.mem_remote = 0;
		src.mem_hops = 0;
	}
	return src.val;
}

static void describe(struct perf_sample_data *data, struct perf_event *event,
		     const struct step *step)
{
	u64 wanted = event->attr.sample_type;
	u64 flags = wanted & (PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT_TYPE);
	bool timed = is_ibs() || code_of(event) == loads_code() ||
		     code_of(event) == EVENT_SAPPHIRE_STORES || code_of(event) == EVENT_ATOM_STORES;

	if (is_ibs() ? step->kind == STEP_ARITHMETIC : !event->attr.precise_ip)
		return;
	if (is_ibs() && !is_load(step))
		flags &= ~PERF_SAMPLE_WEIGHT_TYPE;

	if (flags & PERF_SAMPLE_ADDR)
		data->addr = step->addr;
	if (flags & PERF_SAMPLE_DATA_SRC)
		data->data_src.val = is_ibs() ? ibs_data_src(step) : pebs_data_src(event, step);
	if (flags & PERF_SAMPLE_WEIGHT_TYPE)
		data->weight.full = timed ? step->latency : 0;
	data->sample_flags |= flags;
}
