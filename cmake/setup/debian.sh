# shellcheck shell=bash
# Packages from Debian. Sourced by ./dev and .ci/run.

deps=${LARDER_DEV_PREFIX:-${XDG_CACHE_HOME:-$HOME/.cache}/larder}

say() { printf 'larder: %s\n' "$*" >&2; }

die() {
  say "$*"
  exit 1
}

# Runs a command while no other does so, since stages that run side by side share the package
# managers' state. The command must not call this again.
exclusively() {
  mkdir -p "$deps"
  {
    flock 9
    "$@" 9>&-
  } 9>"$deps/lock"
}

# Installs those of the named packages that are missing from the system's own release.
install_packages() {
  local package missing=() as_root=()
  command -v dpkg-query >/dev/null || return 0
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "install these packages as root first: ${missing[*]}"
    as_root=(sudo)
  fi
  say "installing ${missing[*]}"
  exclusively "${as_root[@]}" apt-get -qq update >&2
  exclusively "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# The address of the Debian archive that the system's own sources name.
debian_mirror() {
  # shellcheck disable=SC2016 # apt expands these fields itself
  apt-get indextargets --format '$(LABEL) $(REPO_URI)' | awk '$1 == "Debian" && !n++ { print $2 }'
}

# Runs an apt tool against Debian unstable, with lists of its own: the system is never upgraded.
unstable() {
  local tool=$1 state=$deps/apt
  shift
  exclusively "$tool" -o "Dir::Etc::SourceList=$state/sources.list" -o "Dir::Etc::SourceParts=$state/none" \
    -o "Dir::State::Lists=$state/lists" -o "Dir::State::status=$state/status" \
    -o "Dir::Cache=$state/cache" -o "APT::Sandbox::User=$(id -un)" "$@"
}

update_unstable() {
  local state=$deps/apt mirror
  [[ -z ${unstable_is_current:-} ]] || return 0
  command -v apt-get >/dev/null || die "no Kokkos was found: install 4.5 or later and set Kokkos_ROOT"
  mirror=$(debian_mirror)
  if [[ -z $mirror ]] && ((EUID == 0)); then
    exclusively apt-get -qq update >&2
    mirror=$(debian_mirror)
  fi
  [[ -n $mirror ]] || die "apt knows no Debian archive: run 'apt-get update', or set Kokkos_ROOT"
  mkdir -p "$state"/{none,lists/partial,cache/archives/partial}
  touch "$state/status"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror unstable main" \
    >"$state/sources.$$"
  mv "$state/sources.$$" "$state/sources.list"
  unstable apt-get -qq update >&2
  unstable_is_current=1
}

# unpack_unstable PREFIX PACKAGE...
unpack_unstable() {
  local prefix=$1 downloads archive
  shift
  update_unstable
  downloads=$(mktemp -d)
  (cd "$downloads" && unstable apt-get -qq download "$@" >&2)
  mkdir -p "$prefix"
  for archive in "$downloads"/*.deb; do dpkg -x "$archive" "$prefix"; done
  rm -r "$downloads"
}

# The package that holds the shared library of a -dev package, whatever its version is today.
runtime_package() {
  unstable apt-cache depends "$1" | awk -v stem="$2" '$1 == "Depends:" && index($2, stem) == 1 && !n++ { print $2 }'
}
