"""Turns an exception into the error that the host is told."""

import os.path
from traceback import walk_tb

from ._diagnostic import Diagnostic, Refusal
from ._json import NotJSONError
from ._runner import MisuseError

_SDK_FOLDER = os.path.dirname(__file__) + os.sep
# The SDK is copied into the project. In the sandbox, the standard library and installed
# packages lie outside of that.
_PROJECT_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep


def diagnose(error: BaseException) -> Diagnostic:
    """A refusal's own diagnostic, or one that says where the plugin has failed."""
    if isinstance(error, Refusal):
        return error.diagnostic
    message = _place(error) + _cause(error)
    return Diagnostic("error", message, help=_remedy(error), reason="PluginFailed")


def _place(error: BaseException) -> str:
    """The innermost line of the project's own files, such as `app.py:31: `."""
    place = ""
    for frame, line in walk_tb(error.__traceback__):
        file = frame.f_code.co_filename
        if file.startswith(_PROJECT_FOLDER) and not file.startswith(_SDK_FOLDER):
            place = f"{file.removeprefix(_PROJECT_FOLDER)}:{line}: "
    return place


def _cause(error: BaseException) -> str:
    if isinstance(error, NotJSONError | MisuseError):
        return str(error)
    name = type(error).__name__
    return f"{name}: {error}" if str(error) else name


def _remedy(error: BaseException) -> str | None:
    if isinstance(error, NotJSONError):
        return "use only dict, list, str, int, finite float, bool and None"
    if isinstance(error, ModuleNotFoundError) and error.name:
        return f"the sandbox has no files; import `{error.name}` at the top of app.py"
    return None
