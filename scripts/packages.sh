# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The Debian packages that each job needs. Source this file.

# shellcheck disable=SC2034 # The scripts that source this file use them.
{
	BUILD_PACKAGES=(clang gcc libc6-dev make pkg-config libdw-dev libelf-dev libhwloc-dev
		libiberty-dev libjson-c-dev libzydis-dev libzycore-dev libzstd-dev libinih-dev
		libacl1-dev libmicrohttpd-dev libnl-3-dev libnl-genl-3-dev libsystemd-dev
		libbpf-dev libdebuginfod-dev libncurses-dev libseccomp-dev libsqlite3-dev
		libcap-dev libcsv-dev liblzma-dev libnuma-dev libunistring-dev zlib1g-dev)
	SINGLE_PACKAGES=(dpkg-dev libbz2-dev)
	TEST_PACKAGES=("${SINGLE_PACKAGES[@]}" rpm
		check chromium dwz g++ gfortran libjemalloc2 libomp-dev libpfm4-dev libtcmalloc-minimal4
		gcc-multilib golang-go linux-perf lld musl-tools patch procps python3 sqlite3 time tmux util-linux
		default-jdk-headless python3-yaml zstd)
	LINT_PACKAGES=(clang-format clang-tidy eslint flake8 git linux-source-6.12 perl shellcheck
		sparse xz-utils)
	PACKAGING=(bash-completion build-essential debhelper dh-dkms man-db systemd)
	VM_PACKAGES=(bc bison busybox-static crun dkms e2fsprogs fakeroot flex kmod libelf-dev linux-perf
		linux-source-6.12 mmdebstrap python3 qemu-system-x86 sparse uidmap xz-utils zstd
		"${PACKAGING[@]}")
}

# Large downloads and builds, kept outside the checkout.
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/memwatch
export CACHE

install_missing() {
	local missing=() sudo=() package

	if ! command -v dpkg-query >/dev/null; then
		echo "Not a Debian system, so going on as if these were installed: $*" >&2
		return
	fi
	for package; do
		dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null |
			grep -qx installed || missing+=("$package")
	done
	((${#missing[@]})) || return 0

	echo "Installing: ${missing[*]}" >&2
	((EUID == 0)) || sudo=(sudo)
	# One unreachable source must not stop us if the others have the packages.
	"${sudo[@]}" apt-get update -qq || true
	"${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
		apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}
