// SPDX-License-Identifier: GPL-2.0-only
#include "base/hash.h"
#include "dram_maps.h"
#include "unit.h"

#define NR_ADDRESSES 400
#define NR_SEEDS 100
#define MIB BIT(20)
#define GIB BIT(30)

static struct mw_dram_pairs pairs;
static struct mw_dram_map map;
static uint64_t chance;

static uint64_t below(uint64_t limit)
{
	chance = mw_hash(chance, 1);
	return chance % limit;
}

static void begin(uint64_t seed)
{
	chance = seed;
	mw_vec_free(&pairs.list);
	mw_dram_map_uninit(&map);
}

static void add(enum mw_dram_component component, uint64_t address, unsigned int index)
{
	struct mw_dram_pair pair = { address, component, index, pairs.list.count + 1 };

	*mw_vec_push(&pairs.list) = pair;
}

static void scatter(const uint64_t *masks, uint64_t start, uint64_t end, size_t count)
{
	while (count--) {
		uint64_t address = start + below(end - start);

		add(MW_COMPONENT_CHANNEL, address, index_of(masks, address));
	}
}

static const struct mw_dram_region *solve(size_t nr_regions, size_t nr_contradictions)
{
	mw_dram_map_solve(&map, &pairs, MW_ANY_SOCKET);
	ck_assert_uint_eq(map.regions.count, nr_regions);
	ck_assert_uint_eq(map.contradictions.count, nr_contradictions);
	return map.regions.items;
}

/* The bits that are not @unknown must be known, and right. */
static void check(const struct mw_dram_region *region, const uint64_t *masks, uint64_t unknown)
{
	unsigned int bit = 0;

	ck_assert(region->solved);
	for (; masks[bit]; bit++) {
		ck_assert_uint_eq(region->functions[bit].unknown, unknown);
		ck_assert_uint_eq(region->functions[bit].used, masks[bit] & ~unknown);
	}
	ck_assert_uint_eq(region->nr_functions, bit);
}

static void invent(uint64_t *masks, unsigned int count, unsigned int width)
{
	for (unsigned int bit = 0; bit < count; bit++)
		masks[bit] = (below(BIT(width)) | BIT(6 + bit)) & -BIT(6);
	masks[count] = 0;
}

/* As he chose them: a random address, and those one bit apart from it within its huge page. */
START_TEST(helms_tables)
{
	const struct hidden_map *hidden = &helms_maps[_i];
	uint64_t base = 0;

	begin(_i);
	for (size_t i = 0; i < NR_ADDRESSES; i++) {
		uint64_t address = base ^ BIT(5 + i % 16);

		if (i % 16 == 0)
			address = base = below(20 * GIB) & -BIT(6);
		for (size_t part = MW_COMPONENT_CHANNEL; part < MW_NR_COMPONENTS; part++)
			add(part, address, index_of(hidden->masks[part], address));
	}
	solve(4, 0);
	mw_vec_for_each(region, &map.regions)
		check(region, hidden->masks[region->component], 0);
}
END_TEST

START_TEST(a_corrupted_sample_is_flagged_wherever_it_is)
{
	const uint64_t *masks = helms_maps[ARCTURUS].masks[MW_COMPONENT_CHANNEL];

	for (unsigned int line = 1; line <= NR_ADDRESSES; line++) {
		begin(1);
		scatter(masks, 0, 32 * GIB, NR_ADDRESSES);
		pairs.list.items[line - 1].index ^= 2;
		check(solve(1, 1), masks, 0);
		ck_assert_uint_eq(map.contradictions.items->pair.line, line);
		ck_assert_uint_eq(map.contradictions.items->expected,
				  map.contradictions.items->pair.index ^ 2);
	}
}
END_TEST

START_TEST(random_functions_with_wrong_samples)
{
	for (unsigned int seed = 0; seed < NR_SEEDS; seed++) {
		unsigned int count = 1 + seed % 5, width = 24 + seed % 17, inverted, nr_wrong;
		const struct mw_dram_region *region;
		uint64_t masks[MW_INDEX_BITS + 1];

		begin(seed);
		invent(masks, count, width);
		inverted = below(BIT(count));
		nr_wrong = below(NR_ADDRESSES / 20);
		scatter(masks, 0, BIT(width), NR_ADDRESSES);
		mw_vec_for_each(pair, &pairs.list)
			pair->index ^= inverted ^ (pair->line > nr_wrong ? 0 : BIT(below(count)));
		region = solve(1, nr_wrong);
		check(region, masks, 0);
		for (unsigned int bit = 0; bit < count; bit++)
			ck_assert_uint_eq(region->functions[bit].inverted, inverted >> bit & 1);
		mw_vec_for_each(contradiction, &map.contradictions)
			ck_assert_uint_le(contradiction->pair.line, nr_wrong);
	}
}
END_TEST

START_TEST(too_few_samples_leave_bits_unknown_but_none_wrong)
{
	for (unsigned int seed = 0; seed < NR_SEEDS; seed++) {
		const struct mw_dram_function *function;
		uint64_t masks[2];

		begin(seed);
		invent(masks, 1, 20);
		scatter(masks, BIT(19), BIT(20), 1 + seed % 13);
		function = solve(1, 0)->functions;
		ck_assert_uint_ne(function->unknown, 0);
		ck_assert_uint_eq(function->used, masks[0] & ~function->unknown);
	}
}
END_TEST

START_TEST(bits_that_never_move_or_move_together_are_unknown)
{
	const uint64_t masks[] = { BIT(7) | BIT(9) | BIT(12) | BIT(20), 0 };

	begin(0);
	for (size_t i = 0; i < NR_ADDRESSES; i++) {
		uint64_t address = (below(GIB) | BIT(9)) & ~(BIT(10) | BIT(13));

		address |= (address & BIT(12)) << 1;
		add(MW_COMPONENT_RANK, address, index_of(masks, address));
	}
	check(solve(1, 0), masks, BIT(9) | BIT(10) | BIT(12) | BIT(13));
}
END_TEST

START_TEST(a_tied_vote_leaves_its_bit_unknown)
{
	const uint64_t masks[] = { BIT(8), 0 };

	begin(0);
	scatter(masks, 0, MIB, 100);
	add(MW_COMPONENT_CHANNEL, MIB, 0);
	add(MW_COMPONENT_CHANNEL, MIB, 1);
	check(solve(1, 1), masks, MIB);
}
END_TEST

/* The channels of the first controller in his table 6.4. */
START_TEST(helms_regions)
{
	const uint64_t low[] = { BIT(8) | EVEN_12_TO_26, 0 },
		       high[] = { BIT(7) | EVEN_12_TO_20, 0 };
	const struct mw_dram_region *regions;

	begin(0);
	scatter(low, 1984 * MIB, 198592 * MIB, 270);
	scatter(high, 198592 * MIB, 296896 * MIB, 130);
	regions = solve(2, 0);
	check(&regions[0], low, 0);
	check(&regions[1], high, BIT(36) | BIT(37) | BIT(38));
	ck_assert_uint_lt(regions[0].last, 198592 * MIB);
	ck_assert_uint_ge(regions[0].nr_pairs, 260);
	ck_assert_uint_eq(regions[1].nr_pairs, 130);
}
END_TEST

/* Limits at powers of two are the hard ones: a new bit can explain one sample of the next region. */
START_TEST(random_regions)
{
	for (unsigned int seed = 0; seed < NR_SEEDS; seed++) {
		uint64_t masks[4][MW_INDEX_BITS + 1], size = seed % 2 ? 4 * GIB : 3000 * MIB;
		unsigned int count = 2 + seed % 3;

		begin(seed);
		for (unsigned int i = 0; i < count; i++) {
			invent(masks[i], 1 + below(3), 28);
			scatter(masks[i], i * size, (i + 1) * size, 100 + below(200));
		}
		solve(count, 0);
		for (unsigned int i = 0; i < count; i++) {
			const struct mw_dram_region *region = &map.regions.items[i];

			check(region, masks[i], region->functions->unknown & -GIB);
			ck_assert_uint_eq(region->last / size, i);
		}
	}
}
END_TEST

START_TEST(three_channels_in_turn_are_no_xor)
{
	const uint64_t masks[] = { BIT(8), 0 };
	const struct mw_dram_region *regions;

	begin(0);
	for (size_t i = 0; i < NR_ADDRESSES; i++) {
		uint64_t address = below(6 * GIB);

		add(MW_COMPONENT_CHANNEL, address, address / 256 % 3);
	}
	scatter(masks, 6 * GIB, 8 * GIB, NR_ADDRESSES);
	mw_dram_map_solve(&map, &pairs, MW_ANY_SOCKET);
	regions = map.regions.items;
	ck_assert_uint_eq(map.regions.count, 2);
	ck_assert(!regions[0].solved && !regions[0].functions->used);
	ck_assert(regions[1].solved);
	ck_assert_uint_eq(regions[1].functions->used, BIT(8));
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, helms_tables, 0, ARRAY_SIZE(helms_maps));
	tcase_add_test(tests, a_corrupted_sample_is_flagged_wherever_it_is);
	tcase_add_test(tests, random_functions_with_wrong_samples);
	tcase_add_test(tests, too_few_samples_leave_bits_unknown_but_none_wrong);
	tcase_add_test(tests, bits_that_never_move_or_move_together_are_unknown);
	tcase_add_test(tests, a_tied_vote_leaves_its_bit_unknown);
	tcase_add_test(tests, helms_regions);
	tcase_add_test(tests, random_regions);
	tcase_add_test(tests, three_channels_in_turn_are_no_xor);
}
