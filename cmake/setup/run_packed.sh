#!/usr/bin/env bash
# Runs Larder's check, tests and benchmarks from the archive that `./dev pack` made.
set -uo pipefail

here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
export LD_LIBRARY_PATH=$here/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

usage() {
  cat <<'TEXT'
usage: run [COMMAND]

  (none)              the short check, the tests and the short benchmarks
  check [OPTION...]   larder check
  test [OPTION...]    every test program, with GoogleTest's options
  bench [OPTION...]   the benchmarks, with --short or Google Benchmark's options
  exec PROGRAM...     anything else with these libraries, such as compute-sanitizer
TEXT
}

run_tests() {
  local program status=0
  for program in "$here"/tests/*; do
    echo "== ${program##*/}"
    OMP_NUM_THREADS=4 OMP_PROC_BIND=false timeout 900 "$program" --gtest_brief=1 "$@" || status=1
  done
  return $status
}

run_benchmarks() {
  OMP_PROC_BIND=${OMP_PROC_BIND:-spread} OMP_PLACES=${OMP_PLACES:-threads} "$here/bin/larder_benchmarks" "$@"
}

command=${1:-all}
(($# == 0)) || shift
case $command in
  all)
    status=0
    "$here/bin/larder" check --short || status=1
    run_tests || status=1
    run_benchmarks --short || status=1
    exit $status
    ;;
  check) exec "$here/bin/larder" check "$@" ;;
  test) run_tests "$@" ;;
  bench) run_benchmarks "$@" ;;
  exec) exec "$@" ;;
  help | -h | --help) usage ;;
  *)
    usage >&2
    exit 2
    ;;
esac
