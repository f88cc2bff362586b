// SPDX-License-Identifier: GPL-2.0-only
/* Each kind of instruction that can be redirected does the same translated as where it was. */
#include <signal.h>

#include "rig.h"
#include "unit.h"

#define NONE (-1)
#define RELATIVE (-2)
#define MAX_DRAWS 64
#define NR_ROUNDS 1

enum encoding {
	LEGACY,
	VEX,
	EVEX
};

/* @prefix is an index into legacy_prefixes, whose first four are in the order of VEX's field. */
struct kind {
	enum encoding encoding;
	unsigned int map, opcode, prefix, wide, length, broadcast, reg;
	unsigned int second, mask, zeroes;
	uint64_t key;
};

struct address {
	int base, index;
	unsigned int shift, displacement_size;
	int32_t displacement;
};

/* @start has the registers that make it use the bytes at @offset in the home page. */
struct trial {
	uint8_t bytes[32];
	struct zydis_view view;
	struct mw_access_form form;
	struct address address;
	int offset;
	bool spans;
	struct state start;
};

static const char *const legacy_prefixes[] = { "",	   "\x66",     "\xf3",
					       "\xf2",	   "\xf0",     "\x66\xf0",
					       "\x66\xf2", "\x66\xf3", "\xf2\xf0" };

static uint8_t *spell_opcode(uint8_t *at, const struct kind *kind, const struct address *address)
{
	static const char *const escapes[] = { "", "\x0f", "\x0f\x38", "\x0f\x3a" };
	unsigned int high =
		(kind->reg & 8) >> 1 | (address->index >= 8) << 1 | (address->base >= 8);
	unsigned int middle = kind->wide << 7 | (~kind->second & 15) << 3 | kind->prefix;

	if (kind->encoding == LEGACY) {
		at = (uint8_t *)stpcpy((char *)at, legacy_prefixes[kind->prefix]);
		if (high || kind->wide || kind->zeroes)
			*at++ = 0x40 | kind->wide << 3 | high;
		at = (uint8_t *)stpcpy((char *)at, escapes[kind->map]);
	} else if (kind->encoding == VEX) {
		*at++ = 0xc4;
		*at++ = ~high << 5 | kind->map;
		*at++ = middle | kind->length << 2;
	} else {
		*at++ = 0x62;
		*at++ = ~high << 5 | (~kind->reg & 16) | kind->map;
		*at++ = middle | 4;
		*at++ = kind->zeroes << 7 | kind->length << 5 | kind->broadcast << 4 |
			(~kind->second & 16) >> 1 | kind->mask;
	}
	*at++ = kind->opcode;
	return at;
}

/* What follows in @bytes serves as the immediate. False if it is no instruction with that address. */
static bool spell(struct trial *trial, const struct kind *kind)
{
	const struct address *address = &trial->address;
	uint8_t *at = spell_opcode(trial->bytes, kind, address);
	unsigned int mode = address->base < 0 ? 0 : (address->displacement_size + 2) / 3;
	unsigned int start = at - trial->bytes, first = mode << 6 | (kind->reg & 7) << 3;

	/* These four moves have a whole address in the place of ModRM. */
	if (kind->encoding == LEGACY && !kind->map && kind->opcode >> 2 == 0xa0 >> 2) {
		memcpy(at, &(int64_t){ address->displacement }, sizeof(int64_t));
		return address->base == NONE && address->index == NONE &&
		       x86_view_bytes(trial->bytes, sizeof(trial->bytes), &trial->view);
	}
	if (address->base == RELATIVE) {
		*at++ = first | RBP;
	} else if (address->base >= 0 && address->index == NONE && address->base % 8 != RSP) {
		*at++ = first | address->base % 8;
	} else {
		*at++ = first | RSP;
		*at++ = address->shift << 6 | (address->index < 0 ? RSP : address->index % 8) << 3 |
			(address->base < 0 ? RBP : address->base % 8);
	}
	memcpy(at, &address->displacement, address->displacement_size);
	return x86_view_bytes(trial->bytes, sizeof(trial->bytes), &trial->view) &&
	       trial->view.instruction.raw.modrm.offset == start &&
	       (int)trial->view.instruction.opcode_map == (int)kind->map &&
	       (kind->encoding != LEGACY || !(trial->view.instruction.attributes &
					      (ZYDIS_ATTRIB_HAS_VEX | ZYDIS_ATTRIB_HAS_EVEX)));
}

static bool is_locked(const struct trial *trial)
{
	return trial->view.instruction.attributes & ZYDIS_ATTRIB_HAS_LOCK ||
	       trial->view.instruction.mnemonic == ZYDIS_MNEMONIC_XCHG;
}

/* 0 if it cannot be redirected. */
static uint64_t key_of(struct trial *trial, const struct kind *kind)
{
	const ZydisDecodedInstruction *instruction = &trial->view.instruction;
	struct mw_text text = { rig.text.start, sizeof(trial->bytes), trial->bytes };

	if (!spell(trial, kind) || !mw_arch_access_form(&text, text.start, &trial->form))
		return 0;
	return (uint64_t)instruction->mnemonic << 40 | (uint64_t)instruction->operand_width << 32 |
	       trial->form.size << 24 | kind->opcode << 16 | kind->encoding << 8 |
	       kind->length << 2 | kind->broadcast << 1 | is_locked(trial);
}

struct kinds {
	MW_DECLARE_VEC(struct kind) list;
	struct mw_table seen;
};

static void sweep_opcodes(struct kinds *kinds, struct kind kind)
{
	static struct trial trial = { .address = { NONE, NONE, .displacement_size = 4 } };

	for (kind.opcode = 0; kind.opcode < 256; kind.opcode++) {
		for (kind.reg = 0; kind.reg < 8; kind.reg++) {
			kind.key = key_of(&trial, &kind);
			if (!kind.key || mw_table_get(&kinds->seen, kind.key))
				continue;
			mw_table_set(&kinds->seen, kind.key, kinds);
			*mw_vec_push(&kinds->list) = kind;
		}
	}
}

static unsigned int take_digit(unsigned int *number, unsigned int base)
{
	unsigned int digit = *number % base;

	*number /= base;
	return digit;
}

static void sweep(struct kinds *kinds, enum encoding encoding)
{
	for (unsigned int i = 0;; i++) {
		struct kind kind = { encoding };
		unsigned int rest = i;

		kind.map = take_digit(&rest, encoding == EVEX ? 7 : 4);
		kind.prefix =
			take_digit(&rest, encoding == LEGACY ? ARRAY_SIZE(legacy_prefixes) : 4);
		kind.wide = take_digit(&rest, 2);
		kind.length = take_digit(&rest, encoding + 1);
		kind.broadcast = take_digit(&rest, encoding == EVEX ? 2 : 1);
		if (rest)
			break;
		if (encoding == LEGACY || kind.map % 4)
			sweep_opcodes(kinds, kind);
	}
	mw_table_free(&kinds->seen);
}

/* The first registers are the likeliest to be the translator's, or an operand. */
static int random_register(void)
{
	int number = (int)rig_below(rig_below(2) ? RSP : NR_REGISTERS);

	return number == RSP ? RAX : number;
}

static struct address random_address(void)
{
	static const unsigned int sizes[] = { 0, 1, 4 };
	struct address address = { random_register(), rig_below(2) ? random_register() : NONE,
				   rig_below(4), sizes[rig_below(3)], (int32_t)rig_random() };

	if (!rig_below(3))
		address.base = address.index == NONE && rig_below(2) ? RELATIVE : NONE;
	if (address.base < 0 || address.base % 8 == RBP || address.base == address.index)
		address.displacement_size = 4;
	return address;
}

static void draw_instruction(struct trial *trial, struct kind *kind)
{
	const struct kind first = *kind;

	do {
		*kind = first;
		kind->reg = rig_below(4) ? rig_below(rig_below(2) ? 8 : 32) : first.reg;
		kind->second = rig_below(2) ? rig_below(32) : 0;
		kind->mask = rig_below(2) ? rig_below(8) : 0;
		kind->zeroes = !rig_below(3);
		trial->address = random_address();
		memset(trial->bytes, (int)rig_below(rig_below(2) ? 256 : 3), sizeof(trial->bytes));
	} while (key_of(trial, kind) != first.key);
}

/* The group has just the bytes that the instruction is said to use, or one less if it @spans. */
static void place(struct trial *trial, bool spans)
{
	int size = (int)trial->form.size, end;
	unsigned int group = rig_below(RIG_NR_GROUPS);
	/* Some machines punish a locked access that crosses lines. */
	bool is_aligned = is_locked(trial) || rig_below(4);

	trial->spans = spans && size > 1;
	trial->offset = (int)(1 + rig_below(62)) * 64 + (is_aligned ? 0 : (int)rig_below(64));
	end = trial->offset + size - trial->spans;
	if (!is_aligned && rig_below(2)) {
		trial->offset = rig_below(2) ? -trial->spans : PAGE - size + trial->spans;
		end = trial->offset + size;
	}
	rig_group_from(0, (group + 1) % RIG_NR_GROUPS);
	rig_group_from(max(trial->offset, 0), group);
	if (end < PAGE)
		rig_group_from(end, (group + 2) % RIG_NR_GROUPS);
}

static void aim(struct trial *trial, const struct kind *kind)
{
	struct address *address = &trial->address;
	uint64_t *registers = trial->start.registers, rest = rig.home + trial->offset;
	bool has_free_base = address->base >= 0 && address->base != address->index;

	if (address->index >= 0 && !has_free_base)
		registers[address->index] = (int16_t)registers[address->index];
	if (address->index >= 0)
		rest -= registers[address->index] << address->shift;
	if (has_free_base) {
		registers[address->base] = rest - trial->form.displacement;
		return;
	}
	if (address->base == RELATIVE)
		rest -= rig.text.start + trial->view.instruction.length;
	else if (address->base >= 0)
		rest -= registers[address->base];
	address->displacement = (int32_t)rest;
	if (key_of(trial, kind) != kind->key)
		ck_abort_msg("the displacement has changed the instruction");
}

enum routine {
	NO_ROUTINE,
	SAME_REGISTERS,
	OTHER_REGISTERS,
	MOVING_REGISTER
};

static const struct path {
	const char *name;
	bool kills_flags;
	enum routine routine;
	bool records, counts, spans;
} paths[] = {
	{ "look-up with live flags" },
	{ "look-up with dead flags", true },
	{ "own routine", true, SAME_REGISTERS },
	{ "another's routine", true, OTHER_REGISTERS },
	{ "moving routine", true, MOVING_REGISTER },
	{ "recording", .records = true },
	{ "counting", false, SAME_REGISTERS, .counts = true },
	{ "spanning look-up", .spans = true },
	{ "spanning routine", true, MOVING_REGISTER, .spans = true },
};

static uint64_t value_of(const struct trial *trial, int number)
{
	return number < 0 ? 0 : trial->start.registers[number];
}

static void load(const struct trial *trial, const struct path *path)
{
	static const uint8_t compare_rax_and_rcx[] = { 0x48, 0x39, 0xc8 };
	struct mw_routine routine = { rig.text.start, value_of(trial, trial->address.base),
				      value_of(trial, trial->address.index) };
	bool takes_base = trial->address.index < 0 || (trial->address.base >= 0 && rig_below(2));
	uint64_t *value = takes_base ? &routine.base : &routine.index;
	uint8_t code[32], *end = mempcpy(code, trial->bytes, trial->view.instruction.length);

	if (path->kills_flags)
		end = mempcpy(end, compare_rax_and_rcx, sizeof(compare_rax_and_rcx));
	rig_load(code, end - code);
	*mw_vec_push(&rig.layout.accesses) = (struct mw_hot_access){ rig.text.start, 1, true };
	if (path->routine == OTHER_REGISTERS)
		*value += rig_below(2) ? 64 : -64;
	if (path->routine == MOVING_REGISTER) {
		routine.moving = takes_base ? MW_BASE_MOVES : MW_INDEX_MOVES;
		routine.nr_samples = MW_MAX_ZONES;
		for (int i = 0; i < MW_MAX_ZONES; i++)
			routine.samples[i] =
				*value + (rig_below(2) ? rig_below(3) : rig_below(129) - 63L) - 1;
	}
	if (path->routine) {
		struct mw_routines *routines = mw_vec_push(&rig.layout.threads);

		*mw_vec_push(&routines->list) = routine;
	}
}

static bool is_masked(const struct trial *trial)
{
	const ZydisDecodedInstruction *instruction = &trial->view.instruction;

	return instruction->avx.mask.reg > ZYDIS_REGISTER_K0 ||
	       strstr(ZydisMnemonicGetString(instruction->mnemonic), "maskmov");
}

/* Takes the sightings away. */
static bool was_sighted(const struct trial *trial)
{
	bool found = false;

	for (size_t i = 0; i < ARRAY_SIZE(rig.arena->sightings) && !found; i++) {
		struct mw_sighting *sighting = &rig.arena->sightings[i];

		if (!sighting->mark)
			continue;
		found = sighting->mark == sighting->mark_again &&
			sighting->instruction == rig.text.start &&
			sighting->base + sighting->index * trial->form.scale +
					trial->form.displacement ==
				rig.home + trial->offset;
		sighting->mark = 0;
	}
	return found;
}

static const char *fault_of(const struct trial *trial, const struct path *path,
			    const struct state *wanted, uint64_t entry,
			    enum mw_code_version version)
{
	bool is_on = version == MW_CODE_ON;
	static struct state got;

	got = trial->start;
	got.at = entry;
	rig_run(&got, version);
	if (got.signal && (!rig_send_back(&got) || got.at != wanted->at))
		return "the place of the signal";
	if (path->records && is_on && !was_sighted(trial))
		return "the sighting";
	if (path->counts && rig_take_passes() != (!got.signal && version != MW_CODE_LEAVING))
		return "the count";
	if (is_on && rig.nr_rollbacks != trial->spans &&
	    !(trial->spans && (got.signal || is_masked(trial))))
		return "the use of the home page";
	return rig_difference(&got, wanted, got.signal ? X86_STATUS_FLAGS : 0);
}

static unsigned int nr_faults;

static void report(const struct trial *trial, const struct path *path, int version,
		   const char *fault)
{
	if (nr_faults++ >= 40)
		return;
	printf("%s (", ZydisMnemonicGetString(trial->view.instruction.mnemonic));
	for (int i = 0; i < trial->view.instruction.length; i++)
		printf("%02x", trial->bytes[i]);
	printf(") at %d, %s, version %d: %s differs\n", trial->offset, path->name, version, fault);
	fflush(stdout);
}

/* Draws until the original runs through, and gives its signal if it never does. */
static int try_path(const struct kind *first, const struct path *path)
{
	static struct trial trial;
	static struct state wanted;

	for (int draw = 0; draw < MAX_DRAWS; draw++) {
		struct kind kind = *first;
		uint64_t entry;

		draw_instruction(&trial, &kind);
		place(&trial, path->spans);
		rig_randomise(&trial.start);
		aim(&trial, &kind);
		load(&trial, path);
		wanted = trial.start;
		rig_run(&wanted, MW_CODE_OFF);
		if (wanted.signal == SIGILL)
			break;
		if (wanted.signal && draw)
			continue;
		entry = rig_translate(path->records, path->counts);
		for (int version = 0; version < MW_NR_CODE_VERSIONS; version++) {
			const char *fault;

			/* The other versions hardly depend on the path. */
			if (version != MW_CODE_ON && !path->counts && path != paths)
				continue;
			fault = fault_of(&trial, path, &wanted, entry, version);
			if (fault)
				report(&trial, path, version, fault);
		}
		if (!wanted.signal)
			break;
	}
	return wanted.signal;
}

START_TEST(each_kind_does_the_same_on_each_path)
{
	static const char *const names[] = { "legacy", "VEX", "EVEX" };
	static const size_t at_least[] = { 1300, 1200, 2900 };
	unsigned int nr_lacking = 0, nr_faulting = 0, nr_run = 0;
	struct kinds kinds = {};

	rig_init();
	sweep(&kinds, _i);
	mw_vec_for_each(kind, &kinds.list) {
		int signal = 0;
		bool has_run = true;

		for (size_t i = 0; i < NR_ROUNDS * ARRAY_SIZE(paths) && signal != SIGILL; i++) {
			signal = try_path(kind, &paths[i % ARRAY_SIZE(paths)]);
			has_run &= !signal;
		}
		nr_run += has_run;
		nr_lacking += signal == SIGILL;
		nr_faulting += !has_run && signal != SIGILL;
	}
	printf("          %s: %u kinds ran, %u only faulted on some path, this CPU lacks %u\n",
	       names[_i], nr_run, nr_faulting, nr_lacking);
	fflush(stdout);
	ck_assert_uint_eq(nr_faults, 0);
	ck_assert_uint_ge(kinds.list.count, at_least[_i]);
	ck_assert_uint_le(nr_faulting, 20);
	mw_vec_free(&kinds.list);
	if (!nr_run)
		unit_skip("this CPU has no %s instructions", names[_i]);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, each_kind_does_the_same_on_each_path, LEGACY, EVEX + 1);
}
