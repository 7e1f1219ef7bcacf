#!/usr/bin/env bash
# Installs fastconv in one of conda-forge's Pythons, and runs the demo and the tests there.
#   pythons.sh oldest|newest|free-threaded [ARGUMENT...]   The arguments go to pytest.
source "$(dirname "$0")/common.sh"

case $1 in
  oldest) package=python=3.10 ;;
  newest) package=python ;;
  free-threaded) package=python-freethreading ;;
esac
work=$checkout/build/python-$1
shift

need ccache "Debian's ccache"
if [[ ! -x $work/python/bin/python ]]; then
  need micromamba "it as https://mamba.readthedocs.io describes"
  micromamba create --yes --quiet --prefix "$work/python" --override-channels \
    --channel conda-forge "$package" pip
fi
export PATH=$work/python/bin:$PATH
cd "$checkout"

# Only the bindings include Python's headers, so all other objects come from the cache. The compiler
# is named, or each Python would add options of its own.
CXX=${CXX:-c++} CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_BASEDIR=$checkout \
  python -m pip install --quiet --disable-pip-version-check --prefer-binary \
  -Cbuild-dir="$work" -Ccmake.define.FASTCONV_WERROR="$WERROR" .

python -c 'import importlib.metadata as m; print(*m.requires("fastconv"), sep="\n")' |
  sed -n 's/;.*"test".*//p' > "$work/requirements.txt"
if [[ $package == python-freethreading ]]; then
  # Neither PyPI nor conda-forge has a build of safetensors for it. Only the examples need that.
  sed -i /^safetensors/d "$work/requirements.txt"
  set -- --ignore=tests/project/test_examples.py "$@"
fi
python -m pip install --quiet --disable-pip-version-check --prefer-binary -r "$work/requirements.txt"

python -VV
python -m fastconv --batch 1
python -m pytest -q -o cache_dir="$work/pytest" "$@"
