// SPDX-License-Identifier: GPL-2.0-only
#include <endian.h>

#include "symbols/jvm/methods.h"

#define ACCESS_SYNCHRONIZED 0x20
#define MAX_METHODS 1024
#define SIZES_A_ROW 16
#define LINE_ESCAPE 0xff

/* From the JVM's specification, and from FAST_GETFIELD on those into which HotSpot rewrites them. */
enum {
	IALOAD = 46,
	SALOAD = 53,
	IASTORE = 79,
	SASTORE = 86,
	IINC = 132,
	IFEQ = 153,
	GOTO = 167,
	TABLESWITCH = 170,
	LOOKUPSWITCH = 171,
	GETSTATIC = 178,
	PUTSTATIC = 179,
	GETFIELD = 180,
	PUTFIELD = 181,
	INVOKEVIRTUAL = 182,
	INVOKEINTERFACE = 185,
	ARRAYLENGTH = 190,
	CHECKCAST = 192,
	INSTANCEOF = 193,
	MONITORENTER = 194,
	MONITOREXIT = 195,
	WIDE = 196,
	IFNULL = 198,
	IFNONNULL = 199,
	FAST_GETFIELD = 203,
	FAST_PUTFIELD = 211,
	LAST_FAST_PUTFIELD = 219,
	FAST_INVOKEVFINAL = 227,
	FAST_LINEARSWITCH = 228,
	FAST_BINARYSWITCH = 229,
	INVOKEHANDLE = 233,
	NOFAST_GETFIELD = 234,
	NOFAST_PUTFIELD = 235,
};

/*
 * The size of each bytecode; 0 where it varies, or for a debugger's breakpoint, which hides another. One
 * that stands for several in a row has the size of the first, since the others stay in place.
 */
static const char sizes[][SIZES_A_ROW + 1] = {
	"1111111111111111", "2323322222111111", "1111111111111111", "1111112222211111",
	"1111111111111111", "1111111111111111", "1111111111111111", "1111111111111111",
	"1111311111111111", "1111111113333333", "3333333332001111", "1133333335532311",
	"3311043355033333", "3333333333331111", "2223002313331200",
};

bool method_at(struct hotspot *vm, uint64_t address, struct java_method *method)
{
	*method = (struct java_method){ address };
	method->body = vm_get(vm, address, "Method::_constMethod");
	method->constants = vm_get(vm, method->body, "ConstMethod::_constants");
	method->class = class_at(vm, vm_get(vm, method->constants, "ConstantPool::_pool_holder"));
	method->code = method->body + vm_entry(vm, "ConstMethod");
	method->code_size = (uint16_t)vm_get(vm, method->body, "ConstMethod::_code_size");
	return method->class && method->class->constants;
}

static uint64_t symbol_of(struct hotspot *vm, const struct java_method *method, const char *index)
{
	return constant_at(vm, method->constants, vm_get(vm, method->body, index));
}

char *method_name(struct hotspot *vm, const struct java_method *method, char name[MAX_SYMBOL])
{
	return symbol_text(vm, symbol_of(vm, method, "ConstMethod::_name_index"), name);
}

bool method_is_synchronized(struct hotspot *vm, const struct java_method *method)
{
	return vm_get(vm, method->address, "Method::_access_flags") & ACCESS_SYNCHRONIZED;
}

static uint32_t packed_difference(struct hotspot *vm, uint64_t *address)
{
	uint32_t number = vm_packed(vm, address);

	return number >> 1 ^ -(number & 1);
}

/* The table follows the bytecode. Each entry is the step from the one before, mostly in one byte. */
unsigned int method_line(struct hotspot *vm, const struct java_method *method, int index)
{
	uint32_t start = 0, line = 0, best_start = 0, best = 0;
	uint64_t at = method->code + method->code_size;

	if (index < 0 ||
	    !(vm_get(vm, method->body, "ConstMethod::_flags|ConstMethod::_flags._flags") &
	      vm_entry(
		      vm,
		      "ConstMethod::_has_linenumber_table|ConstMethodFlags::_misc_has_linenumber_table")))
		return 0;
	for (unsigned int i = 0; i <= method->code_size; i++) {
		unsigned int byte = vm_number(vm, at++, 1);

		if (!byte)
			break;
		start += byte == LINE_ESCAPE ? packed_difference(vm, &at) : byte >> 3;
		line += byte == LINE_ESCAPE ? packed_difference(vm, &at) : byte & 7;
		if (start <= (uint32_t)index && start >= best_start) {
			best_start = start;
			best = line;
		}
	}
	return (uint16_t)best;
}

static uint32_t operand(struct hotspot *vm, uint64_t address)
{
	return be32toh(vm_number(vm, address, sizeof(uint32_t)));
}

static uint64_t size_of(struct hotspot *vm, const struct java_method *method, unsigned int index,
			unsigned int code)
{
	uint64_t table = round_up(index + 1, 4), at = method->code + table;

	switch (code) {
	case WIDE:
		return vm_number(vm, method->code + index + 1, 1) == IINC ? 6 : 4;
	case TABLESWITCH:
		return table - index + 16 +
		       4 * (uint64_t)(operand(vm, at + 8) - operand(vm, at + 4));
	case LOOKUPSWITCH:
	case FAST_LINEARSWITCH:
	case FAST_BINARYSWITCH:
		return table - index + 8 + 8 * (uint64_t)operand(vm, at + 4);
	default:
		return code / SIZES_A_ROW < ARRAY_SIZE(sizes) ?
			       sizes[code / SIZES_A_ROW][code % SIZES_A_ROW] - '0' :
			       0;
	}
}

/* HotSpot has replaced the index into the constant pool by one into a cache, whose entry has the former. */
static uint16_t original_index(struct hotspot *vm, const struct java_method *method, bool is_field,
			       uint64_t index)
{
	uint64_t cache = vm_get(vm, method->constants, "ConstantPool::_cache");

	if (is_field && vm_has(vm, "ResolvedFieldEntry"))
		return vm_get(vm,
			      vm_get(vm, cache, "ConstantPoolCache::_resolved_field_entries") +
				      vm_entry(vm, "Array<ResolvedFieldEntry>::_data") +
				      index * vm_entry(vm, "ResolvedFieldEntry"),
			      "ResolvedFieldEntry::_cpool_index");
	if (!is_field && vm_has(vm, "ResolvedMethodEntry"))
		return vm_get(vm,
			      vm_get(vm, cache, "ConstantPoolCache::_resolved_method_entries") +
				      vm_entry(vm, "Array<ResolvedMethodEntry>::_data") +
				      index * vm_entry(vm, "ResolvedMethodEntry"),
			      "ResolvedMethodEntry::_cpool_index");
	return vm_get(vm,
		      cache + vm_entry(vm, "ConstantPoolCache") +
			      index * vm_entry(vm, "ConstantPoolCacheEntry"),
		      "ConstantPoolCacheEntry::_indices");
}

/* Such an entry of the constant pool holds two indexes of others. */
static void read_reference(struct hotspot *vm, const struct java_method *method,
			   struct java_step *step)
{
	uint64_t cached = vm_number(vm, method->code + step->index + 1, sizeof(uint16_t));
	uint32_t member =
		constant_at(vm, method->constants,
			    original_index(vm, method, step->action == ACTION_FIELD, cached));
	uint32_t name_and_type = constant_at(vm, method->constants, member >> 16);

	step->class = (uint16_t)member;
	step->name = constant_at(vm, method->constants, (uint16_t)name_and_type);
	step->signature = constant_at(vm, method->constants, name_and_type >> 16);
}

static enum java_action action_of(unsigned int code)
{
	switch (code) {
	case IALOAD ... SALOAD:
	case IASTORE ... SASTORE:
		return ACTION_ELEMENT;
	case GETSTATIC ... PUTFIELD:
	case FAST_GETFIELD ... LAST_FAST_PUTFIELD:
	case NOFAST_GETFIELD ... NOFAST_PUTFIELD:
		return ACTION_FIELD;
	case INVOKEVIRTUAL ... INVOKEINTERFACE:
	case FAST_INVOKEVFINAL:
	case INVOKEHANDLE:
		return ACTION_CALL;
	case IFEQ ... GOTO:
	case IFNULL ... IFNONNULL:
		return ACTION_JUMP;
	case ARRAYLENGTH:
		return ACTION_LENGTH;
	case CHECKCAST ... INSTANCEOF:
		return ACTION_TYPE_CHECK;
	case MONITORENTER ... MONITOREXIT:
		return ACTION_MONITOR;
	default:
		return ACTION_OTHER;
	}
}

bool method_step(struct hotspot *vm, const struct java_method *method, struct java_step *step)
{
	unsigned int index = step->index + step->size;
	unsigned int code = vm_number(vm, method->code + index, 1);
	uint64_t size = index < method->code_size ? size_of(vm, method, index, code) : 0;

	if (!size || size > method->code_size - index)
		return false;
	*step = (struct java_step){ index, size, action_of(code) };
	if (step->action == ACTION_ELEMENT) {
		step->writes = code >= IASTORE;
		step->element = "IJFDLBCS"[code - (step->writes ? IASTORE : IALOAD)];
	} else if (step->action == ACTION_JUMP) {
		step->target = (int)index + (int16_t)be16toh(vm_number(vm, method->code + index + 1,
								       sizeof(int16_t)));
	} else if (step->action == ACTION_FIELD || step->action == ACTION_CALL) {
		step->writes = code == PUTSTATIC || code == PUTFIELD || code == NOFAST_PUTFIELD ||
			       (code >= FAST_PUTFIELD && code <= LAST_FAST_PUTFIELD);
		read_reference(vm, method, step);
	}
	return true;
}

/* A class's entry has the index of its name, and below that its place among the resolved classes. */
char *step_class_name(struct hotspot *vm, const struct java_method *method,
		      const struct java_step *step, char name[MAX_SYMBOL])
{
	uint32_t entry = constant_at(vm, method->constants, step->class);

	return symbol_text(vm, constant_at(vm, method->constants, entry >> 16), name);
}

const struct java_class *step_class(struct hotspot *vm, const struct java_method *method,
				    const struct java_step *step)
{
	uint16_t place = constant_at(vm, method->constants, step->class);

	return class_at(
		vm, list_item(vm, vm_get(vm, method->constants, "ConstantPool::_resolved_klasses"),
			      place));
}

/* Equal symbols have one address. */
bool step_callee(struct hotspot *vm, const struct java_step *step, const struct java_class *class,
		 struct java_method *callee)
{
	for (; class && !class->system; class = class->super) {
		uint64_t methods = vm_get(vm, class->address, "InstanceKlass::_methods");

		for (size_t i = list_length(vm, methods, MAX_METHODS); i--;) {
			uint64_t address = list_item(vm, methods, i);
			struct java_method brief = { .body = vm_get(vm, address,
								    "Method::_constMethod"),
						     .constants = class->constants };

			if (symbol_of(vm, &brief, "ConstMethod::_name_index") == step->name &&
			    symbol_of(vm, &brief, "ConstMethod::_signature_index") ==
				    step->signature)
				return method_at(vm, address, callee);
		}
	}
	return false;
}
