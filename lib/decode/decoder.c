// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <string.h>

#include "base/hash.h"
#include "decode/decoder.h"

#define CACHE_SLOTS MW_SMALLER_IF_FUZZED(16384)
#define SEARCH_SLOTS 64
/* An unlock is seldom more calls away from the store before it. */
#define MAX_CALLERS 3

/**
 * struct cached_landing - one analysed ip
 * @key: identifies the ip; code in a file has the same key in every process that maps it
 * @fingerprint: a hash of the nearby bytes, to notice when a JIT has rewritten them
 * @overlap: as in struct mw_access, once a hit has landed here and it @knows_overlap
 */
struct cached_landing {
	uint64_t key;
	uint64_t fingerprint;
	struct mw_landing landing;
	uint16_t overlap;
	bool knows_overlap;
};

struct cached_search {
	uint64_t key;
	struct mw_store_search search;
};

/* Where a search for stores starts. */
enum start {
	AT_WAIT,
	AT_RETURN,
	AT_ENTRY,
};

/**
 * struct mw_decoder - what has been decoded
 * @cache: a struct cached_landing for each of the CACHE_SLOTS that has been used
 * @regs: of the last record
 */
struct mw_decoder {
	struct mw_table cache;
	mw_read_code_fn *read_code;
	void *context;
	int error;
	const struct mw_regs *regs;
	uint32_t used_registers;
	uint32_t stored_registers;
	struct cached_search searches[SEARCH_SLOTS];
};

struct mw_decoder *mw_decoder_new(mw_read_code_fn *read_code, void *context)
{
	struct mw_decoder *decoder = mw_zalloc(sizeof(*decoder));

	*decoder = (struct mw_decoder){ .read_code = read_code, .context = context };
	return decoder;
}

void mw_decoder_free(struct mw_decoder *decoder)
{
	struct cached_landing *cached;

	mw_table_for_each(cached, &decoder->cache)
		free(cached);
	mw_table_free(&decoder->cache);
	free(decoder);
}

static uint64_t fingerprint_of(const struct mw_code *code)
{
	uint64_t fingerprint = 0;

	for (size_t i = 0; i < code->size; i++)
		fingerprint = mw_hash(fingerprint, code->bytes[i]);
	return fingerprint;
}

static uint64_t key_of(const struct mw_process *process, const struct mw_mapping *mapping,
		       uint64_t ip)
{
	if (mw_code_can_change(mapping))
		return mw_hash(process->id << 1 | 1, ip);
	return mw_hash(mapping->image->id << 1, mw_mapping_offset(mapping, ip));
}

/* Gives NULL, and sets @err, if the code cannot be read. */
static const struct mw_landing *landing_at(struct mw_decoder *decoder,
					   const struct mw_process *process, pid_t tid, uint64_t ip,
					   int *err)
{
	const struct mw_mapping *mapping = mw_space_find(&process->space, ip);
	uint8_t buffer[2 * MW_CODE_REACH];
	struct mw_code_request request = { process, mapping, tid, ip, 0, MW_CODE_NEARBY, buffer };
	struct cached_landing *cached;
	uint64_t fingerprint = 0;
	struct mw_code code;

	request.key = key_of(process, mapping, ip);
	cached = mw_table_get(&decoder->cache, request.key % CACHE_SLOTS);
	if (mw_code_can_change(mapping)) {
		*err = decoder->read_code(decoder->context, &request, &code);
		/* A process's last samples come after its end, and then its code is as it was last seen. */
		if (*err == -ESRCH && cached && cached->key == request.key) {
			*err = 0;
			return &cached->landing;
		}
		if (*err)
			return NULL;
		fingerprint = fingerprint_of(&code);
	}

	if (!cached) {
		cached = mw_zalloc(sizeof(*cached));
		mw_table_set(&decoder->cache, request.key % CACHE_SLOTS, cached);
	}
	if (cached->key != request.key || cached->fingerprint != fingerprint) {
		request.reach = MW_CODE_REACH;
		*err = decoder->read_code(decoder->context, &request, &code);
		if (*err)
			return NULL;
		mw_arch_analyse(&code, &cached->landing);
		cached->knows_overlap = false;
		cached->key = request.key;
		cached->fingerprint = fingerprint;
	}
	return &cached->landing;
}

/* @buffer has room for 2 * MW_CODE_REACH bytes. Gives 0 or a negative errno. */
static int read_around(struct mw_decoder *decoder, const struct mw_process *process, pid_t tid,
		       uint64_t ip, uint8_t *buffer, struct mw_code *code)
{
	const struct mw_mapping *mapping = mw_space_find(&process->space, ip);
	struct mw_code_request request = {
		process, mapping, tid, ip, key_of(process, mapping, ip), MW_CODE_REACH, buffer
	};

	return decoder->read_code(decoder->context, &request, code);
}

/* Most places that samples land on never get a hit, so this is not part of their analysis. */
static uint16_t overlap_of(struct mw_decoder *decoder, const struct mw_process *process,
			   const struct mw_access *hit)
{
	uint64_t ip = hit->frame.ip, key = key_of(process, mw_space_find(&process->space, ip), ip);
	struct cached_landing *cached = mw_table_get(&decoder->cache, key % CACHE_SLOTS);
	uint8_t buffer[2 * MW_CODE_REACH];
	struct mw_code code;

	if (!cached->knows_overlap) {
		cached->overlap = read_around(decoder, process, hit->tid, ip, buffer, &code) ?
					  0 :
					  mw_arch_overlap(&code, (int)(hit->ip - ip));
		cached->knows_overlap = true;
	}
	return cached->overlap;
}

static void decode_hit(struct mw_decoder *decoder, const struct mw_process *process,
		       const struct mw_record *record, const struct mw_landing *landing,
		       struct mw_accesses *accesses)
{
	uint64_t return_address = mw_arch_return_address(&accesses->blank.stack);
	const struct mw_mapping *caller = mw_space_find(&process->space, return_address);
	int err;

	mw_arch_decode_hit(landing, record->sample.regs, record->sample.cell_size, accesses);
	if (accesses->count)
		accesses->items[0].overlap = overlap_of(decoder, process, accesses->items);
	/* The top of the stack may as well point to data, which must not be read as code and recorded. */
	if (accesses->count || !caller || !caller->executable ||
	    caller == mw_space_find(&process->space, accesses->blank.frame.sp))
		return;
	landing = landing_at(decoder, process, record->tid, return_address, &err);
	if (landing)
		mw_arch_decode_call_hit(landing, return_address, accesses);
}

/* Two processes that share memory may have goroutines at the same address. */
static uint64_t task_of(const struct mw_process *process, const struct mw_landing *landing,
			const struct mw_frame_regs *frame)
{
	uint64_t address = mw_arch_task(landing, frame);

	return address ? mw_hash(process->pid, address) : 0;
}

static enum mw_origin origin_of(enum mw_event_role role)
{
	if (role == MW_EVENT_TIMER)
		return MW_ORIGIN_SAMPLE;
	return role == MW_EVENT_WATCH ? MW_ORIGIN_WATCH : MW_ORIGIN_PROBE;
}

enum mw_decoding mw_decode(struct mw_decoder *decoder, const struct mw_process *process,
			   const struct mw_record *record, struct mw_accesses *accesses)
{
	const struct mw_sample *sample = &record->sample;
	struct mw_access *blank = &accesses->blank;
	const struct mw_landing *landing;
	enum mw_decoding decoding;
	int err;

	accesses->count = accesses->used_registers = decoder->used_registers = 0;
	accesses->wait_ip = accesses->stored_registers = decoder->stored_registers = 0;
	decoder->regs = sample->regs;
	*blank = (struct mw_access){
		.time = record->time,
		.period_ns = sample->role == MW_EVENT_TIMER ? sample->period : 0,
		.cell = sample->address,
		.pid = record->pid,
		.tid = record->tid,
		.cpu = sample->cpu,
		.origin = origin_of(sample->role),
		.thinning = sample->thinning,
	};
	if (!sample->regs) {
		decoder->error = -ENOEXEC;
		return MW_DECODED_UNREADABLE;
	}
	mw_arch_frame_regs(sample->regs, &blank->frame);
	blank->ip = blank->frame.ip;
	blank->stack = (struct mw_stack_copy){ blank->frame.sp, sample->stack_size, sample->stack };

	landing = landing_at(decoder, process, record->tid, blank->frame.ip, &err);
	if (!landing) {
		decoder->error = err;
		return MW_DECODED_UNREADABLE;
	}
	blank->task = task_of(process, landing, &blank->frame);
	if (blank->origin == MW_ORIGIN_SAMPLE) {
		decoding = mw_arch_decode_stall(landing, sample->regs, accesses);
	} else {
		if (blank->origin == MW_ORIGIN_PROBE)
			mw_arch_decode_probe(landing, sample->regs, accesses);
		else
			decode_hit(decoder, process, record, landing, accesses);
		decoding = accesses->count ? MW_DECODED_ACCESS : MW_DECODED_NO_ACCESS;
	}
	decoder->used_registers = accesses->used_registers;
	decoder->stored_registers = accesses->stored_registers;
	return decoding;
}

void mw_decode_precise(struct mw_decoder *decoder, const struct mw_process *process,
		       struct mw_access *access)
{
	int err;
	const struct mw_landing *landing =
		landing_at(decoder, process, access->tid, access->ip, &err);

	if (landing)
		mw_arch_decode_precise(landing, access);
}

/* It finds nothing in code that cannot be read. */
static struct mw_store_search search_at(struct mw_decoder *decoder,
					const struct mw_process *process, pid_t tid, uint64_t ip,
					enum start start)
{
	const struct mw_mapping *mapping = mw_space_find(&process->space, ip);
	uint8_t buffer[2 * MW_CODE_REACH];
	uint64_t key = mw_hash(key_of(process, mapping, ip), start);
	struct cached_search *cached = &decoder->searches[key % SEARCH_SLOTS];
	struct mw_code code;

	if (cached->key == key)
		return cached->search;
	*cached = (struct cached_search){ key };
	if (!mapping || !mapping->executable ||
	    read_around(decoder, process, tid, ip, buffer, &code))
		return cached->search;
	if (start == AT_ENTRY)
		mw_arch_search_callee(&code, &cached->search);
	else
		mw_arch_search_before(&code, start == AT_RETURN, &cached->search);
	return cached->search;
}

static void add_stores(struct mw_earlier_stores *stores, uint64_t ip,
		       const struct mw_store_search *search)
{
	for (unsigned int i = 0; i < search->nr_stores && stores->count < ARRAY_SIZE(stores->ips);
	     i++)
		stores->ips[stores->count++] = ip + search->stores[i];
}

/* Returns whether the function's caller has to be searched too. */
static bool search_function(struct mw_decoder *decoder, const struct mw_process *process, pid_t tid,
			    uint64_t ip, enum start start, struct mw_earlier_stores *stores)
{
	struct mw_store_search search = search_at(decoder, process, tid, ip, start);

	add_stores(stores, ip, &search);
	for (unsigned int i = 0; i < search.nr_callees; i++) {
		uint64_t entry = ip + search.callees[i];
		struct mw_store_search inner = search_at(decoder, process, tid, entry, AT_ENTRY);

		add_stores(stores, entry, &inner);
	}
	return search.reaches_caller;
}

static bool is_return_address(struct mw_decoder *decoder, const struct mw_process *process,
			      pid_t tid, uint64_t word)
{
	const struct mw_mapping *mapping = mw_space_find(&process->space, word);
	const struct mw_landing *landing;
	int err;

	/* A stack or a heap may be executable too, and its data must not be read as code and recorded. */
	if (!mapping || !mapping->executable || mapping->writable)
		return false;
	landing = landing_at(decoder, process, tid, word, &err);
	return landing && mw_arch_follows_call(landing);
}

/* The stack is scanned and not unwound, since that needs no tables. A stale frame only costs a probe. */
void mw_decode_earlier_stores(struct mw_decoder *decoder, const struct mw_process *process,
			      const struct mw_access *hit, struct mw_earlier_stores *stores)
{
	unsigned int nr_callers = 0;
	uint64_t word;
	bool goes_on;

	stores->count = 0;
	goes_on = search_function(decoder, process, hit->tid, hit->ip, AT_WAIT, stores);
	for (size_t at = 0; goes_on && at + sizeof(word) <= hit->stack.size; at += sizeof(word)) {
		memcpy(&word, hit->stack.bytes + at, sizeof(word));
		if (is_return_address(decoder, process, hit->tid, word))
			goes_on = search_function(decoder, process, hit->tid, word, AT_RETURN,
						  stores) &&
				  ++nr_callers < MAX_CALLERS;
	}
}

/* It asks for the same code as the sample's own decoding did, so any recording has it. */
bool mw_decode_loop(struct mw_decoder *decoder, const struct mw_process *process,
		    const struct mw_access *access, struct mw_loop *loop)
{
	uint64_t ip = access->origin == MW_ORIGIN_HARDWARE ? access->ip : access->frame.ip;
	uint8_t buffer[2 * MW_CODE_REACH];
	struct mw_code code;

	if (read_around(decoder, process, access->tid, ip, buffer, &code))
		return false;
	mw_arch_study_loop(&code, (int)(access->ip - ip), loop);
	return true;
}

uint64_t mw_decode_chain(struct mw_decoder *decoder, const struct mw_loop *loop)
{
	uint64_t chain = 0;

	mw_for_each_bit(i, loop->steady_registers)
		chain = mw_hash(chain, decoder->regs->value[i]);
	decoder->stored_registers |= loop->steady_registers;
	return chain;
}

uint64_t mw_decode_sum(struct mw_decoder *decoder, const struct mw_register_sum *sum)
{
	uint64_t number = sum->constant;

	for (size_t i = 0; i < ARRAY_SIZE(sum->factors); i++) {
		number += sum->factors[i] * decoder->regs->value[i];
		decoder->used_registers |= (uint32_t) !!sum->factors[i] << i;
	}
	return number;
}

int mw_decoder_error(const struct mw_decoder *decoder)
{
	return decoder->error;
}

uint32_t mw_decoder_used_registers(const struct mw_decoder *decoder)
{
	return decoder->used_registers | MW_PLACE_REGISTERS;
}

uint32_t mw_decoder_stored_registers(const struct mw_decoder *decoder)
{
	return decoder->stored_registers;
}
