import shutil
import subprocess
import sys

import pytest

_ASK = """
import ctypes, pickle, sys, types
from gpuprof.capture.libraries import loaded_versions

assert loaded_versions() == {} and "torch" not in sys.modules
libraries = [ctypes.CDLL(path) for path in sys.argv[1:]]
sys.modules["torch"] = types.SimpleNamespace(__version__=type("TorchVersion", (str,), {})("2.9.0+cu130"))
print(pickle.loads(pickle.dumps(loaded_versions())))
"""


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("cc"), reason="builds stand-in libraries")
@pytest.mark.parametrize(("number", "cudnn"), [(91301, "9.13.1"), (8907, "8.9.7")])
def test_versions_are_of_the_libraries_that_are_loaded(tmp_path, number, cudnn):
    sources = {
        tmp_path / "libcublasLt.so.13": "long cublasLtGetVersion(void) { return 130100; }",
        tmp_path / "libcudnn.so.9.1": f"long cudnnGetVersion(void) {{ return {number}; }}",
        tmp_path / "libcudnn_graph.so.9": "long cudnnGetVersion(void) { return 1; }",
    }
    for path, source in sources.items():
        subprocess.run(["cc", "-shared", "-xc", "-", "-o", path], input=source, text=True, check=True)
    printed = subprocess.check_output([sys.executable, "-c", _ASK, *sources], text=True)
    assert printed.strip() == str({"cublas": "13.1.0", "cudnn": cudnn, "pytorch": "2.9.0+cu130"})
