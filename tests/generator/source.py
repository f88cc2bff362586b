# SPDX-License-Identifier: GPL-2.0-only
"""The C source of a generated program."""

import textwrap

# It ends each line that touches the shared data, as in the workloads.
MARK = "/* contended */"

# In these, CELL stands for the thread's part of the shared data.
ACCESSES = {
    "update": "CELL += self->value | 1;",
    "store": "CELL = self->value + i;",
    "atomic_add": "__atomic_fetch_add(&CELL, 1, __ATOMIC_RELAXED);",
    "cas": """TYPE seen = __atomic_load_n(&CELL, __ATOMIC_RELAXED);

while (!__atomic_compare_exchange_n(&CELL, &seen, seen + 1, true, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED))
\t;""",
    "store_fence": "CELL = self->value + i;\n__atomic_thread_fence(__ATOMIC_SEQ_CST);",
    "store_locked": "pthread_mutex_lock(&self->lock);\nCELL = self->value + i;\npthread_mutex_unlock(&self->lock);",
    "store_then_unlock": "begin(self);\npublish(&CELL, self->value + i);\ncommit(self);",
    "read": "self->value += CELL;",
    "mutex": "pthread_mutex_lock(&CELL);\nself->value++;\npthread_mutex_unlock(&CELL);",
    "spinlock": "pthread_spin_lock(&CELL);\nself->value++;\npthread_spin_unlock(&CELL);",
    "exchange_lock": """while (__atomic_exchange_n(&CELL, 1, __ATOMIC_ACQUIRE))
\t;
self->value++;
__atomic_store_n(&CELL, 0, __ATOMIC_RELEASE);""",
}

TRANSACTION = f"""static __attribute__((noipa)) void begin(struct worker *self)
{{
\tpthread_mutex_lock(&self->lock);
}}

static __attribute__((noipa)) void publish(TYPE *place, TYPE value)
{{
\t*place = value; {MARK}
}}

static __attribute__((noipa)) void commit(struct worker *self)
{{
\tself->table[0]++;
\tpthread_mutex_unlock(&self->lock);
}}"""

# By name: about how many nanoseconds a step takes at 3 GHz, and the code for STEPS of them.
WORKS = {
    "integer": (1.3, "self->value = compute(self->value, STEPS);"),
    "float": (2.3, "for (int step = 0; step < STEPS; step++)\n\tself->real = self->real * 0.999 + 0.5;"),
    "memory": (2, "for (int step = 0; step < STEPS; step++)\n\tself->table[random_below(self, TABLE_WORDS)] += step;"),
    "copy": (5, """for (int step = 0; step < STEPS; step++)
\tmemmove(self->table, self->table + 1024, 64 + random_below(self, 64));"""),
}


def roles(parameters, layout):
    """The (access, cell) of each thread."""

    def access_of(thread):
        if layout.one_writer and thread:
            return "read"
        return ["update", "read"][thread % 2] if parameters.access == "reader" else parameters.access

    last = len(layout.cells) - 1
    return [(access_of(thread), layout.cells[min(thread, last)]) for thread in range(parameters.threads)]


def indented(*parts, depth=1):
    return textwrap.indent("\n".join(part.strip("\n") for part in parts if part), "\t" * depth)


def loop(name, parameters, layout, access, cell):
    step_ns, work = WORKS[parameters.work]
    steps = round(parameters.work_ns / step_ns)
    lines = [f"{line} {MARK}" if "CELL" in line else line for line in ACCESSES[access].splitlines()]
    statements = "\n".join(lines).replace("CELL", cell)
    body = indented(steps and work.replace("STEPS", str(steps)), layout.choice, statements, "end_operation();", depth=2)
    return f"static void {name}(struct worker *self)\n{{\n\tfor (int i = 0; i < BATCH; i++) {{\n{body}\n\t}}\n}}"


def write(parameters, layout):
    threads, timing = roles(parameters, layout), parameters.timing
    names = {role: f"serve_{number}" for number, role in enumerate(dict.fromkeys(threads))}
    schedule = (f"THREADS, {parameters.pinned:d}, {timing.late_share}, {timing.burst_seconds}, "
                f"{timing.period_seconds}, {timing.sleeps:d}")
    main = indented(f"static const struct schedule schedule = {{ {schedule} }};\n\nharness_init(argc, argv);",
                    layout.setup, "exit(drive(&schedule, batch));")
    parts = [
        f'/* {" ".join(str(parameters).split())} */\n#include "driver.h"\n\n#define THREADS {parameters.threads}',
        layout.declarations,
        *[TRANSACTION] * (parameters.access == "store_then_unlock"),
        *(loop(name, parameters, layout, *role) for role, name in names.items()),
        f"static void (*const tasks[THREADS])(struct worker *) = {{ {', '.join(map(names.get, threads))} }};",
        "static void batch(struct worker *self)\n{\n\ttasks[self->id](self);\n}",
        f"int main(int argc, char **argv)\n{{\n{main}\n}}\n",
    ]
    return "\n\n".join(parts).replace("TYPE", parameters.type)
