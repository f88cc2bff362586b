# SPDX-License-Identifier: GPL-2.0-only

ccflags-y := -I$(src)
# Kernels before 5.18 are written in C89.
ccflags-y += $(if $(filter -std=gnu89,$(KBUILD_CFLAGS)),-std=gnu11)

# $(call mw_probe,NAME,HEADER,WORD) defines MW_HAVE_NAME for module/compat.h if the header has the word.
mw_probe = $(if $(wildcard $(srctree)/$(2)),,$(error The kernel's headers lack $(2))) \
	$(shell grep -qw $(3) $(srctree)/$(2) && echo -DMW_HAVE_$(1))

ccflags-y += $(call mw_probe,EXIT_GROUP_DEAD,include/trace/events/sched.h,group_dead)
ccflags-y += $(call mw_probe,RDMSRQ_SAFE,arch/x86/include/asm/msr.h,rdmsrq_safe)
ccflags-y += $(call mw_probe,SAMPLE_FLAGS,include/linux/perf_event.h,sample_flags)
ccflags-y += $(call mw_probe,VM_FLAGS_SET,include/linux/mm.h,vm_flags_set)

obj-m := memwatch.o
memwatch-y := $(addprefix module/, device.o event.o filter.o main.o pacer.o proc.o record.o \
		relay.o ring.o session.o validate.o)
