# SPDX-License-Identifier: GPL-2.0-only
#
# Every source file here but the harness is a workload. All except silent_* have a fixed twin.
# CFLAGS is left out on purpose: the expected verdicts hold for these optimisation levels.

RUSTC ?= rustc

WL_DIR := tests/workloads
WL_FLAGS := -g -pthread -D_GNU_SOURCE -Wall -Wextra -Wshadow -Wno-unused-parameter $(WERROR)
WL_CFLAGS := -std=gnu11 $(WL_FLAGS) -Wstrict-prototypes -Wmissing-prototypes
WL_CXXFLAGS := -std=gnu++17 $(WL_FLAGS)
WL_RUSTFLAGS := --edition 2021 -g -D warnings
WL_HAVE_RUSTC := $(shell command -v $(RUSTC))

WL_SOURCES := $(wildcard $(WL_DIR)/*.c $(WL_DIR)/*.cpp $(if $(WL_HAVE_RUSTC),$(WL_DIR)/*.rs))
WL_NAMES := $(filter-out harness,$(basename $(notdir $(WL_SOURCES))))
WL_PROGRAMS := $(WL_NAMES) $(addsuffix -fixed,$(filter-out silent_%,$(WL_NAMES)))

# Arguments: target and directory name, optimisation level, program suffix, C flags, Rust flags.
define wl_program_rules
$(BUILD)/$(1)/%$(3): $(WL_DIR)/%.c $(BUILD)/$(1)/harness.o
	$$(CC) $$(WL_CFLAGS) -O$(2) $(4) $$(if $$(filter openmp_%,$$*),-fopenmp) -o $$@ $$^

$(BUILD)/$(1)/%$(3): $(WL_DIR)/%.cpp $(BUILD)/$(1)/harness.o
	$$(CXX) $$(WL_CXXFLAGS) -O$(2) $(4) -o $$@ $$^

$(BUILD)/$(1)/%$(3): $(WL_DIR)/%.rs $(WL_DIR)/harness.rs $(BUILD)/$(1)/harness.o
	MAKEFLAGS= $$(RUSTC) $$(WL_RUSTFLAGS) -C opt-level=$(2) $(5) \
		-C link-arg=$(BUILD)/$(1)/harness.o -C link-arg=-lc -o $$@ $$<
endef

# Arguments: target and directory name, optimisation level.
define wl_rules
.PHONY: $(1)
$(1): $(addprefix $(BUILD)/$(1)/,$(WL_PROGRAMS))
	$(if $(WL_HAVE_RUSTC),,@echo "$(RUSTC) not found: skipping the Rust workloads")

$(BUILD)/$(1)/harness.o: $(addprefix $(WL_DIR)/,harness.c harness.h workloads.mk)
	@mkdir -p $$(@D)
	$$(CC) $$(WL_CFLAGS) -O$(2) -c -o $$@ $$<

$(call wl_program_rules,$(1),$(2),,,)
$(call wl_program_rules,$(1),$(2),-fixed,-DFIXED,--cfg fixed)
endef

$(eval $(call wl_rules,workloads,2))
$(eval $(call wl_rules,workloads-O0,0))
