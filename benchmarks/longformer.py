"""What the full text and ranked decoding buy a trained tagger.

python -m benchmarks.longformer MODEL_DIR CORPUS
"""

import argparse
import time
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

from benchmarks.measure import save
from ldkp.corpora.finding import find_corpus
from ldkp.corpora.reading import read_documents
from ldkp.methods.neural.subwords import SCOPES, within_scope
from ldkp.methods.neural.tagger import Tagger
from ldkp.scoring.answers import Answers
from ldkp.scoring.scores import score_corpus
from ldkp.scoring.significance import intervals

SHOWN = ("present/f1_at_5", "present/f1_at_10", "present/f1_at_m", "all/f1_at_5", "all/f1_at_10")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("corpus")
    options = parser.parse_args()
    tagger, files = Tagger.load(options.model), find_corpus(options.corpus)

    answered, seconds = defaultdict(list), Counter()
    for paper in read_documents(files, Counter()):
        answers = Answers.of(paper)
        for scope in SCOPES:
            start = time.process_time()
            tagging = tagger.tag(*within_scope(paper, scope))
            seconds[scope] += time.process_time() - start
            for decoding in ("ranked", "argmax"):
                start = time.process_time()
                prediction = replace(tagger, decoding=decoding).decode(tagging, 50)
                seconds[scope, decoding] += time.process_time() - start
                answered[scope, decoding].append((answers, prediction))

    figures = {}
    for (scope, decoding), pairs in answered.items():
        scores = score_corpus(pairs)
        metrics = scores.metrics("padded")
        figures[f"{scope}, {decoding}"] = {
            **{name: metrics[name] for name in SHOWN},
            "interval_of_present/f1_at_5": intervals(scores.columns("padded"), 0)[SHOWN[0]],
            "mean_chosen": sum(prediction.chosen for _, prediction in pairs) / len(pairs),
            "tagging_cpu_seconds_a_paper": seconds[scope] / len(pairs),
            "decoding_cpu_seconds_a_paper": seconds[scope, decoding] / len(pairs),
        }
    save("longformer", {files.name: figures})


if __name__ == "__main__":
    main()
