#!/usr/bin/env bash
# Tests the switch beside the oldest or the newest NumPy, SciPy and PyTorch that it claims.
#   versions.sh oldest|newest [ARGUMENT...]   The arguments go to pytest.
source "$(dirname "$0")/common.sh"

case $1 in
  oldest) libraries=("numpy==1.24.*" "scipy==1.11.*" "torch==2.9.*") ;;
  newest) libraries=(numpy scipy torch) ;;
esac
work=$checkout/build/versions-$1
shift

[[ -d $work ]] || "${PYTHON:-python3}" -m venv "$work"
pip=("$work/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile)
"${pip[@]}" --upgrade --prefer-binary "${libraries[@]}" "$checkout"/build/wheel/*.whl \
  "dask[array,distributed]" astropy expecttest hypothesis ipython joblib ml_dtypes pillow psutil \
  pytest scikit-image
"${pip[@]}" --force-reinstall --no-deps "$checkout"/build/wheel/*.whl

cd "$checkout"
"$work/bin/python" -m pip list --disable-pip-version-check | grep -E '^(numpy|scipy|torch) '
"$work/bin/python" -m pytest -q -p no:cacheprovider tests/switch \
  tests/compat/test_{astropy,ndimage,ndimage_windows,scipy,signal,upfirdn}.py \
  tests/peers/test_torch_{switch,process}.py "$@"
