"""Reproduce the COBB and ConfCBR papers, and compare the `auto` reasoner with theirs.

    python benchmarks/papers.py DATA_FOLDER [--only cobb confcbr auto] [--plot docs/images/papers.png]

The folder holds NAME.csv for each data set, with a header, and with the target in the last column.
"""

import argparse
import warnings
from pathlib import Path

import papers_auto
import papers_cobb
import papers_confcbr
from matplotlib.figure import Figure
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

PARTS = {"cobb": papers_cobb, "confcbr": papers_confcbr, "auto": papers_auto}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--plot", type=Path, help="where to draw the two reproductions")
    arguments = parser.parse_args()
    needed = {f"{name}.csv" for part in arguments.only for name in PARTS[part].DATA_SETS}
    if missing := sorted(name for name in needed if not (arguments.folder / name).is_file()):
        parser.error(f"{arguments.folder} lacks {', '.join(missing)}. docs/papers.md names their sources.")
    if arguments.plot and not {"cobb", "confcbr"} <= set(arguments.only):
        parser.error("--plot draws cobb and confcbr. Run both, or leave it out.")

    warnings.simplefilter("ignore", ConvergenceWarning)  # the paper's default MLP is meant to fall short
    results = {}
    with threadpool_limits(1):
        for part in arguments.only:
            results[part] = PARTS[part].run(arguments.folder)
            PARTS[part].report(results[part])
    if arguments.plot:
        figure = Figure(figsize=(12, 8.5), layout="constrained")
        axes = figure.subplots(3, 4, sharey="row")
        papers_cobb.draw(results["cobb"], axes[:2])
        papers_confcbr.draw(results["confcbr"], axes[2])
        figure.savefig(arguments.plot, dpi=90)


if __name__ == "__main__":
    main()
