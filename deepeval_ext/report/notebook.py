"""A document as a fragment of HTML, which takes the style of the notebook that shows it."""

from collections.abc import Iterator
from html import escape

from deepeval_ext.report.document import Block, Cell, Document, Table
from deepeval_ext.report.words import Words


def fragment(document: Document, words: Words) -> str:
    headline = f"<h3>{escape(document.headline.text)}</h3>" if document.headline else ""
    parts = (part for block in (document.reasons, *document.blocks) for part in _block(block, words))
    # These classes keep MathJax from taking the text between two dollar signs for a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{headline}{"".join(parts)}</div>'


def _block(block: Block, words: Words) -> Iterator[str]:
    if isinstance(block, Cell):
        yield _element("p", block.text)
        return
    if isinstance(block, Table):
        headings = "".join(_element("th", heading) for heading in block.headings)
        rows = "".join(f"<tr>{''.join(_cell(cell) for cell in row)}</tr>" for row in block.rows)
        yield f"<table><thead><tr>{headings}</tr></thead><tbody>{rows}</tbody></table>"
    elif block.rows:
        yield _element("h4", block.heading) if block.heading else ""
        yield f"<ul>{''.join(_element('li', row) for row in block.rows)}</ul>"
    if block.left_out:
        yield _element("p", words("more", n=block.left_out))


def _cell(cell: Cell) -> str:
    return _element("th" if cell.tone == "strong" else "td", cell.text)


def _element(tag: str, text: str) -> str:
    return f"<{tag}>{'<br>'.join(map(escape, text.splitlines()))}</{tag}>"
