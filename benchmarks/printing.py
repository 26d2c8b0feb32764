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
