#!/usr/bin/env bash
# pack.sh ARCHIVE PROGRAM LAUNCHER STRIP MULTIARCH [SYSROOT]
# Makes ARCHIVE, a .tar.gz of usbeth with every library that it loads. launcher.cpp has the layout.
set -euo pipefail
archive=$1 program=$2 launcher=$3 strip=$4 multiarch=$5 sysroot=${6-}
here=$(dirname "$0")
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
name=$(basename "$archive" .tar.gz)
top=$work/$name
# Compiled into the program, so no library names them.
packages=(libboost-dev libcli11-dev nlohmann-json3-dev libjs-chart.js)

find_library() {
  local folder
  for folder in "$sysroot"/{usr/,}lib/"$multiarch"; do
    [[ ! -e $folder/$1 ]] || { echo "$folder/$1" && return; }
  done
  echo "pack.sh: $1 is not in $sysroot/usr/lib/$multiarch" >&2
  return 1
}

# Asks this machine's dpkg: a library's package has the same name on each architecture.
package_of() {
  dpkg-query --search "*/lib/$(dpkg-architecture -qDEB_BUILD_MULTIARCH)/$1" | sed -n '1s/:.*//p'
}

version_of() {
  { [[ -z $sysroot ]] || cat "$sysroot/DEBIAN/versions"; dpkg-query --show; } |
    awk -v name="$1" '!found && ($1 == name || index($1, name ":") == 1) { found = 1; print $2 }'
}

# With readelf, as ldd cannot read a program for another processor.
add_libraries_of() {
  local library file
  for library in $(LC_ALL=C readelf --dynamic "$1" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p'); do
    [[ $library != "$loader" && ! -e $top/lib/$library ]] || continue
    file=$(find_library "$library")
    install -m 644 "$file" "$top/lib/$library"
    packages+=("$(package_of "$library")")
    add_libraries_of "$file"
  done
}

add_program() {
  local file table
  loader=$(LC_ALL=C readelf --program-headers "$program" | sed -n 's/.*interpreter: .*\/\(.*\)\]/\1/p')
  mkdir -p "$top/lib/gconv"
  "$strip" -o "$top/usbeth" "$launcher"
  "$strip" -o "$top/lib/usbeth-program" "$program"
  file=$(find_library "$loader")
  install "$file" "$top/lib/usbeth"
  add_libraries_of "$program"
  # For files saved on Windows; see src/base/encoding.cpp.
  for table in UTF-16 CP1252; do
    file=$(find_library gconv/$table.so)
    install -m 644 "$file" "$top/lib/gconv"
  done
  printf 'module %s// INTERNAL %s 1\n' UTF-16LE UTF-16 UTF-16BE UTF-16 CP1252 CP1252 \
    >"$top/lib/gconv/gconv-modules"
}

add_licences() {
  local folder=$top/licenses package licence
  mkdir -p "$folder/common"
  cat >"$folder/README" <<END
usbeth is bundled with these Debian packages' libraries, unchanged, or is compiled with them.
Each has its notices here. Where they name /usr/share/common-licenses, read common/.
The source of each version is at https://snapshot.debian.org/binary/PACKAGE/

END
  for package in $(printf '%s\n' "${packages[@]}" | sort -u); do
    cp "/usr/share/doc/$package/copyright" "$folder/$package"
    echo "$package $(version_of "$package")" >>"$folder/README"
  done
  for licence in /usr/share/common-licenses/*; do
    ! grep -qsw "common-licenses/${licence##*/}" "$folder"/lib* || cp "$licence" "$folder/common"
  done
}

add_program
add_licences
for script in install usbeth-run; do install "$here/$script.sh" "$top/$script"; done
for system in openrc openwrt; do install -D "$here/$system.sh" "$top/$system/usbeth"; done
cp -r "$here"/../upgrade.sh "$here"/../../{README.md,CHANGELOG.md,docs} "$top"
# Owned by root, so that what root unpacks no other user can change.
tar -C "$work" --sort=name --owner=0 --group=0 --numeric-owner --mode=a+rX,go-w -czf "$work/new" "$name"
mv "$work/new" "$archive"
