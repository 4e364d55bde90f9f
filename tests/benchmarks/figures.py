"""Summing up measurements."""


def rounded(figures):
    return {key: float(f"{value:.4g}") for key, value in figures.items()}


def spread(name, values):
    ordered = sorted(values)
    return {f"{name}_p{at}": ordered[len(ordered) * at // 100] for at in (50, 99)}
