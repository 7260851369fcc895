"""The three builds write the same bytes, so in one run of `.ci/run` each wheel is judged once."""

import functools
import hashlib
import os
import pickle
from pathlib import Path


def once_for_same_bytes(judge):
    """For `judge(code, *wheels)`, if its result depends on nothing else."""

    @functools.wraps(judge)
    def remembering(code, *wheels, **options):
        folder = os.environ.get("WHEELREPAIR_VERDICTS")
        if not folder or "Z:" in code:  # It names other files.
            return judge(code, *wheels, **options)
        key = hashlib.sha256(repr((judge.__name__, code, options)).encode())
        for wheel in wheels:
            key.update(wheel.name.encode() + wheel.read_bytes())
        kept = Path(folder, key.hexdigest())
        if not kept.exists():
            draft = kept.with_suffix(f".{os.getpid()}")
            draft.write_bytes(pickle.dumps(judge(code, *wheels, **options)))
            draft.replace(kept)
        return pickle.loads(kept.read_bytes())

    return remembering
