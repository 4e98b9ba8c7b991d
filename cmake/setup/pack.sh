# shellcheck shell=bash
# An archive of built programs for a machine that has a GPU's driver and nothing else. Needs debian.sh.

most_packed_bytes=60000000

# The C library and the driver's must be the other machine's own.
libraries_of() {
  local own='^(ld-linux|lib(c|m|dl|rt|pthread|resolv|util|cuda|nvidia-[a-z-]+)\.so)'
  ldd "$1" | awk -v own="$own" '$2 == "=>" && $3 ~ /^\// && $1 !~ own && $1 !~ /^\// { print $3 }'
}

# pack_programs BUILD-FOLDER ARCHIVE
pack_programs() {
  local folder=$1 archive=$2 scratch packed program library size
  scratch=$(mktemp -d)
  packed=$scratch/larder-trials
  mkdir -p "$packed"/{bin,lib,tests} "$(dirname "$archive")"
  while read -r place program; do
    cp "$program" "$packed/$place"
    while read -r library; do
      [[ -e $packed/lib/${library##*/} ]] || cp -L "$library" "$packed/lib"
    done < <(libraries_of "$program")
  done <"$folder/packed.txt"
  strip --strip-unneeded "$packed"/{bin,lib,tests}/*
  cp "${root:?}/cmake/setup/run_packed.sh" "$packed/run"
  tar -C "$scratch" -c larder-trials | xz -T0 >"$archive"
  rm -r "$scratch"
  size=$(stat -c %s "$archive")
  ((size < most_packed_bytes)) ||
    die "$archive has $size bytes, over $most_packed_bytes; build Kokkos for one architecture, and Larder without debug information"
  say "$archive has $((size / 1000000)) MB: unpack it with tar -xf, and start larder-trials/run"
}
