// SPDX-License-Identifier: GPL-2.0-only
#include "judge/grounds.h"
#include "process/java.h"

#define show_answer(grounds, kind, ...) \
	mw_show_observer(grounds, &(struct mw_record){ .type = (kind), __VA_ARGS__ })

const struct mw_calibration *mw_calibration_of(const struct mw_grounds *grounds)
{
	const struct mw_calibration *calibration = grounds->options.calibration;

	return calibration && (grounds->options.calibration_is_chosen ||
			       mw_calibration_fits(calibration, grounds->setup.topology)) ?
		       calibration :
		       NULL;
}

int mw_ask_code(void *context, const struct mw_code_request *request, struct mw_code *code)
{
	struct mw_grounds *grounds = context;
	int err = grounds->source->ops->read_code(grounds->source, request, code);

	show_answer(grounds, MW_RECORD_CODE,
		    .code = (struct mw_code_answer){ mw_code_request_id(request),
						     err ? (struct mw_code){} : *code, err });
	return err;
}

struct mw_allocation *mw_ask_block(struct mw_grounds *grounds, struct mw_process *process,
				   const struct mw_access *access, enum mw_block_need need)
{
	struct mw_source *source = grounds->source;
	struct mw_allocation *block =
		source->ops->find_block ? source->ops->find_block(source, process, access, need) :
					  NULL;

	/* Linked with C, Go gets its heap from the C library's mmap(), in blocks of many objects each. */
	if (block && block->mapped && process->has_goroutines) {
		mw_allocation_put(block);
		return NULL;
	}
	if (block && block->names)
		mw_process_note_java(process, access->ip, block, need == MW_BLOCK_FOR_OBSERVER);
	if (!block || need == MW_BLOCK_FOR_OBSERVER)
		return block;
	show_answer(grounds, MW_RECORD_BLOCK, .pid = process->pid,
		    .block = (struct mw_block_answer){ access->address, need, block, access->ip });
	return block;
}

unsigned int mw_ask_node(struct mw_grounds *grounds, const struct mw_access *access)
{
	struct mw_source *source = grounds->source;
	unsigned int node =
		source->ops->find_node ? source->ops->find_node(source, access) : MW_NO_NODE;

	if (node != MW_NO_NODE)
		show_answer(grounds, MW_RECORD_NODE,
			    .node = (struct mw_node_answer){ access->address, node });
	return node;
}

bool mw_ask_page(struct mw_grounds *grounds, struct mw_process *process,
		 const struct mw_access *access, struct mw_page_answer *answer)
{
	struct mw_source *source = grounds->source;

	if (!source->ops->find_page || !source->ops->find_page(source, process, access, answer))
		return false;
	show_answer(grounds, MW_RECORD_PAGE, .page = *answer);
	return true;
}

void mw_ask_to_hold_files(const struct mw_grounds *grounds, struct mw_process *process,
			  uint64_t time)
{
	if (grounds->source->ops->hold_files)
		grounds->source->ops->hold_files(grounds->source, process, time);
}

struct mw_health mw_ask_health(const struct mw_grounds *grounds)
{
	struct mw_health health = {};

	grounds->source->ops->health(grounds->source, &grounds->counts, &health);
	return health;
}
