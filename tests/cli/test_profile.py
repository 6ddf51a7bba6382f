import shlex
import signal
import subprocess
import sys

import pytest

from gpuprof.ingest.ncu_install import report_library
from gpuprof.store import Store
from tests import stand_in_ncu

PROFILE = [sys.executable, "-m", "gpuprof", "profile"]

runs_ncu = pytest.mark.skipif(
    sys.platform != "linux" or not report_library(), reason="needs Linux, and ncu or the ncu-report extra"
)


def profile(*arguments, **keywords):
    return subprocess.run([*PROFILE, *arguments], capture_output=True, text=True, **keywords)


def test_the_command_is_printed_with_no_ncu_and_nothing_stored(monkeypatch, store_path):
    monkeypatch.setenv("GPUPROF_NCU", "absent")
    result = profile("--print-command", "python", "train.py", "--name", "a b")
    words = shlex.split(result.stdout)
    assert (result.returncode, words[0], words[-4:]) == (0, "ncu", ["python", "train.py", "--name", "a b"])
    assert not store_path.exists()


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
def test_a_missing_ncu_is_all_that_is_said(monkeypatch):
    monkeypatch.setenv("GPUPROF_NCU", "absent")
    result = profile("--", "true")
    assert result.returncode == 2
    assert result.stderr.startswith("Error: Nsight Compute's ncu was not found")


@runs_ncu
def test_the_programs_streams_and_failure_are_passed_on_and_the_run_kept(tmp_path, monkeypatch):
    stand_in_ncu.install(tmp_path, monkeypatch)
    result = profile("--name", "mine", "--", "sh", "-c", "cat; echo oops >&2; exit 7", input="loss 0.5\n")
    assert result.returncode == 7
    assert result.stdout.startswith("loss 0.5\n")
    assert "slow_kernels.cu:16" in result.stdout
    assert "oops" in result.stderr
    assert len(Store().load("mine").launches) == 3


@runs_ncu
def test_a_name_in_use_is_refused_before_the_program_runs(tmp_path, monkeypatch):
    stand_in_ncu.install(tmp_path, monkeypatch)
    assert profile("--", "echo", "train.py").returncode == 0
    result = profile("--name", "train", "--", "echo", "again")
    assert (result.returncode, result.stdout) == (2, "")


@runs_ncu
@pytest.mark.parametrize(
    ("program", "status", "message"), [("true", 2, "No kernel"), ("false", 1, "status 1")]
)
def test_with_no_launch_nothing_is_stored(program, status, message, tmp_path, monkeypatch, store_path):
    stand_in_ncu.install(tmp_path, monkeypatch, log="", report=False)
    result = profile("--", program)
    assert result.returncode == status
    assert message in result.stderr
    assert not store_path.exists()


@runs_ncu
def test_ctrl_c_reports_what_was_profiled(tmp_path, monkeypatch):
    stand_in_ncu.install(tmp_path, monkeypatch)
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    command = [*PROFILE, "--", "sh", "-c", "echo started; exec sleep 60"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "started\n"
        process.send_signal(signal.SIGINT)
        report, _ = process.communicate(timeout=20)
    assert process.returncode == 130
    assert "transpose_naive" in report
    assert "interrupted" in Store().latest().warnings[-1]
    assert not list(scratch.iterdir())
