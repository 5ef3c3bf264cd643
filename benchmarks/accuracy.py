"""Scores the three models against measured times, and prints the tables of docs/accuracy.md.

    python benchmarks/accuracy.py [--public FOLDER] [--plot FILE.png]

The older GPUs' times belong to other people and are not in this repository. `--public` names a folder that has them,
as basics.csv and filter15.csv.
"""

import argparse
import tomllib
from pathlib import Path

import altair as alt
import polars as pl

import dse
from dse.arch import catalog

HERE = Path(__file__).resolve().parent
POLYBENCH_TIMES = HERE.parent / "pipelines" / "polybench" / "polybench_c2050_k20.csv"
MODELS = ("extended", "roofline", "hong-kim")
FIGURES = ("error", "rank", "pick", "pick5")


def joined(files: list[Path], out: Path) -> tuple[dse.Sweep, Path]:
    """One sweep of all these files' kernels, and one table of their times."""
    specs = [tomllib.loads(file.read_text()) for file in files]
    kernels = {
        name: {**kernel, "source": str(file.parent / kernel["source"])}
        for file, spec in zip(files, specs, strict=True)
        for name, kernel in spec["kernels"].items()
    }
    times = [pl.read_csv(file.with_suffix(".csv"), infer_schema=False) for file in files]
    out.parent.mkdir(parents=True, exist_ok=True)
    pl.concat(times, how="diagonal").write_csv(out)
    return dse.Sweep(arch=sorted({gpu for spec in specs for gpu in spec["arch"]}), kernels=kernels), out


def studies(public: Path | None, out: Path) -> dict[str, tuple[dse.Sweep | str, Path]]:
    folders: dict[str, tuple[str, ...]] = {"written": ("hopper", "corpus"), "unseen": ("unseen",)}
    folders |= {name: (name,) for name in ("triton", "unseen-triton", "asynchronous")}
    found: dict[str, tuple[dse.Sweep | str, Path]] = {
        name: joined(sorted(file for folder in own for file in (HERE / folder).rglob("*.toml")), out / f"{name}.csv")
        for name, own in folders.items()
    }
    for file in sorted((HERE / "public").glob("*.toml")) if public else ():
        found[file.stem] = file, public / f"{file.stem}.csv"
    return found | {"polybench": ("polybench", POLYBENCH_TIMES)}


def within_bands(run: dse.Run, times: Path) -> tuple[float, float]:
    points, table = run.validate(times, points=True), run.table().collect()
    points = points.join(table, on=table.columns[: table.columns.index("status")], nulls_equal=True)
    low, high = pl.col("time_low_s"), pl.col("time_high_s")
    return points.select(held=pl.col("measured_s").is_between(low, high).mean(), width=(high / low).median()).row(0)


def plot(points: pl.DataFrame, file: Path) -> None:
    times = alt.Scale(type="log", domain=[1e-6, 30], nice=False)
    axis = alt.Axis(values=[10.0**power for power in range(-6, 2)], format="~s")
    dots = alt.Chart(points).mark_circle(size=14, opacity=0.5)
    dots = dots.encode(
        alt.X("measured_s", scale=times, axis=axis, title="Measured (s)"),
        alt.Y("time_s", scale=times, axis=axis, title="Predicted (s)"),
        alt.Color("generation", sort=None, title=None, scale=alt.Scale(scheme="tableau10")),
    )
    exact = alt.Chart(pl.DataFrame({"measured_s": [1e-6, 30.0], "time_s": [1e-6, 30.0]}))
    (exact.mark_line(color="grey", strokeWidth=1).encode(x="measured_s", y="time_s") + dots).properties(
        width=480, height=480
    ).save(file, scale_factor=1.5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--public", type=Path)
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--out", type=Path, default=Path("runs/accuracy"))
    options = parser.parse_args()
    alt.data_transformers.disable_max_rows()

    points, bands = [], {}
    print("| Times | GPU | " + " | ".join(MODELS) + " |\n|---|---|" + "---|" * len(MODELS))
    for name, (sweep, times) in studies(options.public, options.out).items():
        runs = [dse.sweep(sweep, out=options.out / f"{name}-{model}", model=model, overwrite=True) for model in MODELS]
        scope = "total" if isinstance(sweep, dse.Sweep) else "arch"
        for rows in zip(*(run.validate(times).filter(scope=scope).iter_rows(named=True) for run in runs), strict=True):
            cells = (", ".join(f"{row[figure]:.3f}" for figure in FIGURES if row[figure] is not None) for row in rows)
            print(f"| {name} | {rows[0]['name']} | " + " | ".join(cells) + " |", flush=True)
        points.append(runs[0].validate(times, points=True).select("arch", "time_s", "measured_s"))
        if isinstance(sweep, dse.Sweep):
            bands[name] = within_bands(runs[0], times)
    for name, (held, width) in bands.items():
        print(f"{name}: the bands hold {held:.1%} of the times; the median of high over low is {width:.2f}")
    if options.plot:
        everything = pl.concat(points)
        generations = {arch: catalog.find(arch).generation for arch in everything["arch"].unique()}
        plot(everything.with_columns(generation=pl.col("arch").replace(generations)), options.plot)


if __name__ == "__main__":
    main()
