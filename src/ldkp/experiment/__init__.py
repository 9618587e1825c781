"""Which methods meet which corpora, with test papers kept out of training."""
