"""What `--report` prints."""

from _fastconv_hook import MODULES

from . import tally
from .ledger import entries_in


def report(ledger_folder: str, seconds: float) -> str:
    """A table of the calls of this process and its workers, in a run of so many seconds."""
    reading = tally.read(tuple(MODULES))
    workers = 0
    for (field, *key), count in entries_in(ledger_folder):
        getattr(reading, field)[tuple(key) if field == "reasons" else key[0]] += count
        workers += count if field == "nanoseconds" else 0
    declined = reading.declined
    names = sorted(reading.taken + declined)
    if not names:
        return "fastconv: the program called no function that the switch covers"
    width = max(map(len, names))
    is_checked = any(reading.original_nanoseconds.values())
    lines = [f"{'fastconv':{width}}     taken   seconds  declined"]
    lines[0] += "  original  mismatched" if is_checked else ""
    for name in names:
        ours, theirs = reading.nanoseconds[name] / 1e9, reading.original_nanoseconds[name] / 1e9
        lines.append(f"{name:{width}} {reading.taken[name]:9} {ours:9.3f} {declined[name]:9}")
        lines[-1] += f" {theirs:9.3f} {reading.mismatched[name]:11}" if is_checked else ""
        for (owner, reason), calls in reading.reasons.most_common():
            if owner == name:
                lines.append(f"    {calls} declined: {reason}")
    share = reading.nanoseconds.total() / 1e9 / seconds
    summed = ", summed over its processes" if workers else ""
    lines.append(f"The taken calls were {share:.1%} of the run's {seconds:.2f} seconds{summed}.")
    return "\n".join(lines)
