"""The largest input that ldkp reads. Each limit is far above what papers and corpora need."""

from ldkp.errors import LdkpError, OutOfMemory

# Of one line, one row of a table or one element of a JSON array.
LINE_BYTES = 128 << 20
# A file may expand to this many bytes, or to this many times its size if that is more.
# Real corpora expand 4 to 10 times.
EXPANDED_BYTES = 256 << 20
EXPANSION = 200
# Of one document. A long book has a fifth of this.
DOCUMENT_CHARACTERS = 20_000_000
# Of a file that is one document.
PDF_BYTES = 512 << 20
XML_BYTES = 64 << 20
PDF_PAGES = 5_000
XML_DEPTH = 200
XML_ELEMENTS = 2_000_000


def check_length(place: str, characters: int) -> None:
    if characters > DOCUMENT_CHARACTERS:
        raise LdkpError(
            f"{place}: longer than the limit of {DOCUMENT_CHARACTERS:,} characters for one "
            "document. Split it into parts."
        )


def out_of_memory(place: str) -> OutOfMemory:
    """With little memory, input that is past a limit may not get as far as being measured."""
    return OutOfMemory(
        f"{place}: too large for the memory at hand. The limit is {DOCUMENT_CHARACTERS:,} "
        f"characters for one document and {LINE_BYTES >> 20} MB for one row. Split it into parts."
    )
