"""`python -m fastconv.run`: starts a program as the interpreter would, with the switch on."""

import atexit
import builtins
import io
import itertools
import os
import pkgutil
import runpy
import sys
import time
from importlib.machinery import SourceFileLoader, SourcelessFileLoader
from types import ModuleType, TracebackType
from typing import Any, NoReturn

import _fastconv_hook as hook

_USAGE_STATUS = 2  # The interpreter's own, also for a script that it cannot open.


def main(usage: str) -> None:
    # Parsed by hand, since all that follows the program's name is the program's, "--" included.
    arguments = sys.argv[1:]
    flags = list(itertools.takewhile(("--report", "--check").__contains__, arguments))
    target, *rest = arguments[len(flags) :] or [""]
    if target in ("-h", "--help"):
        print(usage, end="")
        return
    module = None
    if target.startswith("-m"):
        module = target[2:] or (rest.pop(0) if rest else "")
    if module == "" or not target:
        _fail(f"name a script or a module to run\n\n{usage}")
    if module is None and target.startswith("-"):
        _fail(f"unknown option {target}\n\n{usage}")

    _arrange_the_switch(flags)
    namespace = _new_main()
    try:
        if module is None:
            sys.argv[:] = [target, *rest]
            _run_path(target, namespace)
        else:
            sys.argv[:] = ["-m", *rest]
            _run_module(module)
    except SystemExit:
        raise
    except BaseException as error:
        _hide_own_frames(error.__traceback__)
        raise


def _arrange_the_switch(flags: list[str]) -> None:
    """The environment carries the switch, so that the program's workers have it too."""
    if not hasattr(sys.modules["fastconv"], "__all__"):
        # The package was left empty for the runner's sake. The next import loads it whole.
        for name in [name for name in sys.modules if name.partition(".")[0] == "fastconv"]:
            del sys.modules[name]
    if os.environ.get(hook.VARIABLE, "").strip() in ("", "0"):
        os.environ[hook.VARIABLE] = "1"
    if "--check" in flags:
        os.environ[hook.CHECK_VARIABLE] = "1"
    if flags:
        import tempfile

        folder = os.environ[hook.LEDGER_VARIABLE] = tempfile.mkdtemp(prefix="fastconv-")
        # Registered first, so that it runs after the program's threads and exit handlers.
        atexit.register(_print_report, folder, os.getpid(), time.perf_counter())
    hook.start(reports=bool(flags))


def _new_main() -> dict[str, Any]:
    """Give the program a `__main__` that lasts, since threads and exit handlers pickle by it."""
    module = sys.modules["__main__"] = ModuleType("__main__")
    vars(module)["__builtins__"] = builtins
    if sys.version_info < (3, 14):
        module.__annotations__ = {}
    return vars(module)


def _run_module(name: str, set_argv: bool = True) -> None:
    # The interpreter's own -m calls this. The public run_module puts the old __main__ back.
    runpy._run_module_as_main(name, set_argv)  # type: ignore[attr-defined]


def _run_path(path: str, namespace: dict[str, Any]) -> None:
    # Under -P or -I nothing stands first on the path. Otherwise the working folder does.
    isolated = sys.flags.isolated or getattr(sys.flags, "safe_path", False)
    first = slice(0 if isolated else 1)
    # The interpreter tidies the path on Windows, and follows its links elsewhere.
    is_windows = os.name == "nt"
    is_tidied = is_windows or (path == "." and sys.version_info >= (3, 11))
    path = os.path.abspath(path) if is_tidied else os.path.join(os.getcwd(), path)
    if pkgutil.get_importer(path) is not None:  # A folder or a zip file.
        sys.path[first] = [path]
        _run_module("__main__", set_argv=False)
        return
    try:
        with io.open_code(path) as file:
            content = file.read()
    except OSError as error:
        _fail(f"can't open file {path!r}: [Errno {error.errno}] {error.strerror}")
    folder = os.path.dirname(path if is_windows else os.path.realpath(path))
    sys.path[first] = [] if isolated else [folder]
    compiled = pkgutil.read_code(io.BytesIO(content))
    loader = SourcelessFileLoader if compiled else SourceFileLoader
    namespace.update(__file__=path, __loader__=loader("__main__", path))
    if sys.version_info < (3, 15):
        namespace["__cached__"] = None
    exec(compiled or compile(content, path, "exec", dont_inherit=True), namespace)


def _hide_own_frames(trace: TracebackType | None) -> None:
    """Have the exception that is on its way out shown from the program's first frame.

    It is left to the interpreter to end the process, which after Ctrl-C it does by the signal.
    """
    while trace and trace.tb_frame.f_globals is globals():
        trace = trace.tb_next
    hook = sys.excepthook

    def show(kind: type[BaseException], error: BaseException, _: TracebackType | None) -> None:
        sys.excepthook = hook
        hook(kind, error.with_traceback(trace), trace)

    sys.excepthook = show


def _print_report(folder: str, process: int, start: float) -> None:
    if os.getpid() != process:  # A forked child inherits the exit handlers.
        return
    seconds = time.perf_counter() - start
    import shutil

    from fastconv._accelerate.report import report

    try:
        print(report(folder, seconds), file=sys.__stderr__)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _fail(message: str) -> NoReturn:
    print(f"fastconv.run: {message.rstrip()}", file=sys.stderr)
    sys.exit(_USAGE_STATUS)
