# SPDX-License-Identifier: GPL-2.0-only
# Kbuild writes its objects beside the sources, so it runs in a tree of links to them.

KDIR ?= /lib/modules/$(shell uname -r)/build

# One tree for each module and kernel.
kbuild_tree = $(abspath $(BUILD))/kbuild/$(@:-sparse=)-$(firstword $(shell echo $(abspath $(KDIR)) | cksum))

# $(call kbuild,KBUILD_FILE,ARGUMENTS)
define kbuild
	@test -f $(KDIR)/Makefile || \
		{ echo "No kernel headers in $(KDIR): install them, or set KDIR." >&2; exit 1; }
	@mkdir -p $(kbuild_tree)
	@cp -rsf $(abspath uapi module tests/kunit $(1)) $(kbuild_tree)
	+$(MAKE) -C $(KDIR) M=$(kbuild_tree) W=1 KCFLAGS="$(WERROR) $(KCFLAGS)" $(2) modules
endef

.PHONY: module module-sparse kunit-module

module:
	$(call kbuild,Kbuild)
	cp $(kbuild_tree)/memwatch.ko $(BUILD)

module-sparse:
	$(call kbuild,Kbuild,C=2 CF=-Wsparse-error)

kunit-module:
	$(call kbuild,tests/kunit/Kbuild,MW_SOURCE=$(CURDIR))
	cp $(kbuild_tree)/memwatch_kunit.ko $(BUILD)
