#!/usr/bin/env bash
# Installs fastconv as a user would, outside the checkout, and runs the demo and the core tests.
#   check.sh wheel   from a wheel built from the sdist, beside the oldest NumPy
#   check.sh git     from the git URL of the last commit, beside the newest, and then as editable
# The Makefile puts build, auditwheel and patchelf on the PATH.
source "$(dirname "$0")/common.sh"

python=$("${PYTHON:-python3}" -c 'import sys; print(sys.executable)')
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

install() {
  "$python" -m venv environment
  environment/bin/python -m pip install --quiet --disable-pip-version-check "$@"
}

check_variable() {
  FASTCONV_ACCELERATE=1 environment/bin/python -c 'import numpy; numpy.convolve._fastconv_stand_in'
}

# The demo runs first, to show that NumPy is all that the package needs.
demonstrate_and_test() {
  local tests=$1
  shift
  environment/bin/python -m fastconv --batch 1
  check_variable
  environment/bin/python -m pip install --quiet --disable-pip-version-check --no-compile \
    --prefer-binary --requirement "$tests/tests/distribution/requirements.txt" "$@"
  environment/bin/python -c 'import fastconv; fastconv.show_config()'
  cd "$tests"
  "$scratch/environment/bin/python" -m pytest -q -m "not thorough" \
    tests/api tests/numerics tests/planner tests/process
}

check_wheel() {
  local output=$checkout/build/wheel
  local oldest=(--constraint "$checkout/tests/distribution/oldest-numpy.txt")
  rm -rf "$output"
  mkdir -p "$output"
  # With no option to say otherwise, this builds the sdist and then the wheel from it. It unpacks
  # within the checkout, where ccache can tell that it has seen the same files.
  TMPDIR=$output pyproject-build --outdir "$output" "$checkout"
  auditwheel repair --wheel-dir "$output/repaired" "$output"/*.whl
  local wheel=("$output"/repaired/*.whl)
  check_size "${wheel[0]}"
  install "${oldest[@]}" "${wheel[0]}"
  tar -xzf "$output"/*.tar.gz
  demonstrate_and_test "$scratch"/fastconv-* "${oldest[@]}"
}

check_git() {
  install "git+file://$checkout"
  git clone --quiet "$checkout" clone
  (demonstrate_and_test "$scratch/clone")
  install --editable clone
  check_variable
}

case ${1:-} in
  wheel) check_wheel ;;
  git) check_git ;;
  *)
    echo "usage: $0 wheel|git" >&2
    exit 2
    ;;
esac
