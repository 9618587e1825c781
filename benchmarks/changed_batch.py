"""What one added, changed or removed file costs a batch of full texts, and what the store keeps."""

import argparse
import filecmp
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory

import ldkp
from benchmarks.interfaces import LDKP
from benchmarks.measure import run_command, save

CORPORA = ("fields/fields-train.jsonl.xz", "papers/krapivin-train.jsonl.gz")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--papers", type=int, default=5000)
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        folder, home = Path(scratch), {"LDKP_HOME": f"{scratch}/home"}
        (papers := folder / "papers").mkdir()
        corpora = [options.data / name for name in CORPORA]
        for number, paper in enumerate(ldkp.read(corpora, limit=options.papers)):
            (papers / f"{number:05}.txt").write_text(paper.text, encoding="utf-8")
        model, files = folder / "model", sorted(papers.iterdir())
        training = options.data / "papers/semeval2010-train.jsonl.gz"
        run_command([*LDKP, "train", "--method=ranker", "--train", training, "--out", model], home)

        def batch(inputs: Path, store: str) -> float:
            command = [*LDKP, "batch", inputs, "--model", model, "--out", folder / f"{store}-out"]
            return run_command(command, home | {"LDKP_STORE": f"{scratch}/{store}"}).seconds

        seconds = {"one file": batch(files[0], "one"), "first": batch(papers, "kept")}
        (papers / "0.txt").write_bytes(files[1].read_bytes())
        seconds["added"] = batch(papers, "kept")
        files[len(files) // 2].write_bytes(files[2].read_bytes())
        seconds["changed"] = batch(papers, "kept")
        files[3].unlink()
        seconds["removed"] = batch(papers, "kept")
        seconds["unchanged"], seconds["fresh"] = batch(papers, "kept"), batch(papers, "fresh")
        same = filecmp.cmp(
            *(folder / f"{s}-out/predictions.jsonl" for s in ("kept", "fresh")), False
        )
        text = len(zlib.compress(b"".join(file.read_bytes() for file in papers.iterdir())))
        stored = sum(file.stat().st_size for file in folder.glob("kept/**/*") if file.is_file())
    sizes = {"gzipped_text_mb": text / 1e6, "store_mb": stored / 1e6}
    save("changed_batch", {"papers": len(files), "seconds": seconds, "equals_fresh": same} | sizes)


if __name__ == "__main__":
    main()
