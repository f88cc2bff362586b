# SPDX-License-Identifier: GPL-2.0-only

BUILD ?= build
CFLAGS ?= -O2 -g
CLANG ?= clang
PKG_CONFIG ?= pkg-config
WITH_BPF ?= yes
# scripts/test sets it to -Werror. A user's newer compiler may warn of more.
WERROR ?=

# The folder of lib/arch/ with the code for the compiler's instruction set.
MACHINE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null || uname -m)))
ARCH := $(patsubst x86_64,x86,$(MACHINE))
ifeq ($(wildcard lib/arch/$(ARCH)),)
$(error memwatch has not been ported to $(MACHINE))
endif

# In silence, since scripts/requirements names all that is missing.
pkg_config = $(shell $(PKG_CONFIG) $(1) 2>/dev/null)
PACKAGES := libdw libelf json-c hwloc libnl-genl-3.0 libbpf libcap liblzma libseccomp numa sqlite3 zlib libzstd
DAEMON_PACKAGES := libsystemd inih libmicrohttpd libacl
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla \
	    -Wno-unused-parameter -Wno-missing-field-initializers $(WERROR)
MW_CPPFLAGS := -std=gnu11 -D_GNU_SOURCE -Ilib -Ilib/arch/$(ARCH) -Itools -Iuapi -I. \
	       $(patsubst -I%,-isystem %,$(call pkg_config,--cflags $(PACKAGES) $(DAEMON_PACKAGES)))
MW_CFLAGS = $(MW_CPPFLAGS) $(CPPFLAGS) $(WARNINGS) -fstack-protector-strong $(CFLAGS)
MW_LIBS := $(call pkg_config,--libs $(PACKAGES)) -lZydis -lcsv -lunistring -liberty -lm -ldl -pthread
CTL_LIBS := $(call pkg_config,--libs ncursesw)
DAEMON_LIBS := $(call pkg_config,--libs $(DAEMON_PACKAGES))
# For BPF, clang does not know where this system keeps asm/, but the compiler for the machine does.
asm_parent = $(patsubst %/asm/types.h,%,$(filter %/asm/types.h, \
		$(shell $(CC) $(CPPFLAGS) -M -include asm/types.h -x c /dev/null 2>/dev/null)))
BPF_CPPFLAGS = -target bpf -mcpu=v3 -D__TARGET_ARCH_$(ARCH) -Ilib $(filter-out -D%,$(CPPFLAGS)) \
	       $(patsubst -I%,-isystem %,$(call pkg_config,--cflags libbpf)) -isystem $(asm_parent)
# With the sanitizers, -O2 takes a third longer to compile.
SANITIZE := -O1 -U_FORTIFY_SOURCE -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

sources_in = $(sort $(shell find $(1) -name '*.c' ! -name '*.bpf.c'))
PRELOAD_PORT := $(wildcard lib/arch/$(ARCH)/preload/*.c)
AGENT_SOURCES := $(wildcard tools/agent/*.c lib/arch/$(ARCH)/agent/*.c)
ifeq ($(WITH_BPF),no)
LEFT_OUT := lib/source/bpf/% lib/source/alloc/links.c lib/source/alloc/probes.c
MW_CPPFLAGS += -DMW_WITHOUT_BPF
else
LEFT_OUT := lib/source/without_bpf/%
endif
LIB_SOURCES := $(filter-out lib/arch/% $(LEFT_OUT),$(call sources_in,lib)) \
	       $(filter-out $(PRELOAD_PORT) $(AGENT_SOURCES),$(call sources_in,lib/arch/$(ARCH)))
ALLOC_SOURCES := $(wildcard tools/alloc/*.c) $(PRELOAD_PORT)
REPAIR_SOURCES := $(addprefix tools/alloc/,next.c objects.c reach.c restrictions.c sanitizers.c stack.c) \
		  $(wildcard tools/alloc/repair/*.c lib/process/headroom.c) $(PRELOAD_PORT)
PRELOADED := libmemwatch-alloc.so libmemwatch-repair.so
# What glibc's loader may put for $PLATFORM in LD_PRELOAD.
PLATFORMS_64 := x86_64 haswell xeon_phi
PLATFORMS_32 := i586 i686
CTL_SOURCES := $(call sources_in,tools/memwatchctl)
DAEMON_SOURCES := $(call sources_in,daemon)
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/*_test.c))
TEST_TARGETS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/targets/*.c))

objects = $(patsubst %.c,$(BUILD)/$(1)/%.o,$(2))

.PHONY: all demo test-programs sparse print-cppflags print-bpf-cppflags clean
.SECONDARY:
.DELETE_ON_ERROR:

all: $(BUILD)/memwatchctl $(BUILD)/memwatchd $(addprefix $(BUILD)/,$(PRELOADED) libmemwatch-32.so)

REQUIREMENTS := $(BUILD)/obj/requirements-met
check_requirements = CC='$(CC)' CLANG='$(CLANG)' PKG_CONFIG='$(PKG_CONFIG)' CPPFLAGS='$(CPPFLAGS)' \
		     LDFLAGS='$(LDFLAGS)' WITH_BPF='$(WITH_BPF)' scripts/requirements
$(REQUIREMENTS):
	@$(check_requirements)
	@mkdir -p $(@D)
	@touch $@

$(BUILD)/obj/%.o: %.c | $(REQUIREMENTS)
	@mkdir -p $(@D)
	$(CC) $(MW_CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/sanitized/%.o: %.c | $(REQUIREMENTS)
	@mkdir -p $(@D)
	$(CC) $(MW_CFLAGS) $(SANITIZE) -MMD -MP -c -o $@ $<

vpath %.bpf.c lib/source/alloc lib/source/bpf
$(BUILD)/bpf/%.bpf.o: %.bpf.c | $(REQUIREMENTS)
	@mkdir -p $(@D)
	$(CLANG) $(BPF_CPPFLAGS) -Wall $(WERROR) -O2 -g -ffile-prefix-map=$(CURDIR)=. -MMD -MP -c -o $@ $<

PROBE_OBJECTS := $(foreach flavour,obj sanitized,$(call objects,$(flavour),lib/source/alloc/probes.c))
$(PROBE_OBJECTS): $(BUILD)/bpf/probes.bpf.o
FILTER_OBJECTS := $(foreach flavour,obj sanitized,$(call objects,$(flavour),lib/source/bpf/filter.c))
$(FILTER_OBJECTS): $(BUILD)/bpf/filter.bpf.o
$(PROBE_OBJECTS) $(FILTER_OBJECTS): private MW_CFLAGS += -Wa,-I$(BUILD)/bpf -fno-lto

# The agent runs in any process, without a C library, and must leave its threads' vector registers alone.
# So none of the user's flags apply.
$(BUILD)/agent/agent.elf: $(AGENT_SOURCES) tools/agent/agent.lds tools/agent/agent.h $(wildcard lib/arch/$(ARCH)/port/*.h) \
			  $(addprefix lib/repair/remap/,protocol.h gated.h) | $(REQUIREMENTS)
	@mkdir -p $(@D)
	$(CC) $(MW_CPPFLAGS) $(filter-out -D% -Wp%,$(CPPFLAGS)) $(WARNINGS) -U_FORTIFY_SOURCE -O2 -ffreestanding -fPIE \
		-fvisibility=hidden -mgeneral-regs-only -fno-stack-protector -fno-asynchronous-unwind-tables -nostdlib \
		-static -Wl,-T,tools/agent/agent.lds,--build-id=none -o $@ $(filter %.c,$^)

$(BUILD)/agent/agent.bin: $(BUILD)/agent/agent.elf
	objcopy -O binary -j .text $< $@

LINK_OBJECTS := $(foreach flavour,obj sanitized,$(call objects,$(flavour),lib/repair/remap/link.c))
$(LINK_OBJECTS): $(BUILD)/agent/agent.bin
$(LINK_OBJECTS): private MW_CFLAGS += -Wa,-I$(BUILD)/agent -fno-lto

# The assembler includes these, which the compiler's dependencies do not show.
$(foreach flavour,obj sanitized,$(call objects,$(flavour),lib/recording/database.c)): lib/recording/schema.sql
$(foreach flavour,obj sanitized,$(call objects,$(flavour),lib/service/history/write.c)): lib/service/history/schema.sql
$(foreach flavour,obj sanitized,$(call objects,$(flavour),lib/report/html/html.c)): $(wildcard lib/report/html/assets/*)

# It stands in for libc, whose symbol versions would keep a program with an older glibc from starting.
ANY_LIBC := $(BUILD)/obj/any-libc.so
$(ANY_LIBC): | $(REQUIREMENTS)
	@mkdir -p $(@D)
	$(CC) -shared -nostdlib -Wl,-soname,libc.so.6 -o $@ -x c /dev/null

# They are always optimised: they run in every malloc of the target, and some hooks must end in a jump.
$(BUILD)/libmemwatch-alloc.so: $(ALLOC_SOURCES) lib/source/alloc/table.h
$(BUILD)/libmemwatch-repair.so: $(REPAIR_SOURCES) tools/alloc/repair/rules.h lib/finding/repair_plan.h
$(BUILD)/libmemwatch-repair.so: private HOOK_FLAGS := -Wl,-z,initfirst
$(addprefix $(BUILD)/,$(PRELOADED)): $(wildcard tools/alloc/*.h lib/arch/$(ARCH)/port/*.h) $(ANY_LIBC) | $(BUILD)/platform
	$(CC) $(MW_CFLAGS) -O2 -fno-stack-protector -fno-lto -fPIC -fvisibility=hidden -fno-builtin \
		-fasynchronous-unwind-tables -shared -Wl,-z,now $(HOOK_FLAGS) $(LDFLAGS) \
		-o $@ $(filter %.c,$^) -nodefaultlibs -Wl,--no-as-needed $(ANY_LIBC) -l:libc_nonshared.a

$(BUILD)/libmemwatch-32.so: tools/alloc/sanitizers.c | $(REQUIREMENTS)
	@mkdir -p $(@D)
	$(CC) $(WARNINGS) -m32 -O2 -fPIC -shared -nostdlib -o $@ $<

# $(call link_platforms,FOLDER) gives each platform its libraries, of those in FOLDER.
# A shell that evaluates LD_PRELOAD puts nothing for $PLATFORM, so that case has links too.
link_platforms = for platform in $(PLATFORMS_64) $(PLATFORMS_32); do for name in $(PRELOADED); do \
		case $$platform in i?86) file=libmemwatch-32.so ;; *) file=$$name ;; esac; \
		install -d "$(1)/platform/$$platform" && \
		ln -sf ../$$name "$(1)/platform/$$name" && \
		ln -sf ../../$$file "$(1)/platform/$$platform/$$name" || exit; \
	done; done

$(BUILD)/platform $(BUILD)/sanitized/platform: %/platform: | %/libmemwatch-32.so
	$(call link_platforms,$*)

$(addprefix $(BUILD)/sanitized/,$(PRELOADED)): | $(BUILD)/sanitized/platform
$(BUILD)/sanitized/%.so: $(BUILD)/%.so
	install -D $< $@

$(BUILD)/obj/libmemwatch.a: $(call objects,obj,$(LIB_SOURCES))
$(BUILD)/sanitized/libmemwatch.a: $(call objects,sanitized,$(LIB_SOURCES))
%/libmemwatch.a:
	$(RM) $@
	$(AR) rcs $@ $^

$(BUILD)/memwatchctl: $(call objects,obj,$(CTL_SOURCES)) $(BUILD)/obj/libmemwatch.a
	$(CC) $(LDFLAGS) -o $@ $^ $(MW_LIBS) $(CTL_LIBS)

$(BUILD)/sanitized/memwatchctl: $(call objects,sanitized,$(CTL_SOURCES)) \
				$(BUILD)/sanitized/libmemwatch.a
	$(CC) $(LDFLAGS) $(SANITIZE) -o $@ $^ $(MW_LIBS) $(CTL_LIBS)

$(BUILD)/memwatchd: $(call objects,obj,$(DAEMON_SOURCES)) $(BUILD)/obj/libmemwatch.a
	$(CC) $(LDFLAGS) -o $@ $^ $(MW_LIBS) $(DAEMON_LIBS)

$(BUILD)/sanitized/memwatchd: $(call objects,sanitized,$(DAEMON_SOURCES)) \
			      $(BUILD)/sanitized/libmemwatch.a
	$(CC) $(LDFLAGS) $(SANITIZE) -o $@ $^ $(MW_LIBS) $(DAEMON_LIBS)

$(BUILD)/unit/%: $(call objects,sanitized,tests/unit/%.c tests/unit/main.c) \
		 $(BUILD)/sanitized/libmemwatch.a
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $(SANITIZE) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(MW_LIBS) \
		$(call pkg_config,--libs check)

$(filter $(BUILD)/unit/perf_file_%,$(UNIT_TESTS)): \
	$(call objects,sanitized,tests/unit/perf_file_reader.c tests/unit/perf_file_writer.c)

$(addprefix $(BUILD)/unit/,translate_test switch_test jump_test): \
	$(call objects,sanitized,tests/unit/rig.c lib/arch/$(ARCH)/agent/context.c)

$(BUILD)/unit/help_test: $(call objects,sanitized,$(filter-out %/main.c,$(CTL_SOURCES)))
$(BUILD)/unit/help_test: private MW_LIBS += $(CTL_LIBS)

$(BUILD)/unit/fitness_test: | $(BUILD)/targets/unfit

# It includes namer.c.
$(BUILD)/unit/daemon_test: $(call objects,sanitized,$(filter-out %/main.c %/namer.c,$(DAEMON_SOURCES)))
$(BUILD)/unit/daemon_test: private MW_LIBS += $(BUILD)/sanitized/libmemwatch.a $(DAEMON_LIBS)
$(BUILD)/unit/counters_test $(BUILD)/unit/dram_probe_test: private MW_LIBS += -lpfm

$(BUILD)/sim: $(call objects,obj,$(wildcard tests/sim/*.c)) $(BUILD)/obj/libmemwatch.a
	$(CC) $(LDFLAGS) -o $@ $^ $(MW_LIBS)

$(BUILD)/list-events: $(call objects,obj,tests/events/list_events.c) $(BUILD)/obj/libmemwatch.a
	$(CC) $(LDFLAGS) -o $@ $^ $(MW_LIBS)

$(BUILD)/demo/%: tools/demo/%.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(WARNINGS) -O2 -g -pthread -o $@ $<

$(BUILD)/demo/%-fixed: tools/demo/%.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(WARNINGS) -O2 -g -pthread -DFIXED -o $@ $<

$(BUILD)/targets/%: tests/targets/%.c $(BUILD)/workloads/harness.o
	@mkdir -p $(@D)
	$(CC) $(MW_CPPFLAGS) $(WARNINGS) -O2 -g -pthread -o $@ $^

demo: $(BUILD)/demo/server_stats $(BUILD)/demo/server_stats-fixed

test-programs: $(UNIT_TESTS) $(TEST_TARGETS) $(BUILD)/sim $(BUILD)/list-events $(BUILD)/sanitized/memwatchctl \
	       $(BUILD)/sanitized/memwatchd $(addprefix $(BUILD)/sanitized/,$(PRELOADED)) \
	       demo workloads workloads-O0

# One file a run: it loses count of the headers of many.
sparse:
	printf '%s\n' $(sort $(LIB_SOURCES) $(CTL_SOURCES) $(DAEMON_SOURCES) $(ALLOC_SOURCES) $(REPAIR_SOURCES) $(SINGLE_SOURCES) $(AGENT_SOURCES)) | \
		xargs -n 1 sparse -Wsparse-error -Wno-non-pointer-null -D__unwind_word__=__word__ $(MW_CPPFLAGS)

-include module/module.mk tests/workloads/workloads.mk tests/unit/fixtures/fixtures.mk tests/fuzz/fuzz.mk tests/remap/remap.mk
include dist/install.mk dist/single.mk

print-cppflags:
	@echo $(MW_CPPFLAGS)

print-bpf-cppflags:
	@echo $(BPF_CPPFLAGS)

clean:
	$(RM) -r $(BUILD)

-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
