"""The report's tables as data frames, at full precision."""

import pandas as pd

from ccreport.report.blocks import ReportTable


def to_frame(table: ReportTable) -> pd.DataFrame:
    """Shares stay proportions, an interval's limits get columns, and footnotes are gathered in `Notes`."""
    columns: list[tuple[str, list[str | float | None]]] = []
    for header, cells in zip(table.headers, zip(*table.rows, strict=True), strict=True):
        name = header.removesuffix(" (95% CI)")
        columns.append((name, [cell.value for cell in cells]))
        if any(cell.has_interval for cell in cells):
            columns.append((f"{name} lower", [cell.lower for cell in cells]))
            columns.append((f"{name} upper", [cell.upper for cell in cells]))
        if any(cell.detail for cell in cells):
            columns.append(
                (f"{name} SD or share", [cell.detail.value if cell.detail else None for cell in cells])
            )
    notes = [
        " ".join(
            f"{header}: {cell.note}" for header, cell in zip(table.headers, row, strict=True) if cell.note
        )
        for row in table.rows
    ]
    if any(notes):
        columns.append(("Notes", [note or None for note in notes]))
    return pd.concat([pd.Series(values, name=name) for name, values in columns], axis="columns")
