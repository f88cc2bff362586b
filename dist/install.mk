# SPDX-License-Identifier: GPL-2.0-only
# make install, uninstall, deb and rpm. docs/install.md describes the variables.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
SBINDIR ?= $(PREFIX)/sbin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
INCLUDEDIR ?= $(PREFIX)/include
UNITDIR ?= $(PREFIX)/lib/systemd/system
# Not under PREFIX: memwatchd looks in /etc wherever it is installed.
SYSCONFDIR ?= /etc

# memwatchctl looks for it there.
library_dir = $(abspath $(BINDIR)/../lib/memwatch)
installed_config = $(SYSCONFDIR)/memwatch/memwatchd.conf
installed_unit = $(UNITDIR)/memwatchd.service
installed_daemon = $(SBINDIR)/memwatchd$(if $(filter-out /etc,$(SYSCONFDIR)), --config $(installed_config))

# $(call each_file,ACTION) calls ACTION with the mode, the source and the directory of each file.
define each_file
	$(call $(1),755,$(BUILD)/memwatchctl,$(BINDIR))
	$(call $(1),755,$(BUILD)/memwatchd,$(SBINDIR))
	$(call $(1),644,$(BUILD)/libmemwatch-alloc.so,$(library_dir))
	$(call $(1),644,$(BUILD)/libmemwatch-repair.so,$(library_dir))
	$(call $(1),644,$(BUILD)/libmemwatch-32.so,$(library_dir))
	$(call $(1),644,dist/memwatchd.service,$(UNITDIR))
	$(call $(1),644,dist/man/memwatchctl.1,$(MANDIR)/man1)
	$(call $(1),644,dist/man/memwatchd.conf.5,$(MANDIR)/man5)
	$(call $(1),644,dist/man/memwatchd.8,$(MANDIR)/man8)
	$(call $(1),644,dist/completion/memwatchctl,$(DATADIR)/bash-completion/completions)
	$(call $(1),644,dist/completion/memwatchd,$(DATADIR)/bash-completion/completions)
	$(call $(1),644,uapi/memwatch.h,$(INCLUDEDIR))
	$(call $(1),644,uapi/memwatch_netlink.h,$(INCLUDEDIR))
	$(call $(1),644,dist/prometheus/alerts.yml,$(DATADIR)/memwatch/prometheus)
	$(call $(1),644,dist/grafana/memwatch.json,$(DATADIR)/memwatch/grafana)
	$(call $(1),644,dist/kubernetes/memwatch.yaml,$(DATADIR)/memwatch/kubernetes)
	$(call $(1),755,dist/slurm/prolog,$(DATADIR)/memwatch/slurm)
	$(call $(1),755,dist/slurm/epilog,$(DATADIR)/memwatch/slurm)
	$(foreach example,$(wildcard examples/*.model),$(call $(1),644,$(example),$(DATADIR)/memwatch/examples) &&) true
endef

install_file = install -D -m $(1) -t "$(DESTDIR)$(3)" $(2)
remove_file = $(RM) "$(DESTDIR)$(3)/$(notdir $(2))"

.PHONY: install uninstall deb rpm

install: all
	$(call each_file,install_file)
	$(call link_platforms,$(DESTDIR)$(library_dir))
	sed -i 's|=/usr/sbin/memwatchd|=$(installed_daemon)|' "$(DESTDIR)$(installed_unit)"
	test -e "$(DESTDIR)$(installed_config)" || test -L "$(DESTDIR)$(installed_config)" || \
		$(call install_file,644,daemon/memwatchd.conf,$(SYSCONFDIR)/memwatch)

# Settings that were changed stay.
uninstall:
	$(call each_file,remove_file)
	$(RM) -r "$(DESTDIR)$(library_dir)/platform"
	! cmp -s daemon/memwatchd.conf "$(DESTDIR)$(installed_config)" || \
		$(RM) "$(DESTDIR)$(installed_config)"
	for directory in $(addprefix $(DATADIR)/memwatch/,prometheus grafana kubernetes slurm examples) $(DATADIR)/memwatch \
			$(library_dir) $(SYSCONFDIR)/memwatch; do \
		rmdir "$(DESTDIR)$$directory" 2>/dev/null || true; \
	done

deb:
	dist/build-debs $(BUILD)/deb

rpm:
	WITH_BPF=$(WITH_BPF) dist/build-rpms $(BUILD)/rpm
