"""Stages: functions from files to files, cached by their manifests."""

from ldkp.stages.outputs import Output, open_output, read_manifest
from ldkp.stages.sources import Source, absolute, find_sources, is_url
from ldkp.stages.stage import Counts, Stage, digest
from ldkp.stages.workspace import Workspace
