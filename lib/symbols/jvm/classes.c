// SPDX-License-Identifier: GPL-2.0-only
#include <ctype.h>
#include <string.h>

#include "base/hash.h"
#include "base/text.h"
#include "symbols/jvm/classes.h"

#define MAX_CLASSES 8192
#define MAX_ANCESTORS 32
#define MAX_FIELDS 1024
#define MAX_INTERFACES 64
#define ACCESS_STATIC 0x8
#define ACCESS_VOLATILE 0x40

static const struct {
	char code;
	const char *name;
	unsigned int size;
} primitives[] = {
	{ 'Z', "boolean", 1 }, { 'B', "byte", 1 },  { 'C', "char", 2 }, { 'S', "short", 2 },
	{ 'I', "int", 4 },     { 'F', "float", 4 }, { 'J', "long", 8 }, { 'D', "double", 8 },
};

char *symbol_text(struct hotspot *vm, uint64_t symbol, char text[MAX_SYMBOL])
{
	size_t length = vm_get(vm, symbol, "Symbol::_length");

	length = min(length, MAX_SYMBOL - 1);
	vm_read(vm, symbol + vm_entry(vm, "Symbol::_body"), text, length);
	text[length] = '\0';
	return mw_text_defuse(text);
}

uint64_t constant_at(struct hotspot *vm, uint64_t constants, uint64_t index)
{
	if (!index || index >= vm_get(vm, constants, "ConstantPool::_length"))
		return 0;
	return vm_word(vm, constants + vm_entry(vm, "ConstantPool") + index * sizeof(uint64_t));
}

size_t list_length(struct hotspot *vm, uint64_t list, size_t most)
{
	size_t length = vm_get(vm, list, "Array<Klass*>::_length");

	return min(length, most);
}

uint64_t list_item(struct hotspot *vm, uint64_t list, size_t index)
{
	return vm_word(vm, list + vm_entry(vm, "Array<Klass*>::_data") + index * sizeof(uint64_t));
}

static void add_field(struct hotspot *vm, struct java_class *class, uint32_t name,
		      uint32_t signature, uint32_t offset, uint32_t access)
{
	struct java_field *field = mw_vec_push(&class->fields);
	char text[MAX_SYMBOL];

	field->name = mw_strdup(symbol_text(vm, constant_at(vm, class->constants, name), text));
	field->signature =
		mw_strdup(symbol_text(vm, constant_at(vm, class->constants, signature), text));
	field->offset = offset;
	field->is_static = access & ACCESS_STATIC;
	field->is_volatile = access & ACCESS_VOLATILE;
}

static uint32_t field_slot(struct hotspot *vm, uint64_t row, const char *slot)
{
	return vm_number(vm, row + vm_entry(vm, slot) * sizeof(uint16_t), sizeof(uint16_t));
}

/* Up to JDK 20, each field has a row of 16-bit numbers. */
static void load_field_table(struct hotspot *vm, struct java_class *class)
{
	uint64_t row = vm_get(vm, class->address, "InstanceKlass::_fields") +
		       vm_entry(vm, "Array<u2>::_data");
	size_t count = vm_get(vm, class->address, "InstanceKlass::_java_fields_count");

	for (size_t i = 0; i < min(count, MAX_FIELDS); i++) {
		uint32_t packed = field_slot(vm, row, "FieldInfo::high_packed_offset") << 16 |
				  field_slot(vm, row, "FieldInfo::low_packed_offset");

		add_field(vm, class, field_slot(vm, row, "FieldInfo::name_index_offset"),
			  field_slot(vm, row, "FieldInfo::signature_index_offset"),
			  packed >> vm_entry(vm, "FIELDINFO_TAG_SIZE") % 32,
			  field_slot(vm, row, "FieldInfo::access_flags_offset"));
		row += vm_entry(vm, "FieldInfo::field_slots") * sizeof(uint16_t);
	}
}

/* Later ones have a stream of packed numbers, in which some flags each bring one more. */
static void load_field_stream(struct hotspot *vm, struct java_class *class)
{
	static const char *const optional[] = { "FieldInfo::FieldFlags::_ff_initialized",
						"FieldInfo::FieldFlags::_ff_generic",
						"FieldInfo::FieldFlags::_ff_contended" };
	uint64_t at = vm_get(vm, class->address, "InstanceKlass::_fieldinfo_stream") +
		      vm_entry(vm, "Array<u1>::_data");
	size_t count = vm_packed(vm, &at);

	/* The number of fields that the JVM has added for itself. They come last. */
	vm_packed(vm, &at);
	for (size_t i = 0; i < min(count, MAX_FIELDS); i++) {
		uint32_t name = vm_packed(vm, &at), signature = vm_packed(vm, &at);
		uint32_t offset = vm_packed(vm, &at), access = vm_packed(vm, &at);
		uint32_t flags = vm_packed(vm, &at);

		for (size_t k = 0; k < ARRAY_SIZE(optional); k++)
			if (flags >> vm_entry(vm, optional[k]) % 32 & 1)
				vm_packed(vm, &at);
		add_field(vm, class, name, signature, offset, access);
	}
}

bool name_is_system(const char *class_name)
{
	static const char *const packages[] = { "java/",    "javax/", "jdk/",	 "sun/",
						"com/sun/", "scala/", "kotlin/", "[" };

	for (size_t i = 0; i < ARRAY_SIZE(packages); i++)
		if (mw_text_starts_with(class_name, packages[i]))
			return true;
	return false;
}

static uint32_t layout_part(struct hotspot *vm, int32_t layout, const char *shift, const char *mask)
{
	return (uint32_t)layout >> vm_entry(vm, shift) % 32 & vm_entry(vm, mask);
}

/* Returns false unless its parts agree with each other, as those of a real class do. */
static bool measure(struct hotspot *vm, struct java_class *class, const char *name)
{
	int32_t layout = (int32_t)vm_get(vm, class->address, "Klass::_layout_helper");

	if (layout >= 0) {
		class->size = layout & ~(sizeof(uint64_t) - 1);
		class->constants = vm_get(vm, class->address, "InstanceKlass::_constants");
		return vm_get(vm, class->constants, "ConstantPool::_pool_holder") == class->address;
	}
	class->size = layout_part(vm, layout, "Klass::_lh_header_size_shift",
				  "Klass::_lh_header_size_mask");
	class->element_size = signature_size(vm, name + !!*name);
	return *name == '[' &&
	       class->element_size == 1U << layout_part(vm, layout,
							"Klass::_lh_log2_element_size_shift",
							"Klass::_lh_log2_element_size_mask") %
						      32;
}

/* The name of a class that the JVM has made up ends in what differs from run to run. */
static bool drop_serial_number(char *name)
{
	char *lambda = strstr(name, "$$Lambda");
	char *end = lambda ? lambda + strlen("$$Lambda") : strstr(name, "+0x");

	if (end)
		*end = '\0';
	return end;
}

static const struct java_class *load_class(struct hotspot *vm, uint64_t address, unsigned int depth)
{
	struct java_class class = { address }, *known = mw_table_get(&vm->classes, address);
	uint64_t symbol, super;
	char name[MAX_SYMBOL];

	/* A class starts with its table of virtual functions, which are the JVM's. */
	if (address % sizeof(uint64_t) || depth == MAX_ANCESTORS ||
	    vm_word(vm, vm_word(vm, address)) - vm->library >= vm->library_end - vm->library)
		return NULL;
	symbol = vm_get(vm, address, "Klass::_name");
	super = vm_get(vm, address, "Klass::_super");
	class.identity =
		mw_hash(mw_hash(symbol, super), vm_get(vm, address, "Klass::_java_mirror"));
	if (known)
		return known->identity == class.identity ? known : NULL;
	if (vm->classes.count >= 2 * (size_t)MAX_CLASSES ||
	    !measure(vm, &class, symbol_text(vm, symbol, name)) || !*name)
		return NULL;
	class.super = super ? load_class(vm, super, depth + 1) : NULL;
	if (super && !class.super)
		return NULL;
	class.is_hidden = drop_serial_number(name);
	class.name = mw_strdup(name);
	class.system = name_is_system(name) || class.is_hidden;
	if (class.constants)
		(vm_has(vm, "InstanceKlass::_fields") ? load_field_table :
							load_field_stream)(vm, &class);
	known = mw_memdup(&class, sizeof(class));
	mw_table_set(&vm->classes, address, known);
	return known;
}

const struct java_class *class_at(struct hotspot *vm, uint64_t address)
{
	const struct java_class *class = load_class(vm, address, 0);

	/* The one that we know was unloaded. Others may still point to it, so all must go together. */
	vm->has_stale_classes |= !class && mw_table_get(&vm->classes, address);
	return class;
}

void classes_trim(struct hotspot *vm)
{
	struct java_class *class;

	if (vm->classes.count < MAX_CLASSES && !vm->has_stale_classes)
		return;
	mw_table_for_each(class, &vm->classes) {
		mw_vec_for_each(field, &class->fields) {
			free(field->name);
			free(field->signature);
		}
		mw_vec_free(&class->fields);
		free(class->name);
		free(class);
	}
	mw_table_free(&vm->classes);
	vm->has_stale_classes = false;
}

bool class_is_a(struct hotspot *vm, const struct java_class *class, const char *name)
{
	uint64_t interfaces;

	for (const struct java_class *each = class; each; each = each->super)
		if (!strcmp(each->name, name))
			return true;
	if (!class || !class->constants)
		return false;
	interfaces = vm_get(vm, class->address, "InstanceKlass::_transitive_interfaces");
	for (size_t i = list_length(vm, interfaces, MAX_INTERFACES); i--;) {
		const struct java_class *interface = class_at(vm, list_item(vm, interfaces, i));

		if (interface && !strcmp(interface->name, name))
			return true;
	}
	return false;
}

const struct java_field *class_field_at(const struct hotspot *vm, const struct java_class *class,
					uint64_t offset, bool is_static,
					const struct java_class **owner)
{
	for (*owner = class; *owner; *owner = is_static ? NULL : (*owner)->super)
		mw_vec_for_each(field, &(*owner)->fields)
			if (field->is_static == is_static &&
			    offset - field->offset < signature_size(vm, field->signature))
				return field;
	return NULL;
}

unsigned int signature_size(const struct hotspot *vm, const char *signature)
{
	for (size_t i = 0; i < ARRAY_SIZE(primitives); i++)
		if (primitives[i].code == *signature)
			return primitives[i].size;
	return vm->has_narrow_references ? sizeof(uint32_t) : sizeof(uint64_t);
}

/* A "$" before a digit is kept, since an anonymous class has no other name. */
static char *spell_name(const char *name, size_t length, bool briefly)
{
	char *text = mw_must(strndup(name, length)), *start = text;

	for (char *at = text; *at; at++) {
		if (*at == '/' ||
		    (*at == '$' && at > start && at[-1] != '$' && isalpha((unsigned char)at[1]))) {
			*at = '.';
			start = at + 1;
		}
	}
	return briefly ? memmove(text, start, strlen(start) + 1) : text;
}

char *spell_class(const char *name, bool briefly)
{
	return *name == '[' ? spell_signature(name, briefly) :
			      spell_name(name, strlen(name), briefly);
}

char *spell_signature(const char *signature, bool briefly)
{
	const char *element = signature + strspn(signature, "[");
	char *text = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(primitives); i++)
		if (primitives[i].code == *element)
			text = mw_strdup(primitives[i].name);
	if (!text)
		text = spell_name(element + !!*element, strcspn(element + !!*element, ";"),
				  briefly);
	for (; signature < element; signature++) {
		char *longer = mw_format("%s[]", text);

		free(text);
		text = longer;
	}
	return text;
}

char *dotted(char *name)
{
	for (char *at = name; (at = strchr(at, '/'));)
		*at = '.';
	return name;
}
