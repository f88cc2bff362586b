// SPDX-License-Identifier: GPL-2.0-only
/* Looks up names for the catalog's new rows, and inserts them. */
#include <inttypes.h>

#include "base/hash.h"
#include "base/text.h"
#include "explain/naming/naming.h"
#include "process/files.h"
#include "recording/catalog.h"

static int64_t write_process(struct catalog *catalog, const struct mw_process *process)
{
	bool fresh;
	int64_t id = catalog_id(catalog, MW_ROWS_PROCESSES, process->id, &fresh);

	if (fresh) {
		char *name = mw_text_copy(process->name);

		mw_insert(&catalog->inserts, MW_ROWS_PROCESSES, "iit", id, (int64_t)process->pid,
			  name);
		free(name);
	}
	return id;
}

static int64_t write_symbol(struct catalog *catalog, struct mw_process *process, uint64_t address)
{
	bool fresh;
	int64_t id = catalog_id(catalog, MW_ROWS_SYMBOLS, mw_hash(process->id, address), &fresh);
	struct mw_location location;
	struct mw_call_chain chain;

	if (!fresh)
		return id;
	mw_chain_of_accessor(&chain, &(struct mw_accessor){ process, .ip = address });
	mw_name_code(&chain, address, &location);
	mw_insert(&catalog->inserts, MW_ROWS_SYMBOLS, "iiitnttn", id,
		  write_process(catalog, process), address, location.module,
		  location.module ? location.module_offset : 0, location.function, location.file,
		  (int64_t)location.line);
	mw_location_uninit(&location);
	return id;
}

static int64_t write_frame(struct catalog *catalog, struct mw_process *process,
			   const struct mw_call_chain *chain, unsigned int index)
{
	const struct mw_mapping *mapping = chain->mappings[index];
	uint64_t offset = chain->frames.items[index].offset;

	return write_symbol(catalog, process,
			    mapping ? mapping->start + offset - mapping->offset : offset);
}

static char *label_of(const struct mw_finding_access *access, uint64_t area)
{
	const struct mw_object *object = &access->object;
	const char *storage = mw_storage_names[object->storage] ?: "unknown";

	if (object->name)
		return mw_strdup(object->name);
	if (object->allocated_at)
		return mw_format("%s%s%s", object->type ?: "", object->type ? " at " : "",
				 object->allocated_at);
	if (object->type)
		return mw_format("%s in %s",
				 access->datum.holder && access->field && !access->datum.type->tag ?
					 access->field :
					 object->type,
				 storage);
	return object->storage == MW_STORAGE_STACK || !area ?
		       mw_strdup(storage) :
		       mw_format("%s at 0x%" PRIx64, storage, area);
}

static void write_allocation(struct catalog *catalog, int64_t object,
			     const struct mw_accessor *example)
{
	struct mw_call_chain chain;

	mw_chain_of_allocation(&chain, example->process, example->allocation);
	for (unsigned int depth = 0; depth < chain.frames.count; depth++)
		mw_insert(&catalog->inserts, MW_ROWS_ALLOCATION_FRAMES, "iii", object,
			  (int64_t)depth, write_frame(catalog, example->process, &chain, depth));
}

static int64_t write_object(struct catalog *catalog, const struct mw_accessor *example,
			    const struct mw_label *label)
{
	const struct mw_mapping *mapping =
		mw_space_find(&example->process->space, example->line_address);
	const struct mw_object *object = &label->access.object;
	char *text = label_of(&label->access, mapping ? mapping->start : 0);
	/* Go by the source line, since it can have several call sites, as in an unrolled loop. */
	uint64_t key = object->allocated_at ? mw_hash_text(0, object->allocated_at) :
		       label->object_site   ?:
					      mw_hash_text(0, text);
	bool fresh;
	int64_t id =
		catalog_id(catalog, MW_ROWS_OBJECTS, mw_hash(example->process->id, key), &fresh);

	if (fresh) {
		mw_insert(&catalog->inserts, MW_ROWS_OBJECTS, "iittttnt", id,
			  write_process(catalog, example->process), text,
			  mw_storage_names[object->storage], object->name, object->type,
			  object->size, object->allocated_at);
		if (example->allocation)
			write_allocation(catalog, id, example);
	}
	free(text);
	return id;
}

static void write_use(struct catalog *catalog, const struct unwritten *row)
{
	const struct mw_accessor *example = &row->example;
	struct mw_label label = {};
	int64_t object = 0;

	if (row->with_data) {
		mw_label_init(&label, example);
		object = write_object(catalog, example, &label);
	}
	mw_insert(&catalog->inserts, MW_ROWS_USES, "iint", (int64_t)row->id,
		  write_symbol(catalog, example->process, example->ip), object, label.access.field);
	mw_access_uninit(&label.access);
}

void catalog_write(struct catalog *catalog)
{
	mw_vec_for_each(row, &catalog->unwritten) {
		if (row->table == MW_ROWS_USES)
			write_use(catalog, row);
		else
			mw_insert(&catalog->inserts, MW_ROWS_THREADS, "iii", (int64_t)row->id,
				  write_process(catalog, row->example.process),
				  (int64_t)row->example.tid);
	}
}

static void write_blame(struct catalog *catalog, const struct mw_conflict *conflict,
			enum mw_blame blame)
{
	mw_vec_for_each(accessor, &conflict->accessors)
		mw_insert(&catalog->inserts, MW_ROWS_CONTENDED, "ii",
			  write_symbol(catalog, accessor->process, accessor->ip), (int64_t)blame);
}

static void write_wait(void *context, struct mw_process *process, uint64_t ip, uint64_t store,
		       double share)
{
	struct catalog *catalog = context;
	int64_t waiting = write_symbol(catalog, process, ip);

	mw_insert(&catalog->inserts, MW_ROWS_WAITS, "iif", waiting,
		  write_symbol(catalog, process, store), share);
}

void catalog_write_contended(struct catalog *catalog, const struct mw_sharing *sharing)
{
	struct mw_conflicts conflicts;

	mw_sharing_conclude(sharing, NULL, &conflicts);
	/* An instruction can be in both lists, and its later row replaces the earlier. */
	mw_vec_for_each(suspect, &conflicts.undecided)
		write_blame(catalog, suspect, MW_BLAME_UNDECIDED);
	mw_vec_for_each(conflict, &conflicts.list)
		write_blame(catalog, conflict, MW_BLAME_CONFIRMED);
	mw_conflicts_uninit(&conflicts);
	mw_sharing_list_waits(sharing, write_wait, catalog);
}

uint32_t catalog_write_callers(struct catalog *catalog, const struct mw_accessor *example)
{
	struct mw_call_chain chain;
	int64_t caller = 0;

	if (catalog_is_full(catalog))
		return 0;
	mw_chain_of_accessor(&chain, example);
	for (unsigned int index = chain.frames.count; index-- > 1;) {
		int64_t symbol = write_frame(catalog, example->process, &chain, index),
			outer = caller;
		bool fresh;

		caller = catalog_id(catalog, MW_ROWS_CALLS, mw_hash(outer, symbol), &fresh);
		if (fresh)
			mw_insert(&catalog->inserts, MW_ROWS_CALLS, "iin", caller, symbol, outer);
	}
	return caller;
}
