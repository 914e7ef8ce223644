# shellcheck shell=bash
# Sourced by the other scripts: moves to the top of the checkout, and knows Debian's packages.
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit 1
PATH=$PATH:/usr/sbin:/sbin

# Every package that the project needs, after the job that needs it.
packages_for() {
  case $1 in
    libraries) echo g++ cmake ninja-build pkg-config libusb-1.0-0-dev libboost-dev libfmt-dev \
      libspdlog-dev libcli11-dev nlohmann-json3-dev libmnl-dev libpcap-dev zlib1g-dev liburing-dev \
      liblzma-dev libzstd-dev libssl-dev libncurses-dev libtraceevent-dev libtracefs-dev ;;
    lab-libraries) echo libusbredirparser-dev libfdt-dev libdw-dev ;;
    build) echo "$(packages_for libraries)" libjs-chart.js help2man iperf3 iproute2 iputils-ping ;;
    lab) echo "$(packages_for lab-libraries)" qemu-system-x86 kmod xz-utils zstd ethtool netsniff-ng \
      python3 ;;
    # Only unpacked, as the package would start a server on this machine.
    far-end) echo memcached ;;
    unit) echo libgtest-dev libgmock-dev iproute2 ethtool nftables xz-utils zstd ;;
    board) echo g++-aarch64-linux-gnu qemu-system-arm ;;
    # For arm64, and only unpacked. libc6-dbg names the C library's functions in a profile.
    on-board) echo bash dash coreutils diffutils findutils grep sed gzip tar util-linux mount \
      libc-bin procps kmod iproute2 iputils-ping iperf3 ethtool tcpdump nftables python3 libc6-dbg ;;
    test) echo "$(packages_for unit)" libbenchmark-dev python3 busybox tcpdump tshark chromium \
      cmark-gfm udev tmux procps ;;
    guest) echo network-manager dbus-daemon systemd ppp pppoe iptables dnsmasq-base isc-dhcp-client \
      isc-dhcp-server dhcpcd-base avahi-daemon ifupdown ;;
    openrc) echo openrc ;;
    package) echo dpkg-dev file ;;
    roots) echo debootstrap git ;;
    cross) echo qemu-user ;;
    lint) echo git clang-19 libclang-rt-19-dev clang-format-19 clang-tidy-22 shellcheck python3-venv ;;
  esac
}

say() { echo "${0##*/}: $*" >&2; }

die() {
  say "$@"
  exit 1
}

# usage STATUS: prints the comment that heads the script.
usage() {
  sed -n '2,/^[^#]/s/^# \?//p' "scripts/${0##*/}" >&$(($1 == 0 ? 1 : 2))
  exit "$1"
}

# install_packages JOB...
install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    say "this is not Debian, so install the like of: $(for job; do packages_for "$job"; done | xargs)"
    return
  fi
  local job package installed missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get)
  # shellcheck disable=SC2016 # the fields are dpkg's
  installed=$(dpkg-query -W -f '${db:Status-Status} ${Package} ${Provides} \n' |
    sed -n 's/^installed//p' | tr ',\n' '  ')
  for job; do
    for package in $(packages_for "$job"); do
      [[ "$installed ${missing[*]} " == *" $package "* ]] || missing+=("$package")
    done
  done
  ((${#missing[@]} > 0)) || return 0

  say "installing with apt: ${missing[*]}"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "there is no sudo: install them as root, and try again"
    apt=(sudo "${apt[@]}")
  fi
  apt+=(-q -o DPkg::Lock::Timeout=300)
  "${apt[@]}" update >&2 || say "apt-get update failed; trying with the lists at hand"
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >&2
}

# unpack_packages FOLDER "PACKAGES" [APT OPTION...]
# Unpacks them into FOLDER, with whatever they need that apt finds missing. Installs nothing.
unpack_packages() {
  local root=$PWD/$1 state=$PWD/$1.apt packages package list
  [[ $(cat "$root.done" 2>/dev/null) != "$2" || ! -d $root/DEBIAN ]] || return 0
  read -ra packages <<<"$2"
  say "unpacking into $1, without installing: $2"
  rm -rf "$root" "$root.done"
  mkdir -p "$state"/{lists,archives}/partial "$root"/usr/{bin,lib,sbin} "$root/DEBIAN"
  ln -sft "$root" usr/{bin,lib,sbin}
  local apt=(apt-get -qq -o Debug::NoLocking=1 -o APT::Sandbox::User=root
    -o "Dir::State::lists=$state/lists" -o "Dir::Cache=$state" "${@:3}")
  "${apt[@]}" update >&2 || say "apt-get update failed; trying with the lists that it got"
  "${apt[@]}" install -y --download-only --no-install-recommends "${packages[@]}" >&2 || return
  for package in "$state"/archives/*.deb; do
    [[ -f $package ]] || continue
    dpkg-deb --fsys-tarfile "$package" | tar -x -C "$root" --keep-directory-symlink \
      --no-same-owner --exclude=./usr/share/{doc,locale,man} || return
    # From these dpkg-shlibdeps learns which package has a library, and since which version.
    for list in shlibs symbols; do
      dpkg-deb --info "$package" $list >>"$root/DEBIAN/$list" 2>/dev/null || true
    done
    dpkg-deb --show "$package" >>"$root/DEBIAN/versions"
  done
  rm -r "$state"
  echo "$2" >"$root.done"
}

# The board's /usr, which is also what cross builds compile against.
arm64_root=build/board/root

unpack_arm64_root() {
  local libraries link
  command -v apt-get >/dev/null || return
  libraries=$(for job in build lab test; do packages_for $job; done | xargs -n 1 | grep -e '-dev$')
  unpack_packages $arm64_root "$(xargs <<<"$libraries $(packages_for on-board)")" \
    -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State::status=/dev/null || return
  # Absolute links would lead the linker to this machine's own libraries.
  find $arm64_root/usr/lib -lname '/*' -name '*.so*' -print0 | while IFS= read -r -d '' link; do
    ln -sfnr "$arm64_root$(readlink "$link")" "$link"
  done
  # As installing would. The board's Python starts several times faster for it.
  /usr/bin/python3 -m compileall -qq -s $arm64_root -p / $arm64_root/usr/lib/python3.*/ || true
}

# One compiler for each core, as far as memory allows: the largest files take about 800 MB.
compiler_jobs() {
  awk -v cores="$(nproc)" '$1 == "MemAvailable:" { n = int($2 / 800000)
    print (n < 1 ? 1 : n < cores ? n : cores) }' /proc/meminfo
}

# configure FOLDER [CMAKE OPTION...]
configure() {
  cmake -S . -B "$@" -G Ninja --log-level=WARNING >&2
}

# compile FOLDER [TARGET...]
compile() {
  ninja -j "$(compiler_jobs)" -C "$@" >&2
}

# The tree for the sanitizers, the fuzzers and clang-tidy.
configure_checked_tree() {
  configure build-asan -DCMAKE_CXX_COMPILER=clang++-19 \
    -DUSBETH_SANITIZE=address,undefined,fuzzer-no-link -DCMAKE_BUILD_TYPE=Debug \
    -DCMAKE_CXX_FLAGS_DEBUG=
}

# under_tsan TARGET...: builds them with ThreadSanitizer into build-tsan, and runs the unit tests
# among them.
under_tsan() {
  configure build-tsan -DUSBETH_SANITIZE=thread -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=
  compile build-tsan "$@"
  export TSAN_OPTIONS=halt_on_error=1
  local target
  for target; do
    # Its fixed address ranges do not suit the randomisation of recent kernels.
    [[ $target != *_tests ]] || setarch -R "build-tsan/tests/${target%_tests}/$target" --gtest_brief=1
  done
}
