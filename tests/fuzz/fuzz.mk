# SPDX-License-Identifier: GPL-2.0-only
# tests/fuzz/run makes this, with clang.

FUZZ_SOURCES := $(wildcard tests/fuzz/*.c) $(filter-out %/main.c,$(DAEMON_SOURCES)) \
		$(addprefix tools/memwatchctl/,plan.c plan_fit.c preload.c program.c)

.PHONY: fuzzer
fuzzer: $(BUILD)/parsers
	ln -sf ../libmemwatch-repair.so $(BUILD)/

$(BUILD)/parsers: $(call objects,sanitized,$(FUZZ_SOURCES)) $(BUILD)/sanitized/libmemwatch.a
	$(CC) $(SANITIZE) -fsanitize=fuzzer -o $@ $^ $(MW_LIBS) $(DAEMON_LIBS)
