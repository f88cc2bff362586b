# SPDX-License-Identifier: GPL-2.0-only
# The programs of the torture test. A victim's name tells how it is linked and optimised.

VICTIM_SOURCES := $(wildcard tests/remap/*.cpp)
VICTIMS := $(addprefix $(BUILD)/remap/victim-,pie-O2 pie-O0 fixed-O2 static-O2)
VICTIM_FLAGS_pie := -fPIE -pie
VICTIM_FLAGS_fixed := -fno-PIE -no-pie
VICTIM_FLAGS_static := -static -DIS_STATIC

$(VICTIMS): $(BUILD)/remap/victim-%: $(VICTIM_SOURCES) tests/remap/victim.h
	@mkdir -p $(@D)
	$(CXX) -std=gnu++17 -Wall -Wextra $(WERROR) -fnon-call-exceptions -pthread -Wl,-z,lazy \
		$(VICTIM_FLAGS_$(firstword $(subst -, ,$*))) -$(lastword $(subst -, ,$*)) -o $@ $(VICTIM_SOURCES)

$(BUILD)/remap/driver: $(call objects,obj,tests/remap/driver.c) $(BUILD)/obj/libmemwatch.a
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) -o $@ $^ $(MW_LIBS)

.PHONY: torture-programs
torture-programs: $(VICTIMS) $(BUILD)/remap/driver $(BUILD)/memwatchctl
test-programs: torture-programs
