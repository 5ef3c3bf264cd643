import errno
import shutil

import pytest

from dse.engine import inputs, sweep
from dse.engine.points import terms
from dse.engine.sweep import run_sweep
from dse.errors import CompileError, DseError, InputError
from dse.spec.load import load
from dse.store import folder, results
from dse.store.folder import RunFolder
from tests.engine.sweeps import MIXED, contents, table, write_traced


def stamps(run):
    return {file: file.stat().st_mtime_ns for file in run.glob("done/*")}


@pytest.mark.parametrize(
    "writer", [(results, "write_atomically"), (folder, "write_atomically")], ids=["chunk", "receipt"]
)
def test_a_full_disk_loses_nothing(mixed, whole, tmp_path, monkeypatch, cli, writer):
    run, write = tmp_path / "run", getattr(*writer)

    def write_until_full(*arguments, **options):
        if len(stamps(run)) >= 2:
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(*writer, write_until_full)
        failed = cli("sweep", mixed, "--out", run, "--workers", 1)
    assert failed.code == 1 and "No space left" in failed.err
    assert cli("status", run).code == 1 and "unfinished" in cli("status", run).out
    with pytest.raises(DseError, match="unfinished"):
        table(RunFolder(run))

    before = stamps(run)
    assert cli("sweep", mixed, "--out", run, "--workers", 1).code == cli("status", run).code == 0
    assert len(before) == 2 and before.items() < stamps(run).items()
    assert contents(run) == contents(whole.path)


def test_shards_divide_a_run_and_it_goes_on_with_another_number(mixed, whole, tmp_path):
    def shard(*which):
        return run_sweep(load(mixed), tmp_path / "run", shard=which, workers=1, overwrite=True).progress()

    first = shard(1, 3)
    assert 0 < first.computed < shard(0, 2).computed < first.chunks
    assert shard(1, 2).finished
    assert contents(tmp_path / "run") == contents(whole.path)


@pytest.mark.parametrize(
    ("old", "new", "flags", "named"),
    [
        ("compute = 40", "compute = 41", [], "kernels.plain.counts"),
        ("[8, 132]", "[132, 8]", [], "[vary]"),
        ('"k20", ', "", [], "the list of GPUs"),
        ("", "", ["--model", "roofline"], "--model"),
        ("", "", ["--keep", "best"], "--keep"),
        ("", "", ["--set", "n=7"], "kernels.plain.params"),
    ],
)
def test_a_changed_input_is_named_and_never_mixed_in(whole, tmp_path, cli, old, new, flags, named):
    (tmp_path / "changed.toml").write_text(MIXED.replace(old, new))
    before = stamps(whole.path)
    refused = cli("sweep", tmp_path / "changed.toml", "--out", whole.path, *flags)
    assert refused.code == 2 and named in refused.err and "--overwrite" in refused.err
    assert stamps(whole.path) == before


def test_a_changed_model_or_gpu_file_is_named(mixed, whole, tmp_path, monkeypatch):
    card = tmp_path / "card.toml"
    card.write_text('format = 1\nbase = "k20"\nsms = 10\n')
    on_card = load(mixed).narrowed(arch=[card], only=["hopeless"])
    run_sweep(on_card, tmp_path / "run")
    card.write_text('format = 1\nbase = "k20"\nsms = 11\n')
    with pytest.raises(InputError, match="the GPU card"):
        run_sweep(on_card, tmp_path / "run")
    monkeypatch.setattr(inputs, "model_digest", lambda: "another")
    with pytest.raises(InputError, match="Changed: the model"):
        run_sweep(load(mixed), whole.path)


def test_only_a_run_is_ever_overwritten(mixed, whole, tmp_path, cli):
    (tmp_path / "run.json").write_text("mine")
    for out in (tmp_path, tmp_path / "run.json"):
        refused = cli("sweep", mixed, "--out", out, "--overwrite")
        assert refused.code == 2 and "not a run" in refused.err
    assert (tmp_path / "run.json").read_text() == "mine"

    run = shutil.copytree(whole.path, tmp_path / "run")
    (run / "notes.txt").write_text("mine")
    assert cli("sweep", mixed, "--out", run, "--only", "looped", "--overwrite").code == 0
    assert list(RunFolder(run).kernels) == ["looped"] and (run / "notes.txt").read_text() == "mine"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["run", "run.json"]


def test_a_lost_chunk_is_noticed_and_computed_again(mixed, whole, tmp_path):
    run = shutil.copytree(whole.path, tmp_path / "run")
    next(run.glob("results.zarr/time_s/c.*")).unlink()
    assert not RunFolder(run).progress().finished
    assert contents(run_sweep(load(mixed), run).path) == contents(whole.path)


@pytest.mark.parametrize("keep", ["all", "best"])
def test_shards_divide_the_compiling_and_the_last_finishes_the_run(tmp_path, monkeypatch, keep):
    monkeypatch.setattr("dse.engine.plan.MOST_VARIANTS", 1)  # or both variants would be one batch
    file = write_traced(tmp_path)
    alone = run_sweep(load(file), tmp_path / "alone", keep=keep, workers=1)
    first = run_sweep(load(file), tmp_path / "run", keep=keep, workers=1, shard=(1, 2)).progress()
    assert (first.built, first.builds) == (1, 2)
    assert run_sweep(load(file), tmp_path / "run", keep=keep, workers=1, shard=(0, 2)).progress().finished
    assert contents(tmp_path / "run") == contents(alone.path)


def test_a_run_needs_nothing_outside_its_folder(tmp_path, monkeypatch):
    file, create_run = write_traced(tmp_path / "a projéct"), sweep.create_run

    def create_and_take_sources_away(*arguments):
        create_run(*arguments)
        file.parent.rename(tmp_path / "gone")

    monkeypatch.setattr(sweep, "create_run", create_and_take_sources_away)
    run = RunFolder(run_sweep(load(file), tmp_path / "run", workers=1).path.rename(tmp_path / "moved"))
    points = table(run, arch=["h200"])
    assert points["status"].to_list() == ["ok"] * 3 + ["unlaunchable"] + ["compile_failed"] * 4
    first = terms(run, 0, "h200")
    assert first.work.shape.blocks == 2 * 132
    assert {(site.file, site.line) for site in first.sites[0] if "global" in site.kind} == {("scale.cu", 7)}
    with pytest.raises(CompileError, match="undeclared_name"):
        terms(run, 4, "h200")


def test_a_changed_header_is_named(tmp_path):
    file = write_traced(tmp_path)
    run_sweep(load(file), tmp_path / "run", workers=1, shard=(1, 2))
    (tmp_path / "common/scale.h").write_text("#define FACTOR 4\n")
    with pytest.raises(InputError, match=r"Changed: the file common/scale\.h\."):
        run_sweep(load(file), tmp_path / "run")
