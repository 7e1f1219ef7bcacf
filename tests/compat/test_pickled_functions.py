"""Every public function, as the first release (commit 90221cd) pickled it, is today's."""

import pickle
import pkgutil

from support import DATA


def test_each_name_loads_as_itself():
    functions = pickle.loads((DATA / "pickles" / "functions.pickle").read_bytes())
    assert {"fastconv.conv", "fastconv.compat.dask.conv"} < functions.keys()
    for name, function in functions.items():
        assert function is pkgutil.resolve_name(name), name
