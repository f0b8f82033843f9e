"""Print the comparison, and bring the picture in docs/ and the tables in README.md up to date."""

from pathlib import Path

from .picture import draw
from .tables import TABLES, with_table

DOCS = Path(__file__).parents[2] / "docs"
PAGE = Path(__file__).with_name("README.md")
PICTURE = DOCS / "images" / "failover.svg"


def main() -> None:
    page = PAGE.read_text(encoding="utf-8")
    for name, build in TABLES.items():
        table = build()
        print(f"{name.capitalize()}\n\n{table}\n", flush=True)
        page = with_table(page, name, table)
    PAGE.write_text(page, encoding="utf-8")
    PICTURE.write_text(draw(), encoding="utf-8")
    print(f"Wrote {PAGE} and {PICTURE}")


if __name__ == "__main__":
    main()
