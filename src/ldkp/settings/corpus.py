"""Settings for building a corpus."""

from typing import Literal

from pydantic import Field, PositiveInt

from ldkp.settings.base import Group, Profiles


class CorpusSettings(Group):
    """Settings for building a corpus."""

    matching: Literal["evidence", "equal"] = "evidence"
    """`evidence` also pairs similar titles, and checks abstracts, authors and years. `equal` is the
    paper's rule: equal lower-cased titles, with conflicts dropped."""
    tags: Literal["stemmed", "literal"] = "stemmed"
    """`stemmed` tags ignore case, attached punctuation and inflection. `literal` is the paper's
    match of the very same tokens."""
    exclude: list[str] = Field(default_factory=list)
    """Corpora (files, built folders or names such as `nus`) whose papers leave the training split
    of a built corpus."""
    small: PositiveInt | None = None
    """Training papers in the small size. By default a quarter of them, and at most 20,000."""
    medium: PositiveInt | None = None
    """Training papers in the medium size. By default 55% of them, and at most 50,000."""
    validation: PositiveInt | None = None
    """Validation papers to draw if the records name none. By default 10%, and at most 10,000."""
    test: PositiveInt | None = None
    """Test papers to draw if the records name none. By default 10%, and at most 10,000."""
    max_bad_share: float = Field(0.05, ge=0, le=1)
    """The share of a file's lines that may be malformed before the build fails."""


PROFILES: Profiles = {"paper": {"matching": "equal", "tags": "literal"}}
