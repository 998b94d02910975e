"""Measured tables, written into the docs between `<!-- name -->` and `<!-- end -->`."""

import re


def markdown_table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def rewrite_table(page, name, table):
    marker = f"<!-- {name} -->"
    text, count = re.subn(
        rf"{marker}.*?<!-- end -->",
        lambda _: f"{marker}\n{table}\n<!-- end -->",
        page.read_text(),
        flags=re.DOTALL,
    )
    if count != 1:
        raise SystemExit(f"{page.name} needs one {marker} ... <!-- end --> for this table.")
    page.write_text(text)
