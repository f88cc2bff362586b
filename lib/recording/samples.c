// SPDX-License-Identifier: GPL-2.0-only
/*
 * A sample is written at once, but what it waited for may be learned much later: from a probe, or from
 * a verdict. So the recording keeps the facts apart, and they are put together here.
 */
#include "base/hash.h"
#include "base/vec.h"
#include "recording/samples.h"
#include "stream/access.h"

/* A sample with no address takes one of this many hits, which is what a probe gives for a thread. */
#define NEARBY_HITS 4
#define MAX_HITS (1 << 20)
#define MAX_STORES 8
#define ANY_THREAD 0

/* All three queries end in these columns. */
#define ACCESS_COLUMNS "use_id, write, address"

struct hit {
	int64_t time;
	struct mw_charge charge;
	bool taken;
};

/* The probes' hits on one instruction, in order of time. */
struct trail {
	MW_DECLARE_VEC(struct hit) hits;
	size_t turn;
};

/* @credit is how many samples the store is owed. */
struct awaited_store {
	int64_t symbol;
	double share;
	double credit;
};

/* Of the stores that one instruction waits for, those with the highest @blame. */
struct wait {
	struct awaited_store stores[MAX_STORES];
	size_t count;
	int blame;
};

struct instruction {
	int64_t symbol;
	int blame;
};

static bool step(struct mw_sample_reader *reader, sqlite3_stmt *query)
{
	int result = reader->failed ? SQLITE_DONE : sqlite3_step(query);

	reader->failed |= result != SQLITE_ROW && result != SQLITE_DONE;
	return result == SQLITE_ROW;
}

/* Keeps the connection's error message, which any further call on it could replace. */
static sqlite3_stmt *prepare(struct mw_sample_reader *reader, const char *sql)
{
	sqlite3_stmt *query = reader->failed ? NULL : mw_sql_prepare(reader->db, sql);

	reader->failed = !query;
	return query;
}

static struct mw_charge access_in(sqlite3_stmt *row)
{
	int use = sqlite3_column_count(row) - 3;

	return (struct mw_charge){
		.use = sqlite3_column_int64(row, use),
		.has_data = !mw_sql_is_null(row, use + 1),
		.write = sqlite3_column_int(row, use + 1),
		.has_address = !mw_sql_is_null(row, use + 2),
		.address = sqlite3_column_int64(row, use + 2),
	};
}

/* All zeroes if the recording lacks that use. */
static struct instruction instruction_of(struct mw_sample_reader *reader, int64_t use)
{
	struct instruction *known = mw_table_get(&reader->instructions, use);

	if (known)
		return *known;
	mw_sql_bind(reader->instruction, "i", use);
	if (!step(reader, reader->instruction))
		return (struct instruction){};
	known = mw_zalloc(sizeof(*known));
	known->symbol = sqlite3_column_int64(reader->instruction, 0);
	known->blame = sqlite3_column_int(reader->instruction, 1);
	mw_table_set(&reader->instructions, use, known);
	return *known;
}

static uint64_t trail_key(int64_t symbol, int64_t thread)
{
	return mw_hash(mw_hash(0, symbol), thread);
}

static void add_hit(struct mw_table *trails, uint64_t key, const struct hit *hit)
{
	struct trail *trail = mw_table_get(trails, key);

	if (!trail) {
		trail = mw_zalloc(sizeof(*trail));
		mw_table_set(trails, key, trail);
	}
	*mw_vec_push(&trail->hits) = *hit;
}

static void read_trails(struct mw_sample_reader *reader)
{
	sqlite3_stmt *query =
		prepare(reader, "SELECT time, thread_id, " ACCESS_COLUMNS
				" FROM samples WHERE origin = 2 AND address NOT NULL");

	for (size_t count = 0; count < MAX_HITS && step(reader, query); count++) {
		struct hit hit = { sqlite3_column_int64(query, 0), access_in(query) };
		int64_t symbol = instruction_of(reader, hit.charge.use).symbol;

		add_hit(&reader->trails, trail_key(symbol, sqlite3_column_int64(query, 1)), &hit);
		add_hit(&reader->trails, trail_key(symbol, ANY_THREAD), &hit);
	}
	sqlite3_finalize(query);
	reader->has_trails = true;
}

/* The first of the hits that follow @time, or of the last ones if none do. */
static struct hit *hits_after(const struct trail *trail, int64_t time, size_t count)
{
	size_t low = 0, high = trail->hits.count - count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (trail->hits.items[middle].time < time)
			low = middle + 1;
		else
			high = middle;
	}
	return trail->hits.items + low;
}

static bool is_repeated(const struct hit *hit, const struct hit *hits, size_t count)
{
	for (const struct hit *other = hits; other < hits + count; other++)
		if (other != hit && other->charge.address == hit->charge.address)
			return true;
	return false;
}

/* Like the detectors, spreads an instruction's samples evenly over the hits of its next probe. */
static bool place_by_probe(struct mw_sample_reader *reader, int64_t symbol)
{
	struct mw_charge *charge = &reader->charge;
	struct trail *own, *trail;
	struct hit *hits, *hit;
	size_t count;

	if (!reader->has_trails)
		read_trails(reader);
	own = mw_table_get(&reader->trails,
			   trail_key(symbol, mw_samples_value(reader, MW_COLUMN_THREAD)));
	trail = own ?: mw_table_get(&reader->trails, trail_key(symbol, ANY_THREAD));
	if (!trail)
		return false;
	count = min(trail->hits.count, NEARBY_HITS);
	hits = hits_after(trail, mw_samples_value(reader, MW_COLUMN_TIME), count);
	hit = &hits[trail->turn++ % count];

	charge->use = hit->charge.use;
	charge->write = hit->charge.write;
	charge->has_data = charge->by_probe = true;
	/* Another thread's address would look like sharing, and one that was passed once like a hot line. */
	charge->has_address = own && (!hit->taken || is_repeated(hit, hits, count));
	charge->address = charge->has_address ? hit->charge.address : 0;
	hit->taken = true;
	return true;
}

static int blame_of(struct mw_sample_reader *reader, const struct mw_charge *charge)
{
	return charge->has_data ? instruction_of(reader, charge->use).blame : MW_BLAME_NONE;
}

/* An earlier access takes the time if there is more against it than against the one where the thread stood. */
static void weigh_candidates(struct mw_sample_reader *reader)
{
	int64_t sample = sqlite3_column_int64(reader->row, MW_NR_SAMPLE_COLUMNS);

	while (reader->has_candidate && sqlite3_column_int64(reader->candidate, 0) <= sample) {
		struct mw_charge earlier = access_in(reader->candidate);

		if (sqlite3_column_int64(reader->candidate, 0) == sample &&
		    blame_of(reader, &earlier) > blame_of(reader, &reader->charge)) {
			reader->charge = earlier;
			reader->charge.is_earlier = true;
		}
		reader->has_candidate = step(reader, reader->candidate);
	}
}

static void read_waits(struct mw_sample_reader *reader)
{
	sqlite3_stmt *query = prepare(
		reader,
		"SELECT waits.symbol_id, store_id, share, blame FROM waits JOIN contended ON contended.symbol_id = store_id");

	while (step(reader, query)) {
		struct wait *wait = mw_table_get(&reader->waits, sqlite3_column_int64(query, 0));
		int blame = sqlite3_column_int(query, 3);

		if (!wait) {
			wait = mw_zalloc(sizeof(*wait));
			mw_table_set(&reader->waits, sqlite3_column_int64(query, 0), wait);
		}
		if (blame > wait->blame)
			*wait = (struct wait){ .blame = blame };
		if (blame == wait->blame && wait->count < MAX_STORES)
			wait->stores[wait->count++] =
				(struct awaited_store){ sqlite3_column_int64(query, 1),
							sqlite3_column_double(query, 2) };
	}
	sqlite3_finalize(query);
}

/* A sample does not tell which store it followed, so each store takes its share of them in turn. */
static bool charge_to_store(struct mw_sample_reader *reader)
{
	struct awaited_store *owed;
	struct wait *wait;

	if (!reader->waits.count)
		return false;
	wait = mw_table_get(&reader->waits, instruction_of(reader, reader->charge.use).symbol);
	if (!wait || wait->blame <= blame_of(reader, &reader->charge))
		return false;
	owed = wait->stores;
	for (size_t i = 0; i < wait->count; i++) {
		wait->stores[i].credit += wait->stores[i].share;
		if (wait->stores[i].credit > owed->credit)
			owed = &wait->stores[i];
	}
	if (owed->credit < 1 || !place_by_probe(reader, owed->symbol))
		return false;
	owed->credit--;
	reader->charge.is_earlier = true;
	return true;
}

void mw_samples_open(struct mw_sample_reader *reader, sqlite3 *db)
{
	bool has_candidates =
		mw_sql_integer(db, "SELECT count(*) FROM sqlite_schema WHERE name = 'candidates'");

	*reader = (struct mw_sample_reader){ .db = db };
	reader->row = prepare(
		reader,
		"SELECT time, thread_id, caller_id, origin, weight, period, latency, level, tlb_miss, hitm, rowid, " ACCESS_COLUMNS
		" FROM samples");
	reader->instruction = prepare(
		reader,
		has_candidates ?
			"SELECT symbol_id, blame FROM uses LEFT JOIN contended USING (symbol_id) WHERE id = ?" :
			"SELECT symbol_id, 0 FROM uses WHERE id = ?");
	if (!has_candidates)
		return;
	read_waits(reader);
	reader->candidate = prepare(reader, "SELECT sample_id, " ACCESS_COLUMNS " FROM candidates");
	reader->has_candidate = step(reader, reader->candidate);
}

bool mw_samples_next(struct mw_sample_reader *reader)
{
	if (!step(reader, reader->row))
		return false;
	reader->charge = access_in(reader->row);
	if (mw_samples_value(reader, MW_COLUMN_ORIGIN) != MW_ORIGIN_SAMPLE)
		return true;
	weigh_candidates(reader);
	if (!charge_to_store(reader) && reader->charge.has_data && !reader->charge.has_address)
		place_by_probe(reader, instruction_of(reader, reader->charge.use).symbol);
	return true;
}

int mw_samples_close(struct mw_sample_reader *reader, struct mw_error *error)
{
	int err = reader->failed ? mw_recording_fail(reader->db, error) : 0;
	struct instruction *instruction;
	struct trail *trail;
	struct wait *wait;

	mw_table_for_each(wait, &reader->waits)
		free(wait);
	mw_table_for_each(trail, &reader->trails) {
		mw_vec_free(&trail->hits);
		free(trail);
	}
	mw_table_for_each(instruction, &reader->instructions)
		free(instruction);
	mw_table_free(&reader->waits);
	mw_table_free(&reader->trails);
	mw_table_free(&reader->instructions);
	sqlite3_finalize(reader->instruction);
	sqlite3_finalize(reader->candidate);
	sqlite3_finalize(reader->row);
	return err;
}
