import json
from collections import Counter

import pytest

from ldkp.corpora.finding import find_corpus
from ldkp.corpora.reading import read_documents
from ldkp.stages.sources import find_sources


@pytest.fixture
def save(tmp_path):
    """Write bytes, text, or a list of rows as JSON Lines."""

    def save(name, content):
        if isinstance(content, list):
            content = "".join(json.dumps(row) + "\n" for row in content)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def source(save):
    return lambda name, content: find_sources([str(save(name, content))])[0]


@pytest.fixture
def corpus():
    """The documents of a CORPUS argument, and the counts."""

    def corpus(location, split="test", encoding="utf-8"):
        counts = Counter()
        files = find_corpus(str(location), split, encoding)
        return list(read_documents(files, counts, encoding)), counts

    return corpus


@pytest.fixture(scope="session")
def pdf():
    """A real PDF from pages of (text, size, bold) lines, or plain strings for body text."""

    def pdf(*pages, header=None, trailer=""):
        fonts = " ".join(
            f"/{key} << /Type /Font /Subtype /Type1 /BaseFont /{font} >>"
            for key, font in (("R", "Helvetica"), ("B", "Helvetica-Bold"))
        )
        kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(pages)))
        objects = [
            "<< /Type /Catalog /Pages 2 0 R >>",
            f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        ]
        for number, lines in enumerate(pages, 1):
            drawn, y = [], 700
            if header:
                drawn += [(header.format(number), 8, False, 770), (str(number), 8, False, 30)]
            for line in lines:
                text, size, bold = (line, 10, False) if isinstance(line, str) else line
                drawn.append((text, size, bold, y := y - size * 1.3))
            content = "\n".join(
                f"BT /{'B' if bold else 'R'} {size} Tf 50 {y} Td <{text.encode().hex()}> Tj ET"
                for text, size, bold, y in drawn
            )
            objects += [
                f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] "
                f"/Contents {len(objects) + 2} 0 R /Resources << /Font << {fonts} >> >> >>",
                f"<< /Length {len(content)} >>\nstream\n{content}\nendstream",
            ]
        body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
        for number, content in enumerate(objects, 1):
            table += f"{len(body):010} 00000 n \n"
            body += f"{number} 0 obj\n{content}\nendobj\n"
        end = f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R {trailer} >>"
        return f"{body}{table}{end}\nstartxref\n{len(body)}\n%%EOF\n".encode()

    return pdf
