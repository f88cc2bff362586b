// SPDX-License-Identifier: GPL-2.0-only
#include <endian.h>
#include <string.h>

#include "decode/arch.h"
#include "recording/stream/wire.h"
#include "symbols/jvm/names.h"
#include "symbols/reader/protocol.h"

#define MAX_NUMBER_SIZE 10
#define MAX_CPU_IDS 65536
#define MAX_STACK_SIZE UINT16_MAX
#define MAX_WARNINGS 64
/* Part of the format: at this many, the known texts of names are forgotten. */
#define MAX_KNOWN_NAMES 1024
/* The format was laid out for so many sockets and nodes. Further ones are fitted in around that. */
#define FIRST_SOCKETS 8
#define FIRST_NODES 32
/* Larger values would overflow the detectors' sums, and no clock or counter gives them. */
#define MAX_AMOUNT (UINT64_C(1) << 60)

/* Makes sure that @size more bytes can be written or read. */
static inline bool has_room(struct mw_wire *wire, size_t size)
{
	if (wire->end - wire->at >= size)
		return true;
	wire->failed |= wire->is_reading;
	if (wire->is_reading)
		return false;
	wire->end = 2 * (wire->at + size);
	wire->bytes = mw_must(realloc(wire->bytes, wire->end));
	return true;
}

/* Members are only ever added at the end of a record, so one that an earlier version left out reads as 0. */
static uint64_t read_number(struct mw_wire *wire, uint64_t most)
{
	uint64_t value = 0;

	for (unsigned int shift = 0; shift < 64 && wire->at < wire->end; shift += 7) {
		uint8_t byte = wire->bytes[wire->at++];

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			break;
	}
	wire->failed |= value > most;
	return value > most ? 0 : value;
}

/* In LEB128: seven bits a byte, the lowest first. */
static inline uint64_t number(struct mw_wire *wire, uint64_t value, uint64_t most)
{
	uint64_t rest = value;
	uint8_t *next;

	if (wire->is_reading)
		return read_number(wire, most);
	has_room(wire, MAX_NUMBER_SIZE);
	for (next = wire->bytes + wire->at; rest >= 0x80; rest >>= 7)
		*next++ = (uint8_t)rest | 0x80;
	*next++ = (uint8_t)rest;
	wire->at = next - wire->bytes;
	return value;
}

/* Both take an integer, an enum or a bool. */
#define bounded(wire, member, most) \
	((member) = (__typeof__(member))number(wire, (uint64_t)(member), most))
#define field(wire, member) bounded(wire, member, UINT64_MAX)

static void errno_field(struct mw_wire *wire, int *error)
{
	*error = -(int)number(wire, -*error, MW_MAX_ERRNO);
}

static void any_real(struct mw_wire *wire, double *value)
{
	uint64_t bits;

	memcpy(&bits, value, sizeof(bits));
	field(wire, bits);
	memcpy(value, &bits, sizeof(bits));
}

/* It may be NAN, but not negative or huge. */
static void real(struct mw_wire *wire, double *value)
{
	any_real(wire, value);
	wire->failed |= wire->is_reading && (*value < 0 || *value > (double)MAX_AMOUNT);
}

static void share(struct mw_wire *wire, double *value)
{
	any_real(wire, value);
	wire->failed |= wire->is_reading && !(*value >= 0 && *value <= 1);
}

/* Gives @data, or where it lies in the wire; NULL if there is none. */
static const void *blob(struct mw_wire *wire, const void *data, size_t *size, size_t most)
{
	if (!bounded(wire, *size, most) || !has_room(wire, *size)) {
		*size = 0;
		return NULL;
	}
	if (wire->is_reading)
		data = wire->bytes + wire->at;
	else if (data)
		memcpy(wire->bytes + wire->at, data, *size);
	wire->at += *size;
	return data;
}

static const char *text(struct mw_wire *wire, const char *value)
{
	size_t size = value && !wire->is_reading ? strlen(value) + 1 : 0;

	value = blob(wire, value, &size, MW_CHUNK_SIZE);
	wire->failed |= value && value[size - 1];
	return wire->failed ? NULL : value;
}

static void owned_text(struct mw_wire *wire, char **value)
{
	const char *found = text(wire, *value);

	if (wire->is_reading)
		*value = mw_strdup(found);
}

static void text_in_array(struct mw_wire *wire, char *array, size_t size)
{
	const char *found = text(wire, array);

	if (wire->is_reading)
		snprintf(array, size, "%s", found ?: "");
}

static void code_futex(struct mw_wire *wire, struct mw_futex *futex)
{
	field(wire, futex->word);
	bounded(wire, futex->op, MW_FUTEX_WAKE);
	field(wire, futex->value);
}

static void code_kernel_part(struct mw_wire *wire, struct mw_sample *sample)
{
	struct mw_kernel_stall *stall = &sample->kernel_stall;
	struct mw_kernel_calls *calls = &sample->kernel_calls;

	field(wire, sample->ip);
	bounded(wire, stall->decoding, MW_NR_DECODINGS - 1);
	field(wire, stall->size);
	bounded(wire, stall->update, MW_UPDATE_BITS);
	field(wire, stall->write);
	field(wire, stall->atomic);
	field(wire, stall->pauses);
	bounded(wire, stall->habit.gesture, MW_NR_GESTURES - 1);
	bounded(wire, stall->habit.check, MW_CHECKS_BITS);
	bounded(wire, calls->count, MW_MAX_KERNEL_CALLS);
	for (unsigned int i = 0; i < calls->count; i++)
		wire->kernel_calls[i] =
			number(wire, wire->is_reading ? 0 : calls->positions[i], UINT64_MAX);
	calls->positions = wire->kernel_calls;
}

static void code_sample(struct mw_wire *wire, struct mw_sample *sample)
{
	bool has_regs = sample->regs;

	bounded(wire, sample->role, MW_NR_EVENT_ROLES - 1);
	field(wire, sample->cpu);
	field(wire, sample->address);
	if (mw_sample_is_hardware(sample)) {
		field(wire, sample->period);
		field(wire, sample->ip);
		field(wire, sample->data_src);
		field(wire, sample->latency);
		field(wire, sample->kernel);
		field(wire, sample->absent_roles);
		return;
	}
	bounded(wire, sample->period, MAX_AMOUNT);
	bounded(wire, sample->cell_size, MW_BREAKPOINT_MAX_SIZE);
	field(wire, sample->thinning);
	if (has_regs)
		wire->regs = *sample->regs;
	sample->regs = field(wire, has_regs) ? &wire->regs : NULL;
	for (size_t i = 0; has_regs && i < ARRAY_SIZE(wire->regs.value); i++)
		field(wire, wire->regs.value[i]);
	sample->stack = blob(wire, sample->stack, &sample->stack_size, MAX_STACK_SIZE);
	code_futex(wire, &sample->futex);
	if (field(wire, sample->kernel))
		code_kernel_part(wire, sample);
}

static void code_map(struct mw_wire *wire, struct mw_map_event *map)
{
	field(wire, map->start);
	field(wire, map->end);
	field(wire, map->offset);
	field(wire, map->device);
	field(wire, map->inode);
	field(wire, map->writable);
	field(wire, map->shared);
	field(wire, map->image_id);
	map->path = text(wire, map->path) ?: "";
	wire->failed |= wire->is_reading && strlen(map->path) > MW_MAX_STORED_PATH;
	field(wire, map->executable);
}

/* FIRST_NODES stands for none, so the nodes from there on are stored one higher. */
static unsigned int code_node_or_none(struct mw_wire *wire, unsigned int node)
{
	node = number(wire, node == MW_NO_NODE ? FIRST_NODES : node + (node >= FIRST_NODES),
		      MW_MAX_NODES);
	return node == FIRST_NODES ? MW_NO_NODE : node - (node > FIRST_NODES);
}

static void code_topology(struct mw_wire *wire, struct mw_topology *topology)
{
	unsigned int nr_cpu_ids = number(wire, topology->nr_cpu_ids, MAX_CPU_IDS);

	if (wire->is_reading)
		mw_topology_init_empty(topology, nr_cpu_ids);
	bounded(wire, topology->nr_cpus, MAX_CPU_IDS);
	bounded(wire, topology->nr_cores, MAX_CPU_IDS);
	bounded(wire, topology->sockets, (UINT64_C(1) << MW_MAX_SOCKETS) - 1);
	bounded(wire, topology->nr_nodes, MW_MAX_NODES);
	for (struct mw_node *node = topology->nodes; node < topology->nodes + topology->nr_nodes;
	     node++) {
		field(wire, node->id);
		bounded(wire, node->socket, MW_MAX_SOCKETS - 1);
		field(wire, node->has_cpus);
	}
	for (unsigned int cpu = 0; cpu < nr_cpu_ids; cpu++) {
		struct mw_cpu_place place = mw_place_of(topology, cpu);
		int core = (int)number(wire, topology->core_of[cpu] + 1, MAX_CPU_IDS) - 1;

		place.node = code_node_or_none(wire, place.node);
		bounded(wire, place.socket, MW_MAX_SOCKETS - 1);
		if (!wire->is_reading)
			continue;
		topology->core_of[cpu] = core;
		topology->place_of[cpu] = place;
	}
	for (size_t level = 0; level < MW_NR_CACHE_LEVELS; level++) {
		bounded(wire, topology->caches[level].size, MAX_AMOUNT);
		field(wire, topology->caches[level].nr_cores);
	}
	text_in_array(wire, topology->model, sizeof(topology->model));
	field(wire, topology->too_many_sockets);
	field(wire, topology->too_many_nodes);
}

static void code_setup(struct mw_wire *wire, struct mw_setup *setup)
{
	struct mw_topology copy = wire->is_reading ? (struct mw_topology){} : *setup->topology;

	/* The detectors keep a pointer to the first. */
	wire->failed |= wire->topology.core_of != NULL;
	if (wire->failed)
		return;
	field(wire, setup->is_virtual);
	bounded(wire, setup->period_ns, UINT32_MAX * NSEC_PER_USEC);
	field(wire, setup->roles);
	field(wire, setup->flags_clean_forwards);
	code_topology(wire, wire->is_reading ? &wire->topology : &copy);
	setup->topology = &wire->topology;
	field(wire, setup->sees_kernel);
	text_in_array(wire, setup->kernel_id, sizeof(setup->kernel_id));
}

static void code_window(struct mw_wire *wire, struct mw_window *window)
{
	bounded(wire, window->kind, MW_WINDOW_BURST);
	field(wire, window->line.backing);
	field(wire, window->line.offset);
	field(wire, window->line_size);
	field(wire, window->site);
	field(wire, window->ahead);
	field(wire, window->quota);
	bounded(wire, window->duration_ns, MAX_AMOUNT);
	bounded(wire, window->trap_ns, NSEC_PER_SEC);
	field(wire, window->begin);
	errno_field(wire, &window->refusal);
	bounded(wire, window->nr_threads, MW_WINDOW_MAX_THREADS);
	/* Even a window that has lost all its threads says by the first what it was for. */
	for (unsigned int i = 0; i < max(window->nr_threads, 1); i++) {
		struct mw_window_thread *thread = &window->threads[i];

		field(wire, thread->pid);
		field(wire, thread->tid);
		field(wire, thread->own_stack);
		bounded(wire, thread->nr_breakpoints, MW_NR_BREAKPOINTS);
		for (unsigned int k = 0; k < thread->nr_breakpoints; k++) {
			field(wire, thread->breakpoints[k].address);
			bounded(wire, thread->breakpoints[k].size, MW_BREAKPOINT_MAX_SIZE);
		}
	}
	bounded(wire, window->refill_ns, MAX_AMOUNT);
}

static void code_window_end(struct mw_wire *wire, const struct mw_record *record)
{
	struct mw_window *window = &wire->window;

	if (!wire->is_reading)
		*window = *record->window;
	window->end = record->time;
	for (unsigned int i = 0; i < window->nr_threads; i++) {
		bounded(wire, window->threads[i].absent_ns, MAX_AMOUNT);
		bounded(wire, window->threads[i].waited_ns, MAX_AMOUNT);
	}
}

static void code_reading(struct mw_wire *wire, struct mw_reading *reading)
{
	size_t count = number(wire, reading->channels.count, MW_MAX_CHANNELS);

	/* All readings of a source have the same channels. */
	wire->failed |= reading->channels.count && reading->channels.count != count;
	while (reading->channels.count < count)
		mw_vec_push(&reading->channels);
	field(wire, reading->time);
	bounded(wire, reading->duration_ns, MAX_AMOUNT);
	bounded(wire, reading->orders, (2U << MW_ORDER_UNKNOWN) - 1);
	field(wire, reading->joins_sockets);
	for (size_t socket = 0; socket < FIRST_SOCKETS; socket++)
		bounded(wire, reading->nr_nodes[socket], MW_MAX_NODES);
	mw_vec_for_each(channel, &reading->channels) {
		text_in_array(wire, channel->name, sizeof(channel->name));
		bounded(wire, channel->socket, MW_MAX_SOCKETS - 1);
		/* The detector sorts out impossible counts by itself. */
		for (size_t command = 0; command < MW_NR_DRAM_COMMANDS; command++)
			any_real(wire, &channel->counts[command]);
	}
	for (size_t socket = FIRST_SOCKETS; socket < MW_MAX_SOCKETS; socket++)
		bounded(wire, reading->nr_nodes[socket], MW_MAX_NODES);
}

static void code_code(struct mw_wire *wire, struct mw_code_answer *answer)
{
	struct mw_code *code = &answer->code;

	field(wire, answer->request_id);
	errno_field(wire, &answer->error);
	field(wire, code->at);
	code->bytes = blob(wire, code->bytes, &code->size, 2 * (size_t)MW_CODE_REACH);
	wire->failed |= !answer->error && code->at >= code->size;
}

static void forget_names(struct mw_wire *wire)
{
	char *names;

	mw_table_for_each(names, &wire->names)
		free(names);
	mw_table_free(&wire->names);
}

static void code_names(struct mw_wire *wire, struct mw_allocation *block)
{
	const char *known;

	if (!field(wire, block->names_hash))
		return;
	known = mw_table_get(&wire->names, block->names_hash);
	block->names = known ?: text(wire, block->names);
	wire->failed |= !known && (!block->names || strlen(block->names) >= MW_JAVA_MAX_TEXT);
	if (known || wire->failed)
		return;
	if (wire->names.count == MAX_KNOWN_NAMES)
		forget_names(wire);
	mw_table_set(&wire->names, block->names_hash, mw_strdup(block->names));
}

static void code_block(struct mw_wire *wire, struct mw_block_answer *answer)
{
	struct mw_allocation block =
		wire->is_reading ? (struct mw_allocation){} : *answer->allocation;
	const uint8_t *stack = wire->is_reading ? NULL : answer->allocation->stack;

	field(wire, answer->address);
	bounded(wire, answer->need, MW_BLOCK_ROUGHLY);
	field(wire, block.start);
	field(wire, block.size);
	field(wire, block.site);
	field(wire, block.mapped);
	bounded(wire, block.nr_callers, MW_MAX_CALLERS);
	for (unsigned int i = 0; i < block.nr_callers; i++)
		field(wire, block.callers[i]);
	field(wire, block.regs.ip);
	field(wire, block.regs.sp);
	field(wire, block.regs.known);
	for (size_t i = 0; i < ARRAY_SIZE(block.regs.value); i++)
		field(wire, block.regs.value[i]);
	stack = blob(wire, stack, &block.stack_size, MAX_STACK_SIZE);
	code_names(wire, &block);
	if (block.names)
		field(wire, answer->ip);
	if (!wire->is_reading)
		return;
	mw_allocation_put(wire->allocation);
	if (block.names) {
		answer->allocation = wire->allocation =
			mw_allocation_with_names(&block, block.names);
		return;
	}
	answer->allocation = wire->allocation = mw_zalloc(sizeof(block) + block.stack_size);
	*answer->allocation = block;
	answer->allocation->refs = 1;
	if (stack)
		memcpy(answer->allocation->stack, stack, block.stack_size);
}

static void code_page(struct mw_wire *wire, struct mw_page_answer *answer)
{
	field(wire, answer->address);
	errno_field(wire, &answer->error);
	bounded(wire, answer->obstacle, MW_NR_PAGE_OBSTACLES - 1);
	share(wire, &answer->huge_share);
	share(wire, &answer->resident_share);
}

static void code_body(struct mw_wire *wire, struct mw_record *record)
{
	struct mw_reading reading;

	switch (record->type) {
	case MW_RECORD_SAMPLE:
		code_sample(wire, &record->sample);
		break;
	case MW_RECORD_MAP:
		code_map(wire, &record->map);
		break;
	case MW_RECORD_THREAD_START:
		field(wire, record->parent_pid);
		break;
	case MW_RECORD_EXEC:
	case MW_RECORD_NAME:
		record->name = text(wire, record->name);
		break;
	case MW_RECORD_LOSS:
		field(wire, record->nr_lost);
		break;
	case MW_RECORD_CLOCK:
	case MW_RECORD_CLOCK_START:
	case MW_RECORD_CLOCK_SKIP:
		bounded(wire, record->clock_ns, MAX_AMOUNT);
		break;
	case MW_RECORD_MODES:
		bounded(wire, record->modes.user_ns, MAX_AMOUNT);
		bounded(wire, record->modes.kernel_ns, MAX_AMOUNT);
		break;
	case MW_RECORD_STUDY:
		bounded(wire, record->study, MW_STUDY_NOTHING);
		break;
	case MW_RECORD_AFFINITY:
		field(wire, record->bound);
		break;
	case MW_RECORD_SETUP:
		code_setup(wire, &record->setup);
		break;
	case MW_RECORD_REFUSAL:
		errno_field(wire, &record->refusal);
		break;
	case MW_RECORD_WINDOW_BEGIN:
		wire->window = wire->is_reading ? (struct mw_window){} : *record->window;
		code_window(wire, &wire->window);
		record->window = &wire->window;
		break;
	case MW_RECORD_WINDOW_END:
		code_window_end(wire, record);
		record->window = &wire->window;
		break;
	case MW_RECORD_READING:
		reading = wire->is_reading ? wire->reading : *record->reading;
		code_reading(wire, &reading);
		if (wire->is_reading)
			wire->reading = reading;
		record->reading = &wire->reading;
		break;
	case MW_RECORD_STALLS_END:
		for (size_t stall = 0; stall < MW_NR_STALLS; stall++)
			real(wire, &record->stalls.cycles[stall]);
		break;
	case MW_RECORD_CODE:
		code_code(wire, &record->code);
		break;
	case MW_RECORD_BLOCK:
		code_block(wire, &record->block);
		break;
	case MW_RECORD_NODE:
		field(wire, record->node.address);
		bounded(wire, record->node.node, MW_MAX_NODES - 1);
		break;
	case MW_RECORD_PAGE:
		code_page(wire, &record->page);
		break;
	case MW_RECORD_TRANSFER:
		real(wire, &record->handoff_ns);
		break;
	case MW_RECORD_GLANCE:
		bounded(wire, record->glance.awake_ns, MAX_AMOUNT);
		bounded(wire, record->glance.posture, MW_POSTURE_ASLEEP);
		code_futex(wire, &record->glance.futex);
		break;
	default:
		break;
	}
}

/* The sign goes into the lowest bit, so that a small step back in time stays short too. */
static void code_time(struct mw_wire *wire, uint64_t *time)
{
	uint64_t step = *time - wire->time;

	step = number(wire, *time ? (step << 1 ^ -(step >> 63)) + 1 : 0, UINT64_MAX);
	if (step--)
		*time = wire->time += step >> 1 ^ -(step & 1);
}

void mw_wire_record(struct mw_wire *wire, struct mw_record *record)
{
	size_t start = wire->at, end = wire->end;
	uint64_t type;
	uint32_t size;

	if (!has_room(wire, sizeof(size)))
		return;
	wire->at += sizeof(size);
	if (wire->is_reading) {
		memcpy(&size, wire->bytes + start, sizeof(size));
		if (!has_room(wire, le32toh(size)))
			return;
		wire->end = wire->at + le32toh(size);
	}
	type = number(wire, record->type, UINT64_MAX);
	record->type = min(type, MW_NR_RECORD_TYPES);
	code_time(wire, &record->time);
	field(wire, record->pid);
	field(wire, record->tid);
	code_body(wire, record);
	if (wire->is_reading) {
		wire->at = wire->end;
		wire->end = end;
	} else {
		size = htole32(wire->at - start - sizeof(size));
		memcpy(wire->bytes + start, &size, sizeof(size));
	}
}

/* By the detectors' names, since their numbers may change. */
static void code_lacks(struct mw_wire *wire, const char **lacks)
{
	uint64_t count = number(wire, MW_NR_DETECTORS, UINT8_MAX);

	for (uint64_t i = 0; i < count; i++) {
		const char *name = text(wire, wire->is_reading ? NULL : mw_detector_name(i));
		const char *lack = text(wire, wire->is_reading ? NULL : lacks[i]);

		for (enum mw_detector detector = 0; detector < MW_NR_DETECTORS; detector++)
			if (mw_text_equal(name, mw_detector_name(detector)))
				lacks[detector] = lack;
	}
}

void mw_wire_health(struct mw_wire *wire, struct mw_health *health)
{
	uint64_t *const times[] = { &health->duration_ns,   &health->paused_ns,
				    &health->cpu_ns,	    &health->all_cpu_ns,
				    &health->paused_cpu_ns, &health->unwatched_ns };
	char **const texts[] = { &health->name, &health->unwatched, &health->tracking_gap,
				 &health->ending, &health->gap };
	size_t nr_warnings = number(wire, health->warnings.count, MAX_WARNINGS);

	while (health->warnings.count < nr_warnings)
		mw_vec_push(&health->warnings);
	mw_vec_for_each(warning, &health->warnings) {
		owned_text(wire, warning);
		wire->failed |= !*warning;
	}
	bounded(wire, health->transport, MW_NR_TRANSPORTS - 1);
	bounded(wire, health->sampler, MW_NR_SAMPLERS - 1);
	bounded(wire, health->tracking, MW_TRACKING_PROBES);
	bounded(wire, health->page_error, MW_MAX_ERRNO);
	field(wire, health->pid);
	field(wire, health->knows_hitm);
	field(wire, health->stall_counters_busy);
	field(wire, health->sockets_summed);
	real(wire, &health->budget);
	real(wire, &health->overhead);
	real(wire, &health->duty);
	for (size_t i = 0; i < ARRAY_SIZE(times); i++)
		bounded(wire, *times[i], MAX_AMOUNT);
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		owned_text(wire, texts[i]);
	for (size_t use = 0; use < MW_NR_LINE_USES; use++) {
		real(wire, &health->line_costs[use].alone_ns);
		real(wire, &health->line_costs[use].contended_ns);
		real(wire, &health->line_costs[use].spread);
	}
	code_lacks(wire, health->lacks);
	owned_text(wire, &health->no_kernel);
}

void mw_wire_uninit(struct mw_wire *wire)
{
	mw_vec_free(&wire->reading.channels);
	mw_topology_uninit(&wire->topology);
	mw_allocation_put(wire->allocation);
	forget_names(wire);
}
