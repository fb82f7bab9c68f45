from typing import Any

from chmm._engine.prepared import Prepared

def short_call(prepared: Prepared, operation: int, x: object, threads: object) -> Any: ...
