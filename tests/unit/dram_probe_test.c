// SPDX-License-Identifier: GPL-2.0-only
/* The probing loop on simulated counters, and its huge pages on the real kernel. */
#include <errno.h>
#include <perfmon/pfmlib.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/hash.h"
#include "dram_maps.h"
#include "machine/dram_map/pool.h"
#include "machine/dram_map/probe.h"
#include "unit.h"

#define NR_PAGES 2048
#define NR_BOXES 6
#define LOAD_NS 200
#define NOBODY 65534

/* Two of the six have no memory. */
static const unsigned int box_of_channel[] = { 0, 1, 3, 4 };

/**
 * struct simulation - a machine
 * @upper: holds in place of @hidden from 10 GiB on
 * @noise: other reads of each candidate, for one of our loads; the first has three times as many
 * @spike_one_in: so often, some candidate takes a burst that is like ours
 * @deaf: from this component on, the counters miss our loads
 * @moving: the kernel moves some pages as soon as they are used
 */
static struct simulation {
	struct mw_dram_rig rig;
	const struct hidden_map *hidden;
	const struct hidden_map *upper;
	double noise;
	unsigned int spike_one_in;
	enum mw_dram_component deaf;
	bool moving;
	int refusal;
	bool moved[NR_PAGES];
	struct mw_dram_candidates candidates;
	uint64_t totals[NR_BOXES];
	uint64_t chance;
} machine;

static struct mw_dram_map map;
static struct mw_error error;

static uint64_t below(uint64_t limit)
{
	machine.chance = mw_hash(machine.chance, 1);
	return machine.chance % max(limit, 1);
}

/* Scattered over 16 GiB, and every tenth is not huge. */
static uint64_t locate(struct mw_dram_rig *rig, size_t page)
{
	if (page % 10 == 9)
		return 0;
	return (1 + mw_hash(machine.moved[page], page) % 8191) * MW_HUGE_PAGE_SIZE;
}

static int watch(struct mw_dram_rig *rig, const struct mw_dram_candidates *candidates,
		 struct mw_error *why)
{
	if (candidates->component != MW_COMPONENT_CHANNEL &&
	    (!rig->has_banks || candidates->count > MW_COUNTERS_PER_CHANNEL))
		return mw_fail(why, -EINVAL, "no such counters");
	machine.candidates = *candidates;
	return machine.refusal ? mw_fail(why, machine.refusal, "refused") : 0;
}

static int read_totals(struct mw_dram_rig *rig, uint64_t *totals, struct mw_error *why)
{
	memcpy(totals, machine.totals, machine.candidates.count * sizeof(*totals));
	return 0;
}

static void rest(struct mw_dram_rig *rig, uint64_t ns)
{
	for (unsigned int i = 0; i < machine.candidates.count; i++)
		machine.totals[i] += (uint64_t)(machine.noise * (i ? 1 : 3) * (double)ns / LOAD_NS *
						(double)(950 + below(100)) / 1000);
	if (machine.spike_one_in && !below(machine.spike_one_in))
		machine.totals[below(machine.candidates.count)] += below(6000);
}

static uint64_t load(struct mw_dram_rig *rig, size_t page, size_t offset, unsigned int count)
{
	const struct mw_dram_candidates *candidates = &machine.candidates;
	unsigned int place[MW_NR_COMPONENTS];
	const struct hidden_map *hidden;
	uint64_t address;

	machine.moved[page] = machine.moving && page % 7 == 0;
	address = locate(rig, page) + offset;
	hidden = machine.upper && address >= 10 * BIT(30) ? machine.upper : machine.hidden;
	for (size_t i = 0; i < MW_NR_COMPONENTS; i++)
		place[i] = index_of(hidden->masks[i], address);
	place[MW_COMPONENT_CHANNEL] = box_of_channel[place[MW_COMPONENT_CHANNEL]];

	if (candidates->component < machine.deaf &&
	    (candidates->component < MW_COMPONENT_RANK ||
	     candidates->channel == place[MW_COMPONENT_CHANNEL]) &&
	    (candidates->component < MW_COMPONENT_BANK ||
	     candidates->rank == place[MW_COMPONENT_RANK]) &&
	    place[candidates->component] - candidates->first < candidates->count)
		machine.totals[place[candidates->component] - candidates->first] += count;
	rest(rig, (uint64_t)count * LOAD_NS);
	return (uint64_t)count * LOAD_NS;
}

static void build(size_t which)
{
	machine = (struct simulation){
		.rig = { NR_PAGES, NR_BOXES, true, locate, watch, read_totals, load, rest },
		.hidden = &helms_maps[which],
		.noise = 2,
		.spike_one_in = 10,
		.deaf = MW_NR_COMPONENTS,
	};
}

static int probe(void)
{
	struct mw_dram_pairs pairs;
	int err = mw_dram_probe(&machine.rig, &pairs, &error);

	mw_dram_map_uninit(&map);
	if (!err)
		mw_dram_map_solve(&map, &pairs, 0);
	mw_vec_free(&pairs.list);
	return err;
}

static void check(const struct mw_dram_region *region, const struct hidden_map *hidden,
		  uint64_t may_be_unknown)
{
	ck_assert(region->solved);
	for (unsigned int bit = 0; bit < MW_INDEX_BITS; bit++) {
		ck_assert_uint_eq(region->functions[bit].used,
				  hidden->masks[region->component][bit]);
		ck_assert_uint_eq(region->functions[bit].unknown & ~may_be_unknown, 0);
	}
}

static void check_recovered(size_t nr_components)
{
	ck_assert_int_eq(probe(), 0);
	ck_assert_uint_eq(map.regions.count, nr_components);
	ck_assert_uint_le(map.contradictions.count, 2);
	mw_vec_for_each(region, &map.regions)
		check(region, machine.hidden, 0);
}

START_TEST(recovers_a_hidden_map_through_noise)
{
	build(_i);
	check_recovered(3);
}
END_TEST

START_TEST(drops_pages_that_moved)
{
	build(ARCTURUS);
	machine.moving = true;
	check_recovered(3);
}
END_TEST

START_TEST(finds_regions)
{
	build(ARCTURUS);
	machine.upper = &helms_maps[RIGEL];
	machine.rig.has_banks = false;
	ck_assert_int_eq(probe(), 0);
	ck_assert_uint_eq(map.regions.count, 2);
	check(&map.regions.items[0], machine.hidden, 0);
	check(&map.regions.items[1], machine.upper, BIT(33));
}
END_TEST

START_TEST(leaves_out_what_the_counters_do_not_show)
{
	build(SPICA);
	machine.rig.has_banks = false;
	check_recovered(1);
	build(SPICA);
	machine.deaf = MW_COMPONENT_BANK;
	check_recovered(2);
}
END_TEST

START_TEST(gives_up_with_a_reason)
{
	build(RIGEL);
	machine.deaf = MW_COMPONENT_CHANNEL;
	ck_assert_int_eq(probe(), -EAGAIN);
	ck_assert_ptr_nonnull(strstr(error.text, "stop other work"));
	build(RIGEL);
	machine.noise = 300;
	ck_assert_int_eq(probe(), -EAGAIN);
	build(RIGEL);
	machine.refusal = -EBUSY;
	ck_assert_int_eq(probe(), -EBUSY);
	ck_assert_str_eq(error.text, "refused");
}
END_TEST

/* Skylake-SP's. In libpfm 4.13, Haswell-EP's banks 12 to 15 differ from Intel's own list. */
static void check_event(unsigned int rank, unsigned int bank)
{
	char *mask = bank == MW_ALL_BANKS ? mw_strdup("ALLBANKS") : mw_format("BANK%u", bank);
	char *name = mw_format("skx_unc_imc0::UNC_M_RD_CAS_RANK%u:%s", rank, mask);
	uint64_t code = 0;
	pfm_pmu_encode_arg_t request = { &code, .size = sizeof(request), .count = 1 };

	ck_assert_msg(!pfm_get_os_event_encoding(name, PFM_PLM3, PFM_OS_NONE, &request), "%s",
		      name);
	ck_assert_uint_eq(mw_bank_event(rank, bank), code);
	free(name);
	free(mask);
}

START_TEST(bank_events_agree_with_libpfm)
{
	setenv("LIBPFM_ENCODE_INACTIVE", "1", 1);
	ck_assert_int_eq(pfm_initialize(), PFM_SUCCESS);
	for (unsigned int rank = 0; rank < MW_NR_RANKS; rank++)
		for (unsigned int bank = 0; bank <= MW_ALL_BANKS; bank++)
			check_event(rank, bank);
	pfm_terminate();
	for (const struct mw_controller_kind *kind = mw_controller_kinds; kind->name; kind++)
		ck_assert_int_eq(kind->counts_banks, !strncmp(kind->name, "Haswell", 7));
}
END_TEST

START_TEST(the_pool_locates_huge_pages_and_only_those)
{
	struct mw_pool pool;

	if (mw_pool_init(&pool, 4, &error))
		unit_skip("%s", error.text);
	ck_assert_uint_ne(mw_pool_locate(&pool, 0) | mw_pool_locate(&pool, 1) |
				  mw_pool_locate(&pool, 2) | mw_pool_locate(&pool, 3),
			  0);
	for (size_t page = 0; page < pool.nr_pages; page++) {
		ck_assert_uint_eq(mw_pool_locate(&pool, page) % MW_HUGE_PAGE_SIZE, 0);
		ck_assert(!madvise(mw_pool_page(&pool, page) + 8192, 4096, MADV_DONTNEED));
		ck_assert_uint_eq(mw_pool_locate(&pool, page), 0);
	}
	mw_pool_uninit(&pool);

	ck_assert(!prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0));
	ck_assert_int_eq(mw_pool_init(&pool, 1, &error), -ENOMEM);
	ck_assert_ptr_nonnull(strstr(error.text, "no huge pages"));
}
END_TEST

START_TEST(the_pool_asks_for_root)
{
	struct mw_pool pool;

	if (!geteuid() && setuid(NOBODY))
		unit_skip("cannot stop being root");
	prctl(PR_SET_DUMPABLE, 1, 0, 0, 0);
	ck_assert_int_eq(mw_pool_init(&pool, 1, &error), -EPERM);
	ck_assert_ptr_nonnull(strstr(error.text, "use sudo"));
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, recovers_a_hidden_map_through_noise, 0, ARRAY_SIZE(helms_maps));
	tcase_add_test(tests, drops_pages_that_moved);
	tcase_add_test(tests, finds_regions);
	tcase_add_test(tests, leaves_out_what_the_counters_do_not_show);
	tcase_add_test(tests, gives_up_with_a_reason);
	tcase_add_test(tests, bank_events_agree_with_libpfm);
	tcase_add_test(tests, the_pool_locates_huge_pages_and_only_those);
	tcase_add_test(tests, the_pool_asks_for_root);
}
