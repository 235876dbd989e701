import gc
import shutil
import signal
import subprocess
import sys
import time
import unittest
from pathlib import Path

import pytest
from conftest import ROOT

import bwprobe
from bwprobe import _executable


@pytest.fixture
def fake_recording(monkeypatch, tmp_path, recorded):
    """Stands in for a GPU: the program runs, and a stored capture is passed off as its own."""
    script = tmp_path / "fake-bwprobe"
    script.write_text(f"""#!{sys.executable}
import os, shutil, subprocess, sys
words = sys.argv[1:]
if "--" in words:
    subprocess.run(words[words.index("--") + 1:])
    save = next(word for word in words if word.startswith("--save="))
    capture = save.removeprefix("--save=").replace("%%", "%")
    shutil.copy({str(recorded("cases/signal_energy.bad"))!r}, capture)
    words = [word for word in words[:words.index("--")] if word != save] + [capture]
os.execv({str(_executable.EXECUTABLE)!r}, ["bwprobe", *words])
""")
    script.chmod(0o755)
    monkeypatch.setattr(_executable, "EXECUTABLE", script)


def test_a_capture_gives_its_findings_and_kernels(recorded):
    diagnosis = bwprobe.diagnose(recorded("cases/signal_energy.bad"))
    (finding,) = diagnosis.findings
    assert (finding.id, finding.severity) == ("uncoalesced-row-per-thread", "warning")
    assert str(finding.location) == "signal_energy.cu:8"
    assert finding.estimated_speedup == pytest.approx(4.5, abs=0.2)
    assert diagnosis.kernels[0].name == finding.kernel == "energyA"
    assert diagnosis.not_checked == []
    assert diagnosis.status == "findings"
    assert diagnosis.account[0].location == finding.location
    assert sum(cost.share for cost in diagnosis.account) == pytest.approx(1)


def test_a_model_gives_its_step_and_its_comparison(recorded):
    eager = bwprobe.diagnose(recorded("steps/small_model.bad"))
    assert eager.step.avoidable_seconds == pytest.approx(1.15e-3, rel=0.05)
    comparison = bwprobe.compare(recorded("steps/small_model.good"), eager, fail_on="warning")
    assert comparison.headline.startswith("The step is 2.2x slower")
    assert (comparison.findings[0].status, comparison.findings[0].module) == ("new", "Norm")
    assert not comparison.passed


def test_a_report_shows_and_writes_itself(recorded, tmp_path, monkeypatch):
    shutil.copy(recorded("cases/matrix_flip.bad"), "-odd name.bwprobe")
    diagnosis = bwprobe.diagnose("-odd name.bwprobe")
    monkeypatch.chdir("/")
    assert "warning[bank-conflict]" in repr(diagnosis)
    assert diagnosis._repr_html_().startswith('<iframe sandbox="allow-scripts"')
    diagnosis.write(tmp_path / "report.md")
    assert (tmp_path / "report.md").read_text() == diagnosis.render("markdown")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": "--nothing"}, "no kernel's name matches --nothing"),
        ({"ignore": "bank-conflikt"}, "did you mean bank-conflict"),
        ({"kill_after": 5}, "for recording"),
    ],
)
def test_a_bad_option_raises_what_the_command_says(recorded, options, message):
    with pytest.raises(bwprobe.InputError, match=message):
        bwprobe.diagnose(recorded("cases/matrix_flip.bad"), **options)


def test_a_command_in_one_string_is_explained():
    with pytest.raises(bwprobe.InputError, match="give its command as a list"):
        bwprobe.diagnose("python train.py")


def test_the_assertion_fails_with_the_report_unless_the_finding_is_accepted(recorded):
    broken = recorded("cases/matrix_flip.bad")
    with pytest.raises(AssertionError, match=r"warning\[bank-conflict\]"):
        bwprobe.assert_no_findings(broken)
    assert bwprobe.assert_no_findings(broken, ignore="bank-conflict").findings[0].ignored
    assert bwprobe.assert_no_findings(broken, fail_on="error").passed
    assert bwprobe.assert_no_findings(recorded("cases/matrix_flip.good")).findings == []


def test_the_assertion_fails_with_the_report_if_kernels_were_not_checked(recorded):
    unchecked = recorded("features/less-work-later")
    assert bwprobe.diagnose(unchecked).passed
    with pytest.raises(AssertionError, match="did other work"):
        bwprobe.assert_no_findings(unchecked)


def test_the_config_can_be_the_nearest_another_or_none(recorded):
    good, bad = recorded("cases/matrix_flip.good"), recorded("cases/matrix_flip.bad")
    Path("bwprobe.toml").write_text('fail-on = "warning"\n')
    lenient = Path("-lenient.toml")
    lenient.write_text('[[ignore]]\nid = "bank-conflict"\nreason = "It is known."\n')
    assert not bwprobe.diagnose(bad).passed
    assert bwprobe.diagnose(bad, config=False).passed
    assert not bwprobe.compare(good, bad).passed
    assert bwprobe.compare(good, bad, config=False).passed
    assert "It is known." in bwprobe.assert_no_findings(bad, config=lenient).render()
    with pytest.raises(bwprobe.InputError, match=r"missing\.toml"):
        bwprobe.diagnose(bad, config="missing.toml")


def test_the_assertion_is_skipped_without_a_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(unittest.SkipTest, match="no GPU"):
        bwprobe.assert_no_findings(["true"])


def test_the_assertion_catches_a_broken_kernel_on_the_gpu():
    with pytest.raises(AssertionError, match="uncoalesced-row-per-thread"):
        bwprobe.assert_no_findings(ROOT / "tests/pairs/scanline_blur.cu")


def test_a_recording_is_deleted_with_its_diagnosis(fake_recording, capsys):
    diagnosis = bwprobe.diagnose(["echo", "--save=its own"])
    assert "--save=its own" in capsys.readouterr().out
    capture = diagnosis.capture
    comparison = bwprobe.compare(diagnosis, diagnosis)
    del diagnosis
    gc.collect()
    assert not capture.exists()
    assert comparison.render().startswith("No change")


def test_a_job_in_the_background_is_not_waited_for_and_can_still_print(fake_recording):
    job = "until test -e go; do sleep 0.05; done; echo late; echo later; touch done"
    bwprobe.diagnose(["sh", "-c", f"timeout 60 sh -c '{job}' &"])
    Path("go").touch()
    deadline = time.monotonic() + 30
    while not Path("done").exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert Path("done").exists()


def test_a_report_stays_as_it_was_when_its_capture_is_replaced(recorded):
    shutil.copy(recorded("cases/matrix_flip.bad"), "run.bwprobe")
    diagnosis = bwprobe.diagnose("run.bwprobe")
    shutil.copy(recorded("cases/matrix_flip.good"), "run.bwprobe")
    assert "warning[bank-conflict]" in repr(diagnosis)
    assert bwprobe.compare(diagnosis, "run.bwprobe").headline.startswith("Fixed")


def test_a_saved_recording_has_the_name_that_was_given(fake_recording):
    bwprobe.diagnose(["true"], save="100%real.bwprobe")
    gc.collect()
    assert Path("100%real.bwprobe").exists()


def test_the_command_leaves_the_programs_signals_alone_and_names_nvidias_packages(tmp_path):
    (tmp_path / "nvidia").mkdir()
    script = "from bwprobe import _executable as e; e.EXECUTABLE = '/bin/sh'; e.main()"
    shell = "grep SigIgn /proc/self/status; echo $BWPROBE_NVIDIA_PACKAGES"
    _, ignored, packages = subprocess.check_output(
        [sys.executable, "-c", script, "-c", shell],
        env={"PYTHONPATH": f"{ROOT}/python:{tmp_path}"},
        text=True,
    ).split()
    assert int(ignored, 16) & (1 << signal.SIGPIPE - 1 | 1 << signal.SIGXFSZ - 1) == 0
    assert str(tmp_path / "nvidia") in packages.split(":")


def test_a_replays_bad_option_raises_what_the_command_says():
    saved = ROOT / "tests/snapshots/scale.snapshot"
    with pytest.raises(bwprobe.InputError, match="--grid 8,0: give one to three"):
        bwprobe.replay(saved, grid=[4, (8, 0)])
    with pytest.raises(bwprobe.InputError, match="--type 7: the snapshot has no such buffer"):
        bwprobe.replay(saved, types={7: "f32"}, tolerance={"f32": (1e-3, 1e-4)})


def test_a_loop_saves_a_launch_and_ranks_edits_on_the_gpu(tmp_path):
    try:
        saved = bwprobe.snapshot(ROOT / "tests/gpu/replayed.cu", tmp_path / "100%.snapshot")
    except (bwprobe.NoGpuError, bwprobe.InputError) as error:
        if "no GPU" not in str(error) and "nvcc" not in str(error):
            raise
        pytest.skip(str(error))
    edits = ROOT / "tests/gpu/replayed_edits.cu"
    ranked = bwprobe.replay(saved, edits, entry=["one_wrong", "scale"], grid=[16, 4096])
    assert [one.verdict for one in ranked.candidates] == ["same", "same", "differs", "differs"]
    assert ranked.candidates[0].grid == [4096, 1, 1]
    assert bwprobe.replay(saved, grid=64).metrics["counters"]["load_bytes"] == 4 << 22
    (tmp_path / "bad.cu").write_text("nonsense")
    with pytest.raises(bwprobe.CompileError, match=r"bad.cu\(1\): error"):
        bwprobe.replay(saved, tmp_path / "bad.cu")
