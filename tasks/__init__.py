"""The Prefect tasks, one a file. Each does a step of the library, and logs it to MLflow.

In the paper's order: join_titles, tag_papers, create_splits, read_corpus, keep_test_papers_out,
train_model, predict_corpus, score_predictions, write_report.
"""

from ldkp.tasks.check_machine import check_machine
from ldkp.tasks.copy_output import copy_output
from ldkp.tasks.create_splits import create_splits
from ldkp.tasks.extract_keyphrases import extract_keyphrases
from ldkp.tasks.join_titles import join_titles
from ldkp.tasks.keep_test_papers_out import keep_test_papers_out
from ldkp.tasks.predict_corpus import predict_corpus
from ldkp.tasks.read_corpus import read_corpus
from ldkp.tasks.score_predictions import score_predictions
from ldkp.tasks.shards import predict_shard, prepare_shard
from ldkp.tasks.tag_papers import tag_papers
from ldkp.tasks.train_model import train_model
from ldkp.tasks.write_predictions import write_predictions
from ldkp.tasks.write_report import Report, write_report
