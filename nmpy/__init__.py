"""Run NONMEM control streams unchanged. Each public name is imported on first use, so that commands start quickly."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nmpy.emit.translation import translate
    from nmpy.model.model import Model
    from nmpy.model.reader import read_model
    from nmpy.report.run_report import write_report
    from nmpy.results.fit import Fit
    from nmpy.run.api import fit, simulate
    from nmpy.run.loading import load_fit
    from nmpy.run.model_comparison import compare
    from nmpy.syntax.diagnostics import InputError, NmpyError, RunError
    from nmpy.syntax.stream import parse
    from nmpy.tools.bootstrap.tool import bootstrap
    from nmpy.tools.cdd.tool import cdd
    from nmpy.tools.execute import execute
    from nmpy.tools.frem.tool import frem
    from nmpy.tools.llp.tool import llp
    from nmpy.tools.new.templates import new_model
    from nmpy.tools.parallel_retries import parallel_retries
    from nmpy.tools.scm.tool import scm
    from nmpy.tools.sir.tool import sir
    from nmpy.tools.sse.tool import sse
    from nmpy.tools.trial import trial
    from nmpy.tools.update_inits import update_inits
    from nmpy.tools.vpc.tool import npc, vpc

__version__ = "0.2.1"
__all__ = [
    "Fit",
    "InputError",
    "Model",
    "NmpyError",
    "RunError",
    "bootstrap",
    "cdd",
    "compare",
    "execute",
    "fit",
    "frem",
    "llp",
    "load_fit",
    "new_model",
    "npc",
    "parallel_retries",
    "parse",
    "read_model",
    "scm",
    "simulate",
    "sir",
    "sse",
    "translate",
    "trial",
    "update_inits",
    "vpc",
    "write_report",
]

_HOMES = {
    "Fit": "results.fit",
    "InputError": "syntax.diagnostics",
    "Model": "model.model",
    "NmpyError": "syntax.diagnostics",
    "RunError": "syntax.diagnostics",
    "compare": "run.model_comparison",
    "fit": "run.api",
    "load_fit": "run.loading",
    "write_report": "report.run_report",
    "new_model": "tools.new.templates",
    "translate": "emit.translation",
    "update_inits": "tools.update_inits",
    "parse": "syntax.stream",
    "read_model": "model.reader",
    "simulate": "run.api",
    "bootstrap": "tools.bootstrap.tool",
    "cdd": "tools.cdd.tool",
    "execute": "tools.execute",
    "llp": "tools.llp.tool",
    "parallel_retries": "tools.parallel_retries",
    "sir": "tools.sir.tool",
    "sse": "tools.sse.tool",
    "trial": "tools.trial",
    "vpc": "tools.vpc.tool",
    "npc": "tools.vpc.tool",
    "scm": "tools.scm.tool",
    "frem": "tools.frem.tool",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'nmpy' has no attribute {name!r}")
    return getattr(import_module(f"nmpy.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
