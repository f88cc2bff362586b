# SPDX-License-Identifier: GPL-2.0-only
# The packages are those of debian/, and tests/packages_test.py compares the two.

%bcond_without bpf
%global settings WITH_BPF=%{?with_bpf:yes}%{!?with_bpf:no} PREFIX=%{_prefix} SBINDIR=%{_sbindir} SYSCONFDIR=%{_sysconfdir}
%global module_source %{_usrsrc}/%{name}-%{version}

Name: memwatch
Version: 0.1.0
Release: 1%{?dist}
Summary: Finder of memory problems in running programs
License: GPL-2.0-only AND (GPL-2.0-only WITH Linux-syscall-note OR MIT)
Source0: %{name}-%{version}.tar.gz
ExclusiveArch: x86_64

# scripts/requirements checks the versions.
BuildRequires: gcc make pkgconfig binutils-devel elfutils-debuginfod-client-devel libcsv-devel libunistring-devel zydis-devel
BuildRequires: pkgconfig(hwloc) pkgconfig(inih) pkgconfig(json-c) pkgconfig(libacl) pkgconfig(libbpf) pkgconfig(libcap)
BuildRequires: pkgconfig(libdw) pkgconfig(libelf) pkgconfig(liblzma) pkgconfig(libmicrohttpd) pkgconfig(libnl-genl-3.0)
BuildRequires: pkgconfig(libseccomp) pkgconfig(libsystemd) pkgconfig(libzstd) pkgconfig(ncursesw) pkgconfig(numa)
BuildRequires: pkgconfig(sqlite3) pkgconfig(zlib)
%if %{with bpf}
BuildRequires: clang
%endif
# The unit reloads with it.
Requires: /bin/kill
Suggests: elfutils-debuginfod-client %{name}-dkms

# The preloaded libraries are for no other package to link with, and the one for 32 bits needs nothing.
%global __provides_exclude_from ^%{_prefix}/lib/%{name}/
%global __requires_exclude_from ^%{_prefix}/lib/%{name}/

%description
memwatch names the field, the object and the source line at which threads
contend for a cache line or wait for DRAM, without a recompile or a restart. It
samples with PEBS or IBS where the machine has them, and else with a timer.

This package has the command memwatchctl and the service memwatchd, which scans
the machine and publishes its findings over netlink, in stats files and to
Prometheus.

%package dkms
Summary: Finder of memory problems in running programs - kernel module
BuildArch: noarch
Requires: dkms
Requires(posttrans): dkms
Requires(preun): dkms
Enhances: %{name}

%description dkms
This package has the source of the optional kernel module, which DKMS builds
for each kernel whose headers are installed. The module samples memory accesses
on every CPU, and provides the generic netlink family for findings.

%prep
%setup -q

%build
%set_build_flags
%make_build %{settings}

%install
%make_install %{settings}
gzip -9n %{buildroot}%{_mandir}/man*/*
install -d %{buildroot}%{_docdir}/%{name} %{buildroot}%{module_source}/module
cp -r README.md CHANGELOG.md docs %{buildroot}%{_docdir}/%{name}
cp -r Kbuild dkms.conf uapi %{buildroot}%{module_source}
cp module/*.[ch] %{buildroot}%{module_source}/module

# As on Debian, installing starts the service and an upgrade restarts it. The macros for systemd would not start it.
%post
if [ "$1" -eq 1 ]; then
	systemctl --no-reload enable memwatchd.service >/dev/null 2>&1 || :
fi
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload || :
	if [ "$1" -eq 1 ] || systemctl -q is-enabled memwatchd.service; then
		systemctl restart memwatchd.service || :
	else
		systemctl try-restart memwatchd.service || :
	fi
fi

%preun
if [ "$1" -eq 0 ]; then
	if [ -d /run/systemd/system ]; then
		systemctl stop memwatchd.service || :
	fi
	systemctl --no-reload disable memwatchd.service >/dev/null 2>&1 || :
fi

# RPM knows no purge, so the history in /var/lib/memwatch stays, as after Debian's remove.
%postun
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload || :
fi

# After the whole transaction, since in an upgrade the old package leaves last, and may have the same name in DKMS.
%posttrans dkms
dkms add -m %{name} -v %{version} || :
for kernel in /lib/modules/*; do
	if [ -d "$kernel/build" ]; then
		dkms install -m %{name} -v %{version} -k "$(basename "$kernel")" || :
	fi
done
# The service loads the module as it starts, which may have been before there was one.
if [ -d /run/systemd/system ] && [ ! -d /sys/module/memwatch ] && modinfo memwatch >/dev/null 2>&1; then
	systemctl try-restart memwatchd.service >/dev/null 2>&1 || :
fi

%preun dkms
dkms remove -m %{name} -v %{version} --all || :

%files
%license LICENSE
%doc %{_docdir}/%{name}
%dir %{_sysconfdir}/%{name}
%config(noreplace) %{_sysconfdir}/%{name}/*
%{_bindir}/memwatchctl
%{_sbindir}/memwatchd
%{_prefix}/lib/%{name}
%{_prefix}/lib/systemd/system/memwatchd.service
%{_includedir}/memwatch*.h
%{_datadir}/%{name}
%{_datadir}/bash-completion/completions/memwatch*
%{_mandir}/man*/memwatch*

%files dkms
%license LICENSE
%{module_source}
