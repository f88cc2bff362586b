# SPDX-License-Identifier: GPL-2.0-only
"""Where the shared data lies. Each shape takes the parameters and the dice, and returns a Layout."""

from typing import NamedTuple

FIELDS = ["requests", "errors", "bytes_in", "bytes_out", "hits", "misses", "retries", "timeouts"]
LOCK_TYPES = {"mutex": "pthread_mutex_t", "spinlock": "pthread_spinlock_t", "exchange_lock": "int"}


class Layout(NamedTuple):
    declarations: str
    # Statements of main().
    setup: str
    # What a thread accesses. If there are several, thread N has the Nth, and any further thread the last.
    cells: list
    # Statements that choose the cell, before each access.
    choice: str = ""
    # Whether all threads but the first only read.
    one_writer: bool = False


def stored(dice, kind, name, count):
    """The declaration and setup of an array that starts a line: global, on the heap, or on main()'s stack."""
    storage = dice.pick({"global": 4, "heap": 4, "stack": 1})
    if storage == "global":
        # Not static, or the compiler would drop the stores to one that is never read.
        return f"{kind} {name}[{count}] __attribute__((aligned(FAR)));", ""
    pointer = f"static {kind} *{name};"
    if storage == "heap":
        return pointer, f"{name} = alloc_pages({count} * sizeof(*{name}));"
    return pointer, f"{kind} on_stack[{count}] __attribute__((aligned(FAR))) = {{}};\n{name} = on_stack;"


def slots(parameters, dice):
    """Each thread has an element of an array."""
    others = "".join(f"\t{parameters.type} {name};\n" for name in FIELDS[:dice.pick({0: 3, 1: 2, 3: 1})])
    array, setup = stored(dice, "struct slot", "slots", "THREADS")
    slot = f"struct slot {{\n\t{parameters.type} count;\n{others}}} APART;"
    return Layout(f"{slot}\n\n{array}", setup, ["slots[self->id].count"])


def fields(parameters, dice):
    """Each thread has a field of one struct."""
    names = FIELDS[:parameters.threads]
    members = "".join(f"\t{parameters.type} {name} APART;\n" for name in names)
    array, setup = stored(dice, "struct stats", "stats", 1)
    return Layout(f"struct stats {{\n{members}}};\n\n{array}", setup, [f"stats->{name}" for name in names])


def variables(parameters, dice):
    """Each thread has a global variable, and the linker puts them side by side."""
    names = FIELDS[:parameters.threads]
    declarations = "\n".join(f"struct {{ {parameters.type} total; }} APART {name};" for name in names)
    return Layout(declarations, "", [f"{name}.total" for name in names])


def read_mostly(parameters, dice):
    """One thread writes a field, beside a setting that the others read."""
    members = ["\tuint32_t limit APART;\n", f"\t{parameters.type} generation APART;\n"][::dice.pick({1: 1, -1: 1})]
    array, setup = stored(dice, "struct cache", "cache", 1)
    declarations = f"struct cache {{\n{''.join(members)}}};\n\n{array}"
    return Layout(declarations, f"{setup}\ncache->limit = 100;", ["cache->generation", "cache->limit"], one_writer=True)


def objects(parameters, dice):
    """Each thread has a small object, and main() allocates them one after another."""
    declarations = f"struct session {{\n\t{parameters.type} served;\n}};\n\nstatic struct session *sessions[THREADS];"
    setup = """/* Without this, chance would decide whether the first two lie on one line. */
while ((uintptr_t)malloc(sizeof(struct session)) % CACHE_LINE < CACHE_LINE / 2)
\t;
for (int id = 0; id < THREADS; id++)
\tsessions[id] = IS_FIXED ? alloc_pages(sizeof(struct session)) : calloc(1, sizeof(struct session));"""
    return Layout(declarations, setup, ["sessions[self->id]->served"])


def rows(parameters, dice):
    """Each thread has a short row of a matrix, such as a histogram."""
    bins = dice.pick({3: 1, 4: 1, 6: 1})
    row = f"typedef {parameters.type} row[IS_FIXED ? FAR / sizeof({parameters.type}) : {bins}];"
    array, setup = stored(dice, "row", "histogram", "THREADS")
    return Layout(f"{row}\n\n{array}", setup, ["histogram[self->id][bin]"], f"size_t bin = random_below(self, {bins});")


def interleaved(parameters, dice):
    """Threads take the elements of an array in turn. In the twin, each has a block of them."""
    declarations = f"""#define EACH {dice.pick({16: 1, 128: 2, 1024: 1})}
#define BLOCK (EACH + 2 * PAGE / sizeof({parameters.type}))

static {parameters.type} *results;"""
    choice = """size_t nth = self->position++ % EACH;
size_t index = IS_FIXED ? self->id * BLOCK + nth : nth * THREADS + self->id;"""
    setup = "results = alloc_pages(THREADS * BLOCK * sizeof(*results));"
    return Layout(declarations, setup, ["results[index]"], choice)


def blocks(parameters, dice):
    """Hundreds of small blocks have an element for each thread. In the twin, each thread has its own blocks."""
    declarations = f"""#define BINS {dice.pick({100: 1, 200: 2, 400: 1, 800: 1})}
#define COPIES (IS_FIXED ? THREADS : 1)

static {parameters.type} *totals[COPIES][BINS];
void *gap;"""
    setup = """for (int copy = 0; copy < COPIES; copy++) {
\tgap = malloc(2 * PAGE);
\tfor (int bin = 0; bin < BINS; bin++)
\t\ttotals[copy][bin] = calloc(THREADS, sizeof(***totals));
}
gap = malloc(2 * PAGE);"""
    cell = "totals[IS_FIXED ? self->id : 0][bin][self->id]"
    return Layout(declarations, setup, [cell], "size_t bin = random_below(self, BINS);")


def cards(parameters, dice):
    """A collector's card table has a byte for each piece of the heap, whose regions the threads own in turn."""
    declarations = f"""#define REGIONS {dice.pick({1: 1, 8: 2, 64: 1})}
#define CARDS_A_REGION {dice.pick({2: 1, 8: 1, 16: 1})}

static uint8_t *card_table;"""
    choice = """size_t card = random_below(self, REGIONS * CARDS_A_REGION);
size_t region = card / CARDS_A_REGION;

region = IS_FIXED ? self->id * (2 * PAGE / CARDS_A_REGION) + region : region * THREADS + self->id;
card = region * CARDS_A_REGION + card % CARDS_A_REGION;"""
    return Layout(declarations, "card_table = alloc_pages(THREADS * 2 * PAGE);", ["card_table[card]"], choice)


def array_of_locks(parameters, dice, index):
    array, setup = stored(dice, "struct shard", "shards", "THREADS")
    if parameters.access == "spinlock":
        setup += "\nfor (int id = 0; id < THREADS; id++)\n\tpthread_spin_init(&shards[id].lock, 0);"
    shard = f"struct shard {{\n\t{LOCK_TYPES[parameters.access]} lock;\n}} APART;"
    return Layout(f"{shard}\n\n{array}", setup, [f"shards[{index}].lock"])


def locks(parameters, dice):
    """Each thread takes its own lock, of an array of them."""
    return array_of_locks(parameters, dice, "self->id")


def one_lock(parameters, dice):
    """All threads take the same lock. In the twin, each has its own."""
    return array_of_locks(parameters, dice, "IS_FIXED ? self->id : 0")


def counter(parameters, dice):
    """All threads use the same counter. In the twin, each has its own."""
    array, setup = stored(dice, "struct counter", "served", "THREADS")
    declarations = f"struct counter {{\n\t{parameters.type} value;\n}} APART;\n\n{array}"
    return Layout(declarations, setup, ["served[IS_FIXED ? self->id : 0].value"])
