# SPDX-License-Identifier: GPL-2.0-only
# make single: one static memwatchctl that carries the preloaded libraries.

SINGLE := $(BUILD)/single
SINGLE_SOURCES := $(wildcard tools/single/*.c)
# Debian has no libudev.a, and hwloc uses it only to name disks.
SINGLE_LIBS = $(filter-out -ludev -lZydis,$(call pkg_config,--static --libs $(PACKAGES) ncursesw) $(MW_LIBS))
CARRIED := $(addprefix $(SINGLE)/carried/,$(PRELOADED) libmemwatch-32.so)

# See tools/single/isolation.h. The first is for hwloc's plugins and libdebuginfod, and the second is glibc's own,
# for character sets and NSS. libnl and libnuma can look up names, which memwatchctl never asks them to.
DIVERTED := dlopen __libc_dlopen_mode getprotobyname getprotobynumber \
	    udev_new udev_unref udev_device_new_from_subsystem_sysname udev_device_get_property_value udev_device_unref
divert = -Wl,--wrap=$(1),--defsym=__wrap_$(1)=$(2)

.PHONY: single
single: $(SINGLE)/memwatchctl $(SINGLE)/memwatchctl.licenses

$(SINGLE)/carried/%: $(BUILD)/%
	@mkdir -p $(@D)
	objcopy --strip-debug $< $@

$(call objects,obj,tools/single/libraries.c): $(CARRIED)
$(call objects,obj,tools/single/libraries.c): private MW_CFLAGS += -Wa,-I$(SINGLE)/carried -fno-lto

$(SINGLE)/libZydis.a: | $(REQUIREMENTS)
	@$(check_requirements) --static $(SINGLE_LIBS) -lc
	CC='$(CC)' dist/build-zydis $@

# glibc has the linker warn of each function that would load a library, so CI fails on a new use of one.
$(SINGLE)/memwatchctl: $(SINGLE)/libZydis.a $(call objects,obj,$(SINGLE_SOURCES) $(CTL_SOURCES)) $(BUILD)/obj/libmemwatch.a
	$(CC) $(LDFLAGS) -static-pie -Wl,-z,now,--strip-debug,-Map=$@.map $(if $(WERROR),-Xlinker --fatal-warnings) \
		$(foreach name,$(DIVERTED),$(call divert,$(name),find_nothing)) $(call divert,getaddrinfo,find_no_address) \
		-o $@ $(filter %.o,$^) -Wl,--start-group $(filter %.a,$^) $(SINGLE_LIBS) -Wl,--end-group

$(SINGLE)/memwatchctl.licenses: $(SINGLE)/memwatchctl dist/list-licenses
	dist/list-licenses $<.map >$@
