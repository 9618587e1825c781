"""A PDF's lines of text, with their places and type."""

import ctypes
import math
import re
import threading
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

import pypdfium2
from pypdfium2 import raw

from ldkp.errors import LdkpError
from ldkp.readers import limits

# PDFium's mark for a hyphen that ends a line.
BREAK_HYPHEN = "\ufffe"
_LINE = re.compile(rf"[^\r\n{BREAK_HYPHEN}]+{BREAK_HYPHEN}?")
_BOLD = re.compile(rb"bold|black|heavy|demi|medi|bx|[.+-]b\b", re.I)
_PLAIN = str.maketrans(
    {"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ﬅ": "st", "ﬆ": "st"}
    | {"\xad": "", "\u200b": "", "\u2010": "-", "\u2011": "-"}
    | dict.fromkeys(map(chr, range(32)), " ")
)
# PDFium may not be called from two threads at once, even for different files.
_PDFIUM = threading.Lock()


@dataclass(frozen=True, slots=True)
class Line:
    text: str
    page: int
    # Of the baseline above the foot of the page, in points and as a share of the page's height.
    y: float
    height: float
    size: float
    # Whether it is bold from end to end.
    bold: bool


def read_lines(name: str, content: bytes) -> tuple[list[Line], int]:
    """Every line in the order in which it is drawn, and the number of pages without any."""
    lines: list[Line] = []
    blank = characters = 0
    is_counted = False
    try:
        with _PDFIUM, closing(pypdfium2.PdfDocument(content)) as pdf:
            if len(pdf) > limits.PDF_PAGES:
                raise LdkpError(f"{name}: more pages than the limit of {limits.PDF_PAGES:,}")
            for number in range(len(pdf)):
                with closing(pdf[number]) as page:
                    text = page.get_textpage()
                    characters += text.count_chars()
                    limits.check_length(name, characters)
                    expected = characters * len(pdf) // (number + 1)
                    if expected > limits.DOCUMENT_CHARACTERS and not is_counted:
                        _check_length(name, pdf)
                        is_counted = True
                    found = list(_page_lines(text, number, page.get_height()))
                blank += not found
                lines += found
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise LdkpError(f"{name}: an encrypted PDF. Save a copy without a password.") from None
        raise LdkpError(f"{name}: a truncated or damaged PDF") from None
    return lines, blank


def _check_length(name: str, pdf: pypdfium2.PdfDocument) -> None:
    """Counting characters takes half as long as reading lines, and no memory."""
    characters = 0
    for number in range(len(pdf)):
        with closing(pdf[number]) as page:
            characters += page.get_textpage().count_chars()
        limits.check_length(name, characters)


def _page_lines(page: pypdfium2.PdfTextPage, number: int, height: float) -> Iterator[Line]:
    text = page.get_text_range(errors="surrogatepass")
    handle = page.raw
    x, y = ctypes.c_double(), ctypes.c_double()
    matrix, font = raw.FS_MATRIX(), ctypes.create_string_buffer(128)

    def character(offset: int) -> int:
        return raw.FPDFText_GetCharIndexFromTextIndex(handle, offset)

    def is_bold(index: int) -> bool:
        font.value = b""
        raw.FPDFText_GetFontInfo(handle, index, font, len(font), None)
        return bool(_BOLD.search(font.value))

    # PDFium counts in UTF-16, where some characters take two places.
    shift = 0
    for match in _LINE.finditer(text):
        line, start = match[0], match.start() + shift
        shift += len(line.encode("utf-16-le", "surrogatepass")) // 2 - len(line)
        if not (plain := " ".join(line.translate(_PLAIN).split())):
            continue
        # A line may open with a drop capital or a raised number, so its type is read further in.
        inside = re.compile(r"[^\W\d]").search(line, len(line) // 3) or re.search(r"\S", line)
        index = character(start + (inside.start() if inside else 0))
        raw.FPDFText_GetCharOrigin(handle, index, x, y)
        raw.FPDFText_GetMatrix(handle, index, matrix)
        size = raw.FPDFText_GetFontSize(handle, index) * math.hypot(matrix.c, matrix.d)
        bold = is_bold(index) and is_bold(character(start + max(0, len(line.rstrip()) - 2)))
        plain = plain.encode("utf-8", "replace").decode()
        yield Line(plain, number, y.value, y.value / (height or 1), round(size, 1), bold)
