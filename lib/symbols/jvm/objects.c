// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "symbols/jvm/objects.h"

#define WORD sizeof(uint64_t)
/* How far before an access its object's header is looked for, if no register points to it. */
#define MAX_SEARCH_BYTES (16 << 10)
#define MAX_MONITOR_SIZE 512

struct range {
	uint64_t start;
	uint64_t size;
};

static struct range heap_of(struct hotspot *vm)
{
	uint64_t region = vm_get(vm, 0, "Universe::_collectedHeap") +
			  vm_entry(vm, "CollectedHeap::_reserved");

	/* ZGC maps its heap far above any address that a program's small numbers could be taken for. */
	if (vm->has_unbounded_heap)
		return (struct range){ UINT64_C(1) << 40, UINT64_C(1) << 46 };
	return (struct range){ vm_get(vm, region, "MemRegion::_start"),
			       vm_get(vm, region, "MemRegion::_word_size") * WORD };
}

static bool holds(struct range range, uint64_t address)
{
	return address - range.start < range.size;
}

static uint64_t widen_reference(struct hotspot *vm, uint32_t narrow)
{
	uint64_t base = vm_get(
		vm, 0,
		"CompressedOops::_base|CompressedOops::_narrow_oop._base|Universe::_narrow_oop._base");
	uint64_t shift = vm_get(
		vm, 0,
		"CompressedOops::_shift|CompressedOops::_narrow_oop._shift|Universe::_narrow_oop._shift");

	return narrow ? base + ((uint64_t)narrow << shift % 32) : 0;
}

static uint64_t widen_class(struct hotspot *vm, uint32_t narrow)
{
	uint64_t base = vm_get(
		vm, 0,
		"CompressedKlassPointers::_base|CompressedKlassPointers::_narrow_klass._base|Universe::_narrow_klass._base");
	uint64_t shift = vm_get(
		vm, 0,
		"CompressedKlassPointers::_shift|CompressedKlassPointers::_narrow_klass._shift|Universe::_narrow_klass._shift");

	return base + ((uint64_t)narrow << shift % 32);
}

uint64_t object_reference_at(struct hotspot *vm, uint64_t address)
{
	return vm->has_narrow_references ?
		       widen_reference(vm, vm_number(vm, address, sizeof(uint32_t))) :
		       vm_word(vm, address);
}

unsigned int object_header_size(const struct hotspot *vm)
{
	if (vm->has_compact_headers)
		return WORD;
	return WORD + (vm->has_narrow_classes ? sizeof(uint32_t) : WORD);
}

static uint64_t lock_bits_of(uint64_t mark)
{
	return mark & 3;
}

enum {
	LOCK_BITS_MONITOR = 2,
	/* The collector has moved the object, and left this behind. */
	LOCK_BITS_FORWARDED = 3,
};

static uint64_t class_address_of(struct hotspot *vm, uint64_t address)
{
	uint64_t mark = vm_word(vm, address), narrow;

	if (lock_bits_of(mark) == LOCK_BITS_FORWARDED)
		return 0;
	if (!vm->has_narrow_classes)
		return vm_word(vm, address + WORD);
	narrow = vm->has_compact_headers ? mark >> vm_entry(vm, "markWord::klass_shift") % 64 :
					   vm_number(vm, address + WORD, sizeof(uint32_t));
	return narrow ? widen_class(vm, narrow) : 0;
}

bool object_at(struct hotspot *vm, uint64_t address, struct java_object *object)
{
	const struct java_class *class =
		address % WORD ? NULL : class_at(vm, class_address_of(vm, address));

	if (!class)
		return false;
	*object = (struct java_object){ address, class->size, class };
	if (class->element_size) {
		uint64_t length = vm_number(vm, address + object_header_size(vm), sizeof(int32_t));

		object->size = round_up(class->size + length * class->element_size, WORD);
		return length <= INT32_MAX;
	}
	if (!strcmp(class->name, "java/lang/Class")) {
		object->mirrors = class_at(
			vm, vm_word(vm, address + vm_get(vm, 0, "java_lang_Class::_klass_offset")));
		object->size =
			WORD *
			vm_number(vm, address + vm_get(vm, 0, "java_lang_Class::_oop_size_offset"),
				  sizeof(int32_t));
	}
	return object->size;
}

bool object_mirror_of(struct hotspot *vm, const struct java_class *class,
		      struct java_object *mirror)
{
	return object_at(vm, vm_word(vm, vm_get(vm, class->address, "Klass::_java_mirror")),
			 mirror) &&
	       mirror->mirrors == class;
}

static void add_in_reach(struct hotspot *vm, struct range heap, uint64_t word,
			 struct java_addresses *addresses)
{
	uint64_t readings[] = { word, 0, 0 };

	if (vm->has_narrow_references) {
		readings[1] = widen_reference(vm, word);
		readings[2] = widen_reference(vm, word >> 32);
	}
	for (size_t i = 0; i < ARRAY_SIZE(readings); i++)
		if (holds(heap, readings[i]) && readings[i] % WORD == 0)
			*mw_vec_push(&addresses->list) = readings[i];
}

void objects_in_reach(struct hotspot *vm, const struct mw_jvm_question *question,
		      struct java_addresses *addresses)
{
	struct range heap = heap_of(vm);
	uint64_t word;

	for (unsigned int i = 0; i < MW_NR_REGISTERS; i++)
		add_in_reach(vm, heap, question->regs.value[i], addresses);
	for (size_t at = 0; at + WORD <= question->stack.size; at += WORD) {
		memcpy(&word, question->stack.bytes + at, WORD);
		add_in_reach(vm, heap, word, addresses);
	}
}

static bool covers(struct hotspot *vm, uint64_t start, uint64_t address, struct java_object *object)
{
	return start <= address && object_at(vm, start, object) && address - start < object->size;
}

/* Compiled code keeps a pointer to the start of each object that it uses, unless that is a constant. */
static bool find_object(struct hotspot *vm, const struct mw_jvm_question *question,
			struct java_object *object)
{
	uint64_t address = question->address, best = 0, start = address - address % WORD;
	struct java_addresses bases = {};

	objects_in_reach(vm, question, &bases);
	mw_vec_for_each(base, &bases.list)
		if (*base > best && covers(vm, *base, address, object))
			best = *base;
	mw_vec_free(&bases.list);
	if (best)
		return object_at(vm, best, object);
	for (; address - start < MAX_SEARCH_BYTES; start -= WORD)
		if (covers(vm, start, address, object))
			return true;
	return false;
}

static enum java_part part_at(const struct hotspot *vm, struct java_target *target, uint64_t offset)
{
	const struct java_object *object = &target->object;

	if (offset < WORD)
		return PART_HEADER;
	if (offset < object_header_size(vm))
		return PART_CLASS_WORD;
	if (object->class->element_size)
		return offset < object->class->size ? PART_LENGTH : PART_ELEMENT;
	if (object->mirrors)
		target->field = class_field_at(vm, object->mirrors, offset, true, &target->owner);
	else
		target->field = class_field_at(vm, object->class, offset, false, &target->owner);
	return target->field ? PART_FIELD : PART_UNKNOWN;
}

void target_in_heap(struct hotspot *vm, const struct mw_jvm_question *question,
		    struct java_target *target)
{
	struct java_target found = {};

	if (!holds(heap_of(vm), question->address) || !find_object(vm, question, &found.object))
		return;
	found.start = found.object.start;
	found.size = found.object.size;
	found.part = part_at(vm, &found, question->address - found.start);
	if (found.part)
		*target = found;
}

static struct range card_table_of(struct hotspot *vm)
{
	uint64_t barriers = vm_get(vm, 0, "BarrierSet::_barrier_set"), table;
	uint64_t kind = vm_get(vm, barriers + vm_entry(vm, "BarrierSet::_fake_rtti"),
			       "BarrierSet::FakeRtti::_concrete_tag");

	if (kind != vm_entry(vm, "BarrierSet::CardTableBarrierSet") &&
	    !(vm_has(vm, "BarrierSet::G1BarrierSet") &&
	      kind == vm_entry(vm, "BarrierSet::G1BarrierSet")))
		return (struct range){};
	table = vm_get(vm, barriers, "CardTableBarrierSet::_card_table");
	return (struct range){ vm_get(vm, table, "CardTable::_byte_map"),
			       vm_get(vm, table, "CardTable::_byte_map_size") };
}

/* A monitor points to its object, from JDK 15 on through a handle. The object's header points back. */
static bool is_monitor(struct hotspot *vm, uint64_t start, struct java_object *object)
{
	uint64_t address = vm_get(vm, start, "ObjectMonitor::_object"), mark;
	struct range heap = heap_of(vm);

	if (!holds(heap, address))
		address = vm_word(vm, address - address % WORD);
	mark = holds(heap, address) ? vm_word(vm, address) : 0;
	/* A compact header has no room for that pointer. */
	return lock_bits_of(mark) == LOCK_BITS_MONITOR &&
	       (vm->has_compact_headers || mark - LOCK_BITS_MONITOR == start) &&
	       object_at(vm, address, object);
}

void target_in_runtime(struct hotspot *vm, uint64_t address, struct java_target *target)
{
	uint64_t monitor_size = vm_entry(vm, "ObjectMonitor");
	struct range cards = card_table_of(vm);
	struct java_object object = {};

	if (holds(cards, address)) {
		*target = (struct java_target){ PART_CARD, cards.start, cards.size };
		return;
	}
	if (holds(heap_of(vm), address) || monitor_size > MAX_MONITOR_SIZE)
		return;
	if (vm_has(vm, "Klass::_secondary_super_cache"))
		object.class =
			class_at(vm, address - vm_entry(vm, "Klass::_secondary_super_cache"));
	if (object.class) {
		*target = (struct java_target){ PART_SUPER_CACHE, address, WORD, object };
		return;
	}
	for (uint64_t start = address - address % WORD; address - start < monitor_size;
	     start -= WORD) {
		if (is_monitor(vm, start, &object)) {
			*target = (struct java_target){ PART_MONITOR, start, monitor_size, object };
			return;
		}
	}
}
