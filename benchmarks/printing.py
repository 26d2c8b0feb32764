"""Results as Markdown tables."""


def print_row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_head(*cells):
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")


def print_table(header, rows):
    print_head(*header)
    for row in rows:
        print_row(*row)
    print()


def of(flags):
    """How many are true, beside how many there are, so that a small sample shows."""
    flags = list(flags)
    return f"{sum(flags):,} of {len(flags):,}" if flags else "none"


def verdicts_of(verdicts):
    """The evidence verdicts that occurred, from the weakest."""
    return ", ".join(f"`{verdict}`" for verdict in sorted(set(verdicts)))
