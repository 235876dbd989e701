#!/usr/bin/env bash
# Installs bwprobe as a user would, and uses it outside the checkout. Only pip needs a network.
set -euo pipefail

usage() {
  cat >&2 <<'END'
usage: tests/install/run.sh tree BUILD_DIR
       tests/install/run.sh deb FILE.deb
       tests/install/run.sh pip FILE.whl|git+URL [PIP_OPTION...]
       tests/install/run.sh fetch GIT_URL REVISION [CMAKE_OPTION...]

  tree    install that build, move the tree, and build and test the example against it
  deb     install the package with dpkg, diagnose a program, and remove the package
  pip     install into a new virtual environment, and use the command and the module
  fetch   build a project that gets bwprobe by FetchContent, and diagnose its program

Without a GPU, a saved capture is diagnosed, and the tests that need one must be skipped.
END
  exit 2
}

source=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp "$source/tests/programs/open_gettimeofday_sum.cu" "$work/program.cu"

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

has_gpu() { nvidia-smi --list-gpus >/dev/null 2>&1; }
if has_gpu; then export CUDAARCHS=native; fi

expect_diagnosis() {
  local bwprobe=$1 input=program.cu report
  has_gpu || input=$source/tests/captures/cases/depth_fuse.bad.bwprobe
  report=$(cd "$work" && "$bwprobe" diagnose "$input")
  echo "$report"
  [[ $report == *'error[timer-before-sync]'* ]] || fail "the finding is missing"
  if has_gpu; then
    # A view whose library is not found would only be left out.
    report=$("$bwprobe" doctor) || true
    echo "$report"
    [[ $report == *'ok  timeline'* && $report != *'was not found'* ]] || fail "a view is missing"
  fi
}

# With a GPU every test must run, and without one every test must be skipped.
expect_tests() {
  local build=$1 count=$2 outcome='[*]Skipped'
  if has_gpu; then outcome=' Passed'; fi
  ctest --test-dir "$build" --output-on-failure | tee "$work/ctest.log"
  [[ $(grep -c "Test  *#.*$outcome" "$work/ctest.log") == "$count" ]] ||
    fail "expected $count tests to end as$outcome"
}

try_tree() {
  local moved="$work/moved tree"
  cmake --install "$1" --prefix "$work/installed" >/dev/null
  mv "$work/installed" "$moved"
  expect_diagnosis "$moved/bin/bwprobe"
  cp -r "$source/examples/tile-transform" "$work/example"
  cmake -S "$work/example" -B "$work/build" --log-level=NOTICE \
    -DCMAKE_PREFIX_PATH="$moved" -DCMAKE_BUILD_TYPE=Release
  cmake --build "$work/build"
  expect_tests "$work/build" 6
}

try_deb() {
  as_root=()
  ((EUID == 0)) || as_root=(sudo)
  if dpkg --status bwprobe >/dev/null 2>&1; then fail "bwprobe is installed already"; fi
  trap '"${as_root[@]}" dpkg --purge bwprobe; rm -rf "$work"' EXIT
  "${as_root[@]}" dpkg --install "$1"
  expect_diagnosis /usr/bin/bwprobe
}

try_pip() {
  local findings='import bwprobe, sys; print(bwprobe.diagnose(sys.argv[1]).findings[0].id)'
  python3 -m venv "$work/venv"
  "$work/venv/bin/pip" install -q "$@"
  expect_diagnosis "$work/venv/bin/bwprobe"
  cd "$work"
  [[ $(venv/bin/python -c "$findings" "$source/tests/captures/cases/matrix_flip.bad.bwprobe") == bank-conflict ]] ||
    fail "the module does not work"
}

try_fetch() {
  cp -r "$source/tests/install/fetch" "$work/project"
  cmake -S "$work/project" -B "$work/build" --log-level=NOTICE \
    -DURL="$1" -DREVISION="$2" -DPROGRAM="$work/program.cu" "${@:3}"
  cmake --build "$work/build" --parallel "$(nproc)" >/dev/null
  expect_tests "$work/build" 1
  cmake --install "$work/build" --prefix "$work/installed" >/dev/null
  [[ ! -e $work/installed ]] || fail "bwprobe added install rules to its parent"
}

case "${1:-}:$#" in
  tree:2) try_tree "$2" ;;
  deb:2) try_deb "$2" ;;
  pip:1 | fetch:[12]) usage ;;
  pip:*) try_pip "${@:2}" ;;
  fetch:*) try_fetch "${@:2}" ;;
  *) usage ;;
esac
echo PASSED
