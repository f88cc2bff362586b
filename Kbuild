# SPDX-License-Identifier: GPL-2.0-only

ccflags-y := -I$(src)

obj-m := memwatch.o
memwatch-y := $(addprefix module/, device.o event.o filter.o main.o pacer.o proc.o record.o \
		relay.o ring.o session.o validate.o)
