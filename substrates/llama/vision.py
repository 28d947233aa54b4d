"""Describing an image with llama.cpp, in a process of its own that ends with the description."""

import os
import pickle
import subprocess
from concurrent.futures import ThreadPoolExecutor, wait

from cogg.kernel.seam.substrate import Call
from cogg.substrates.llama import process
from cogg.substrates.llama.protocol import Completion, Failed
from cogg.substrates.senses.look import Look

_SERVE = "from cogg.substrates.senses.mtmd import serve; serve(*arguments)"


def describe(look: Look, call: Call) -> Completion:
    """Raise `Failed`, or what `call.check` does. The image goes through a pipe, and never into a file."""
    with ThreadPoolExecutor(1) as thread, process.start(_SERVE, str(os.getpid()), stdio=subprocess.PIPE) as child:
        output = thread.submit(child.communicate, pickle.dumps(look))
        try:
            while not wait([output], process.POLL).done:
                call.check()
        finally:
            child.kill()
            wait([output])
    if child.returncode:
        raise process.ended(child.returncode)
    result: Completion | Failed = pickle.loads(output.result()[0])
    if isinstance(result, Failed):
        raise result
    return result
